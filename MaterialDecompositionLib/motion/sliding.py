"""Notices that organs have slid along the body's wall, and then follows the organs and the wall each by itself.

One smooth field blends the two motions. It is then off in one direction just outside the surface on which the organs
slid, and in the other just inside it, wherever that surface lies.
"""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Floats
from ..core.grid import Grid
from .depths import Depths
from .field import Field
from .layers import register_layer
from .progress import OnShare, part_of
from .registration import FEWEST_SLICES, Level, along_patient, edges_of_both, lattice

_VOXEL_MM, _FIELD_MM = 3.0, 11.0
_SHELLS_INWARD_MM = (0.1, 4, 8, 12, 16, 22, 30, 45)
_UNDER_SKIN_MM, _FROM_THE_ENDS_VOXELS = 8.0, 2
_SLAB_MM = 150.0
_FEW_EDGES = 10.0
"""A sum of squared slopes, in 1/mm². It keeps a shell with hardly an edge from showing any lag."""
_MOST_SWING_MM = 0.68
"""Between the shells' lags. Simulated smooth breathing of 15 mm gave up to 0.64 mm, and sliding mostly over 0.9."""
_ORGANS_FROM_SKIN_MM, _ORGANS_FROM_BONE_MM = 36.0, 16.0
_WALL_FROM_SKIN_MM, _WALL_FROM_BONE_MM = 18.0, 5.0
"""What lies between the two layers may belong to either, and so is left out of both."""
_ORGAN_LEVELS = (Level(7, 3, 15, 24, 40), Level(6, 2, 15, 18, 20), Level(4.5, 2, 12, 12, 12))
"""Stiff at first, which undoes the wall's pull on an even organ."""
_WALL_LEVELS = (Level(6, 3, 15, 14, 14), Level(4.5, 2, 12, 9, 7))
_WHOLE_LEVELS = (Level(6, 2, 15, 18, 24), Level(4.5, 2, 12, 12, 12))
_MEASURED, _CHECKED, _LAYERS_DONE = 0.15, 0.25, 0.8
"""The shares of the work that are done by then."""


@dataclass(frozen=True)
class Layers:
    """The motions from the source to the target. Each goes on smoothly through the other's tissue."""

    organs: Field
    wall: Field


class Sliding:
    """What a smooth field `back` from `target` to `source` misses. Both are `shrunk`, with bone above `bone_value`."""

    def __init__(self, source: sitk.Image, target: sitk.Image, back: Field, bone_value: float, report: OnShare) -> None:
        scan = along_patient(source, _VOXEL_MM)
        self.smooth = back.inverse(lattice(Grid.of(scan), _FIELD_MM))
        report(_MEASURED / 2)
        self.depths = Depths.of(scan, target, self.smooth, bone_value)
        report(_MEASURED)
        self._has_slid = _swings_mm(scan, target, self.smooth, self.depths) > _MOST_SWING_MM
        self._layers: Layers | None = None
        self.stiff = self.smooth
        """The whole body's motion once more, by its clear edges alone. It is a second opinion where nothing slid."""
        has_any, has_all = self._has_slid.any(), self._has_slid.all()
        split = 1.0 if has_all else _LAYERS_DONE if has_any else _CHECKED
        if has_any:
            self._layers = self._registered(scan, target, part_of(report, _CHECKED, split))
        if not has_all:
            whole = np.ones_like(self.depths.skin_mm, bool)
            self.stiff = register_layer(scan, target, whole, self.smooth, _WHOLE_LEVELS, part_of(report, split, 1))

    def layers_at(self, points: Floats) -> Layers | None:
        """None unless organs have slid at about the height of one of these points of the source."""
        slices = np.clip(np.rint(self.depths.grid.indices(points)[..., 2]).astype(int), 0, len(self._has_slid) - 1)
        return self._layers if self._has_slid[slices].any() else None

    def _registered(self, scan: sitk.Image, target: sitk.Image, report: OnShare) -> Layers:
        skin_mm, bone_mm = self.depths.skin_mm, self.depths.bone_mm
        organs = (skin_mm > _ORGANS_FROM_SKIN_MM) & (bone_mm > _ORGANS_FROM_BONE_MM)
        wall = (skin_mm < _WALL_FROM_SKIN_MM) | (bone_mm < _WALL_FROM_BONE_MM)
        return Layers(
            register_layer(scan, target, organs, self.smooth, _ORGAN_LEVELS, part_of(report, 0, 0.5)),
            register_layer(scan, target, wall, self.smooth, _WALL_LEVELS, part_of(report, 0.5, 1)),
        )


def _swings_mm(scan: sitk.Image, target: sitk.Image, field: Field, depths: Depths) -> Floats:
    """For the slab around each slice: how much the edges' lag along the patient differs from one depth to another."""
    if scan.GetDepth() < FEWEST_SLICES:
        return np.zeros(scan.GetDepth(), np.float32)
    first, second, known = edges_of_both(scan, target, field)
    judged = ndimage.minimum_filter1d(known, 2 * _FROM_THE_ENDS_VOXELS + 1, axis=0, mode="constant")
    judged &= depths.skin_mm > _UNDER_SKIN_MM
    shells, count = np.digitize(depths.inward_mm, _SHELLS_INWARD_MM), len(_SHELLS_INWARD_MM) + 1
    length = min(round(_SLAB_MM / _VOXEL_MM), len(shells))
    starts = np.clip(np.arange(len(shells)) - length // 2, 0, len(shells) - length)

    def by_slab_and_shell(values: Floats) -> Floats:
        by_slice = [np.bincount(shell.ravel(), one.ravel(), count) for shell, one in zip(shells, values, strict=True)]
        return np.array([np.sum(by_slice[start : start + length], axis=0) for start in starts])

    slope, other_slope = (np.gradient(one, _VOXEL_MM, axis=0) * judged for one in (first, second))
    # The two scans' noise is independent, so the product of their slopes holds the edges alone.
    power = np.maximum(by_slab_and_shell(slope * other_slope), 0) + _FEW_EDGES
    return np.ptp(by_slab_and_shell((first - second) * (slope + other_slope) / 2) / power, axis=1)
