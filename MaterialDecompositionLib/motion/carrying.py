"""Carries regions and points from one scan of a patient to another."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Array, Floats
from ..core.errors import DecompositionError
from ..core.grid import Grid, voxels
from ..physics.materials import AIR_HU
from ..reading.coverage import marked
from ..reading.regions import Region
from . import likeness
from .confidence import Confidence
from .field import Field
from .landing import landing, layer_of
from .progress import OnShare, part_of, unheard
from .registration import Level, in_tissue, lattice, register, shrunk
from .rigid import placed
from .shapes import moved_whole, warped
from .sliding import Sliding

_SHRUNK_MM = 3.0
_LEVELS = (Level(7, 4, 20, 16, 6), Level(4.5, 2, 12, 10))
_TONE_HU = ((AIR_HU, 50, 300, 1500), (AIR_HU, 50, 60, 200))
"""Contrast agent changes what lies above unenhanced tissue, so that counts for little."""
_SHRUNK, _PLACED, _REGISTERED, _JUDGED = 0.12, 0.17, 0.4, 0.45
"""The shares of the work that are done by then."""
_MOST_SAMPLES = 2000
_MARGIN_MM = 12.0
_SMALL_RADIUS_MM = 25.0
"""A region within this of its middle moves as a whole. A larger one bends with the field."""
_BONE_HU = 150.0
_SLID = "the organs slid between the scans, and nothing near it shows how far"


class NotPlacedError(DecompositionError):
    """A region or a point cannot be found in the other scan with confidence. The message is a short reason."""


class Carrier:
    """Registers two CT volumes of one patient, in HU. Phase, energy, grid and frame of reference may all differ.

    `progress` gets the share of the registration that is done, and stops it by raising.
    """

    def __init__(self, source: sitk.Image, target: sitk.Image, *, progress: OnShare = unheard) -> None:
        self._source, self._target = Grid.of(source), Grid.of(target)
        copies = [(image, voxel_mm) for voxel_mm in (_SHRUNK_MM, likeness.VOXEL_MM) for image in (source, target)]
        moving, fixed, self._fine_source, self._fine_target = (
            _toned(*copy, part_of(progress, _SHRUNK * done / len(copies), _SHRUNK * (done + 1) / len(copies)))
            for done, copy in enumerate(copies)
        )
        self._field = register(fixed, moving, placed(fixed, moving), _LEVELS, part_of(progress, _PLACED, _REGISTERED))
        self._confidence = Confidence(fixed, moving, self._field, _LEVELS[-1].voxel_mm)
        self._turn = self._field.turn(in_tissue(fixed, self._field))
        bone_value = float(np.interp(_BONE_HU, *_TONE_HU))
        self._sliding = Sliding(moving, fixed, self._field, bone_value, part_of(progress, _JUDGED, 1))
        progress(1.0)

    def carry(self, region: Region) -> Region:
        """A region on the source's grid as one on the target's. Raises `NotPlacedError`."""
        if not region.mask.any():
            raise NotPlacedError("it is empty")
        own = self._source.part(np.array([part.start or 0 for part in region.box[::-1]]), region.mask.shape[::-1])
        inside = np.argwhere(region.mask)[:, ::-1]
        sample = np.random.default_rng(0).choice(inside, min(len(inside), _MOST_SAMPLES), replace=False)
        points = own.points(sample)
        middle = own.points(inside.mean(axis=0))
        if np.linalg.norm(points - middle, axis=1).max() <= _SMALL_RADIUS_MM:
            place = self._landing(points, middle)
            places: Floats = place + (points - middle) @ self._turn
            self._require_trusted(points, places)
            first, part = self._around(places)
            mask = moved_whole(region.mask, own, part, place, self._turn.T)
        else:
            field = self._bending(points)
            places = field.origins_of(points)
            self._require_trusted(points, places)
            ends = own.points(inside[np.concatenate([inside.argmin(axis=0), inside.argmax(axis=0)])])
            first, part = self._around(np.concatenate([places, field.origins_of(ends)]))
            mask = warped(region.mask, own, part, field)
        outside = float(np.mean(~self._target.holds(places)))
        for box in ndimage.find_objects(mask.view(np.uint8)):
            tight = tuple(
                slice(at + part.start, at + part.stop) for at, part in zip(first[::-1].tolist(), box, strict=True)
            )
            return Region(region.name, tight, mask[box], 1 - (1 - region.outside_share) * (1 - outside))
        raise NotPlacedError("it is too small for the other scan's voxels")

    def carry_point(self, point_lps: Sequence[float]) -> tuple[float, ...]:
        """Roughly where a point of the source lies in the target, in LPS millimetres. Raises `NotPlacedError`.

        It serves to line up views. Unlike a region, it does not follow organs that slid.
        """
        return tuple(self._placed(np.array([point_lps], float))[0].tolist())

    def _placed(self, points: Floats) -> Floats:
        places = self._field.origins_of(points)
        self._require_trusted(points, places)
        return places

    def _require_trusted(self, points: Floats, places: Floats) -> None:
        inside = self._source.holds(points) & self._target.holds(places)
        has_slid = self._sliding.layers_at(points) is not None
        if reason := self._confidence.doubt(points, places, inside, may_be_strained=has_slid):
            raise NotPlacedError(reason)

    def _landing(self, points: Floats, middle: Floats) -> Floats:
        """Where the middle of a small region with these points lies."""
        place = self._placed(points).mean(axis=0) + middle - points.mean(axis=0)
        if (found := landing(self._fine_source, self._fine_target, self._sliding, middle, place)) is None:
            raise NotPlacedError(_SLID if self._sliding.layers_at(middle) else "its surroundings leave its place open")
        return found

    def _bending(self, points: Floats) -> Field:
        """The field from the target to the source that a large region with these points bends with."""
        if (layers := self._sliding.layers_at(points)) is None:
            return self._field
        self._placed(points)
        if (layer := layer_of(points, layers, self._sliding)) is None:
            raise NotPlacedError("the organs slid between the scans, and part of it may have stayed behind")
        return layer.inverse(lattice(self._field.grid, max(layer.grid.spacing)))

    def _around(self, places: Floats) -> tuple[Array, Grid]:
        """The first index of the part of the target's grid that holds these places with a margin, and that part."""
        indices, margin = self._target.indices(places), _MARGIN_MM / min(self._target.spacing)
        first = np.maximum(indices.min(axis=0) - margin, 0).astype(int)
        end = np.minimum(indices.max(axis=0) + margin + 1, self._target.size).astype(int)
        return first, self._target.part(first, tuple((end - first).tolist()))


def _toned(image: sitk.Image, voxel_mm: float, report: OnShare) -> sitk.Image:
    small = shrunk(lambda index: marked(voxels(image)[index]), Grid.of(image), voxel_mm, report)
    return Grid.of(small).place(sitk.GetImageFromArray(np.interp(voxels(small), *_TONE_HU).astype(np.float32)))
