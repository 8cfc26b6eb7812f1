"""How deep each place lies inside the body's wall and the skeleton, along which the organs slide."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Floats, Mask
from ..core.filters import enclosed
from ..core.grid import Grid, voxels
from .field import Field
from .registration import BODY_HU

_MUSCLE_FROM_HU = -30.0
_THICKEST_FAT_MM = 15.0
"""More fat than this under the skin makes nothing deeper, so that a large patient's wall does not count as organs."""
_THINNEST_WALL_MM = 16.0
_BONE_REACH_VOXELS = (5, 3, 3)
"""A smooth field drags the ribs along with the organs, so they may lie this far apart in the two scans."""
_FAR_MM = 100.0


@dataclass(frozen=True)
class Depth:
    """The millimetres from some places to the skin, and to the nearest bone."""

    skin_mm: Floats
    bone_mm: Floats

    @property
    def inward_mm(self) -> Floats:
        """From what surely stays behind when organs slide: bone, and the outside of the wall. It is 0 or less there."""
        return np.minimum(self.skin_mm - _THINNEST_WALL_MM, self.bone_mm)


@dataclass(frozen=True)
class Depths(Depth):
    """The depth of each of a grid's voxels."""

    grid: Grid

    @classmethod
    def of(cls, scan: sitk.Image, other: sitk.Image, field: Field, bone_value: float) -> Self:
        """In a scan of axial slices, which `field` takes to the `other`. Bone is above `bone_value` in both.

        Contrast agent is seldom as bright as that in both scans.
        """
        grid, values = Grid.of(scan), voxels(scan)
        open_air = ~ndimage.binary_fill_holes(~(values < BODY_HU), axes=(1, 2))
        under_fat_mm = _distances_mm(~enclosed(values > _MUSCLE_FROM_HU), grid)
        moved = voxels(grid.resample(other, transform=field.to_transform(), outside=np.nan))
        bone = (values > bone_value) & ndimage.maximum_filter(~(moved < bone_value), _BONE_REACH_VOXELS)
        skin_mm = np.minimum(_distances_mm(open_air, grid), under_fat_mm + _THICKEST_FAT_MM)
        return cls(skin_mm, _distances_mm(bone, grid), grid)

    def at(self, points: Floats) -> Depth:
        """The depth of each of these LPS points."""
        indices = self.grid.array_indices(points)
        both = (ndimage.map_coordinates(one, indices, order=1, mode="nearest") for one in (self.skin_mm, self.bone_mm))
        return Depth(*both)


def _distances_mm(mask: Mask, grid: Grid) -> Floats:
    if not mask.any():
        return np.full(mask.shape, _FAR_MM, np.float32)
    return ndimage.distance_transform_edt(~mask, sampling=grid.spacing[::-1]).astype(np.float32)
