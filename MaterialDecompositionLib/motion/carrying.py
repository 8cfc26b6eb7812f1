"""Carries regions and points from one scan of a patient to another."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Floats
from ..core.errors import DecompositionError
from ..core.grid import Grid, voxels
from ..physics.materials import AIR_HU
from ..reading.coverage import marked
from ..reading.regions import Region
from .registration import Level, OnShare, around_body, blurred, edges, edges_of_both, lattice, register, shrunk

_SHRUNK_MM = 3.0
_SEARCH_MM = 8.0
_LEVELS = (Level(12, 3, 10, 16), Level(7, 3, 8, 10), Level(4, 2, 6, 7))
_JUDGED_MM = 4.0
_TONE_HU = ((AIR_HU, -200, 50, 300, 1500), (-500, -200, 50, 110, 300))
"""Contrast agent changes what lies above unenhanced tissue, and breathing the lungs, so both count for less."""
_LEAST_OVERLAP = 0.3
_LEAST_LIKENESS = 0.7
_LEAST_LOCAL_LIKENESS = 0.6
_NEIGHBOURHOOD_MM = 16.0
_MOST_DOUBTFUL_SHARE = 0.1
_MOST_SAMPLES = 2000


class NotPlacedError(DecompositionError):
    """A region or a point cannot be found in the other scan with confidence. The message is a short reason."""


class Carrier:
    """Registers two CT volumes of one patient, in HU. Phase, energy, grid and frame of reference may all differ.

    `progress` gets the share of the registration that is done, and stops it by raising.
    """

    def __init__(self, source: sitk.Image, target: sitk.Image, *, progress: OnShare = lambda share: None) -> None:
        self._source, self._target = Grid.of(source), Grid.of(target)
        progress(0.0)
        moving, fixed = _toned(source), _toned(target)
        self._field = register(fixed, moving, _best_shift(fixed, moving), _LEVELS, progress)
        self._judged = lattice(around_body(fixed), _JUDGED_MM)
        coarse = self._judged.resample(blurred(fixed, _JUDGED_MM), outside=np.nan)
        first, second, self._known = edges_of_both(coarse, blurred(moving, _JUDGED_MM), self._field)
        products = np.stack([first * second, first**2, second**2]) * (voxels(coarse) > -450)
        self._likeness = float(_correlation(products.sum(axis=(1, 2, 3))))
        sds = [0, *(_NEIGHBOURHOOD_MM / spacing for spacing in self._judged.spacing[::-1])]
        self._local_likeness = _correlation(ndimage.gaussian_filter(products, sds, truncate=2))
        progress(1.0)

    def carry(self, region: Region) -> Region:
        """A region on the source's grid as one on the target's. Raises `NotPlacedError`."""
        if not region.mask.any():
            raise NotPlacedError("it is empty")
        own = self._source.part(np.array([part.start or 0 for part in region.box[::-1]]), region.mask.shape[::-1])
        inside = np.argwhere(region.mask)[:, ::-1]
        sample = inside[np.random.default_rng(0).permutation(len(inside))[:_MOST_SAMPLES]]
        places = self._target.indices(self._placed(own.points(sample)))
        margin = 2 * _NEIGHBOURHOOD_MM / np.array(self._target.spacing)
        first = np.maximum(places.min(axis=0) - margin, 0).astype(int)
        end = np.minimum(places.max(axis=0) + margin + 1, self._target.size).astype(int)
        image = own.place(sitk.GetImageFromArray(region.mask.astype(np.uint8)))
        carried = self._target.part(first, tuple((end - first).tolist())).resample(
            image, transform=self._field.to_transform(), interpolator=sitk.sitkNearestNeighbor
        )
        if not voxels(carried).any():
            raise NotPlacedError("it is too thin for the other scan's voxels")
        box = tuple(map(slice, first[::-1].tolist(), end[::-1].tolist()))
        return Region(region.name, box, voxels(carried) > 0, region.outside_share)

    def carry_point(self, point_lps: Sequence[float]) -> tuple[float, ...]:
        """Where a point of the source lies in the target, in LPS millimetres. Raises `NotPlacedError`."""
        return tuple(self._placed(np.array([point_lps], float))[0].tolist())

    def _placed(self, points: Floats) -> Floats:
        if self._likeness < _LEAST_LIKENESS:
            raise NotPlacedError("the two scans do not show the same anatomy")
        places = self._field.origins_of(points)
        indices = self._judged.indices(places).T[::-1]
        known = ndimage.map_coordinates(self._known, indices, order=0, mode="grid-constant")
        if np.mean(~known) > _MOST_DOUBTFUL_SHARE:
            raise NotPlacedError("it lies outside the other scan")
        likeness = ndimage.map_coordinates(self._local_likeness, indices, order=1, mode="nearest")
        if np.mean(likeness < _LEAST_LOCAL_LIKENESS) > _MOST_DOUBTFUL_SHARE:
            raise NotPlacedError("its surroundings look different in the other scan")
        return places


def _toned(image: sitk.Image) -> sitk.Image:
    small = shrunk(map(marked, voxels(image)), Grid.of(image), _SHRUNK_MM)
    return Grid.of(small).place(sitk.GetImageFromArray(np.interp(voxels(small), *_TONE_HU).astype(np.float32)))


def _best_shift(fixed: sitk.Image, moving: sitk.Image) -> sitk.Transform:
    """The shift under which the two correlate best, whatever their coordinates say."""
    grids, images = [], []
    for image in (fixed, moving):
        corners = Grid.of(image).corners
        size = (np.ptp(corners, axis=0) // _SEARCH_MM + 1).astype(int)
        grids.append(Grid.from_steps(tuple(size.tolist()), corners.min(axis=0), np.eye(3) * _SEARCH_MM))
        hu = voxels(grids[-1].resample(blurred(image, _SEARCH_MM), outside=np.nan))
        images.append(sitk.GetImageFromArray(edges(hu, ~np.isnan(hu))))
    scores = voxels(sitk.FFTNormalizedCorrelation(*images, 0, _LEAST_OVERLAP))
    peak = np.array(np.unravel_index(scores.argmax(), scores.shape)[::-1]) - (np.array(grids[1].size) - 1)
    return sitk.TranslationTransform(3, (grids[1].origin - grids[0].points(peak)).tolist())


def _correlation(products: Floats) -> Floats:
    return products[0] / np.sqrt(products[1] * products[2] + 1e-9)
