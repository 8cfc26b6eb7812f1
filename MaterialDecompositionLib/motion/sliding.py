"""Finds a small region by its own surroundings where organs have slid along the body's wall.

A smooth field blends the organs' motion with the wall's, and where it has no edge to hold on to it is only a guess. So
SimpleITK correlates the edges around the region at every shift, on its own side alone, and one shift must stand out.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Floats, Mask
from ..core.grid import Grid, voxels
from .field import Field
from .registration import BODY_HU, edges_of_both, in_tissue, relaxed

_SMOOTH_MM, _SLAB_MM = 15.0, 75.0
_MOST_UNEVEN_MM, _UNEVEN_QUANTILE = 0.75, 0.9
"""How far the motion along the patient departs from its smoothed self, within `_SLAB_MM` of a region's height.
In the simulated development patients, 15 mm of smooth breathing gave up to 0.6 mm, and of sliding at least 1.0."""
_WALL_MM, _BESIDE_BONE_MM = 30.0, 13.0
"""What lies this near to the skin or to bone may stay behind when the organs move."""
_SURELY_WALL_MM, _SURELY_BONE_MM = 15.0, 3.0
_VOXEL_MM, _SEARCH_VOXELS, _FINER = 3.0, 3, 4
_NEAR_MM, _WIDE_MM = 18.0, 27.0
"""The radii of the surroundings that are compared."""
_FEWEST_VOXELS = 30
_SAME_PLACE_MM, _ANOTHER_PLACE_MM, _FURTHEST_SHIFT_MM = 2.4, 3.0, 4.0
"""Where the field is off by more than the last, the tissue is too sheared for one shift to be right."""
_LEAST_LEAD, _MOST_LOSS = 0.02, 0.05
"""In correlation: the best shift's lead over every other place, and what it may cost the organs beside the wall."""

_STEPS = np.linspace(-_SEARCH_VOXELS, _SEARCH_VOXELS, 2 * _SEARCH_VOXELS * _FINER + 1)
_LAGS = np.stack(np.meshgrid(_STEPS, _STEPS, _STEPS, indexing="ij")).reshape(3, -1)
_SHIFTS_MM = _LAGS.T[:, ::-1] * _VOXEL_MM


class Sliding:
    """What the smooth `field` from `fixed` to `moving` misses. Both are `shrunk`, with bone above `bone_value`."""

    def __init__(self, fixed: sitk.Image, moving: sitk.Image, field: Field, bone_value: float) -> None:
        self._fixed, self._moving, self._field, self._bone_value = fixed, moving, field, bone_value
        tissue = in_tissue(fixed, field)
        self._heights_mm = field.grid.all_points()[tissue][:, 2]
        self._uneven_mm = np.abs(field.displacements_mm - relaxed(field, _SMOOTH_MM).displacements_mm)[tissue][:, 2]
        air = voxels(field.grid.resample(fixed, outside=np.nan)) < BODY_HU
        depths_mm = _distances_mm(~ndimage.binary_fill_holes(~air, axes=(1, 2)), field.grid)
        self._depths_mm = field.grid.place(sitk.GetImageFromArray(depths_mm))

    def shows_at(self, place: Floats) -> bool:
        """Return whether organs have slid at about the height of this place in the fixed scan."""
        uneven_mm = self._uneven_mm[np.abs(self._heights_mm - place[2]) < _SLAB_MM]
        return bool(len(uneven_mm) and np.quantile(uneven_mm, _UNEVEN_QUANTILE) > _MOST_UNEVEN_MM)

    def found(self, point: Floats, place: Floats, turn: Floats) -> Floats | None:
        """Return where a point of the moving scan lies near `place`, or None if its surroundings leave that open.

        `turn` is the matrix that takes directions in the fixed scan to those in the moving one.
        """
        reach = round(_WIDE_MM / _VOXEL_MM) + _SEARCH_VOXELS + 1
        grid = Grid.from_steps((2 * reach + 1,) * 3, place - reach * _VOXEL_MM, np.eye(3) * _VOXEL_MM)
        patch = grid.resample(self._fixed, outside=np.nan)
        edges = edges_of_both(patch, self._moving, Field.rigid(place, point, turn, grid))
        depths_mm, from_bone_mm = voxels(grid.resample(self._depths_mm)), self._from_bone_mm(patch)
        organs, middle = (depths_mm > _WALL_MM) & (from_bone_mm > _BESIDE_BONE_MM), (reach,) * 3

        match = _Match.of(*edges, organs if organs[middle] else ~organs)
        if depths_mm[middle] < _SURELY_WALL_MM or from_bone_mm[middle] <= _SURELY_BONE_MM:
            if match.scores.any() and np.linalg.norm(match.shift_mm) < _SAME_PLACE_MM:
                return place
        elif not organs[middle]:
            # Just inside the ribs, a place may belong to an organ as well as to the wall, so both must move alike.
            beside = _scores(*edges, organs, _NEAR_MM)
            if beside.max() - beside[match.scores.argmax()] > _MOST_LOSS:
                return None
        return place + match.shift_mm if match.is_clear else None

    def _from_bone_mm(self, patch: sitk.Image) -> Floats:
        """Contrast agent is seldom as bright as bone in both scans."""
        grid = Grid.of(patch)
        moved = grid.resample(self._moving, transform=self._field.to_transform(), outside=np.nan)
        return _distances_mm(np.minimum(voxels(patch), voxels(moved)) > self._bone_value, grid)


@dataclass(frozen=True)
class _Match:
    """The correlation at each of the shifts, for the near and for the wide surroundings."""

    near: Floats
    wide: Floats

    @classmethod
    def of(cls, fixed: Floats, moving: Floats, known: Mask, side: Mask) -> Self:
        return cls(*(_scores(fixed, moving, known, side, radius_mm) for radius_mm in (_NEAR_MM, _WIDE_MM)))

    @property
    def scores(self) -> Floats:
        return (self.near + self.wide) / 2

    @property
    def shift_mm(self) -> Floats:
        return _best(self.scores)

    @property
    def is_clear(self) -> bool:
        elsewhere = np.linalg.norm(_SHIFTS_MM - self.shift_mm, axis=1) >= _ANOTHER_PLACE_MM
        return bool(
            self.scores.max() - self.scores[elsewhere].max() > _LEAST_LEAD
            and np.linalg.norm(_best(self.wide) - _best(self.near)) < _SAME_PLACE_MM
            and np.linalg.norm(self.shift_mm) < _FURTHEST_SHIFT_MM
        )


def _scores(fixed: Floats, moving: Floats, known: Mask, side: Mask, radius_mm: float) -> Floats:
    """How well the moving cube's middle fits the fixed cube at each shift. All are 0 if too little is on this side."""
    middle, radius = len(fixed) // 2, round(radius_mm / _VOXEL_MM)
    ball = np.linalg.norm(np.indices((2 * radius + 1,) * 3) - radius, axis=0) <= radius
    window, searched = ((slice(middle - reach, middle + reach + 1),) * 3 for reach in (radius, radius + _SEARCH_VOXELS))
    compared = ball & side[window] & known[window]
    if compared.sum() < _FEWEST_VOXELS:
        return np.zeros(len(_SHIFTS_MM), np.float32)
    arrays = fixed[searched], moving[window], known[searched], compared
    images = (sitk.GetImageFromArray(array.astype(np.float32)) for array in arrays)
    scores = voxels(sitk.MaskedFFTNormalizedCorrelation(*images, _FEWEST_VOXELS))
    whole = slice(2 * radius, -2 * radius)
    return ndimage.map_coordinates(scores[whole, whole, whole], _LAGS + _SEARCH_VOXELS, order=3, mode="nearest")


def _best(scores: Floats) -> Floats:
    return _SHIFTS_MM[scores.argmax()]


def _distances_mm(mask: Mask, grid: Grid) -> Floats:
    """To the mask's nearest voxel, or beyond every limit here if it has none."""
    if not mask.any():
        return np.full(mask.shape, 2 * _WALL_MM, np.float32)
    return ndimage.distance_transform_edt(~mask, sampling=grid.spacing[::-1]).astype(np.float32)
