"""Registers one layer of the body, such as the organs or the wall, by its own edges alone."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Floats, Mask
from ..core.grid import Grid, voxels
from .field import Field
from .progress import OnShare
from .registration import FEWEST_SLICES, Level, at_level, blurred, demons, edges_of_both, lattice

_WIDER, _WIDER_WEIGHT = 3.0, 0.03
"""Where no edge is near, those this many times as far away have the say."""
_FIRM_SHARE = 0.3
"""Of the mean weight. The points above it give the even stretch that holds far from every edge."""
_FEWEST_POINTS = 30


def register_layer(
    fixed: sitk.Image, moving: sitk.Image, layer: Mask, start: Field, levels: Sequence[Level], report: OnShare
) -> Field:
    """The motion of the voxels of `fixed`, a volume of axial slices, that lie in `layer`. It goes on smoothly beyond.

    Between SimpleITK's demons, the motion is relaxed towards that of the edges which show it along the patient.
    A volume too thin to show that keeps the motion that it starts with.
    """
    if not layer.any() or lattice(Grid.of(fixed), levels[0].voxel_mm).size[2] < FEWEST_SLICES:
        return start
    share = Grid.of(fixed).place(sitk.GetImageFromArray(layer.astype(np.float32)))
    field, weights = start, _around(share, start.grid)
    done, total = 0, sum(level.rounds for level in levels)
    for level in levels:
        coarse, other = at_level(fixed, moving, level.voxel_mm)
        grid = Grid.of(coarse)
        inside = voxels(grid.resample(share)) > 0.5
        coarse = grid.place(sitk.GetImageFromArray(np.where(inside, voxels(coarse), np.float32(np.nan))))
        for _ in range(level.rounds):
            report(done / total)
            field = _relaxed_towards(field, weights, level.relaxing_mm)
            first, second, _ = edges_of_both(coarse, other, field)
            field = field.after(demons(first, second, grid, level))
            shown = np.maximum(np.gradient(first, axis=0) * np.gradient(second, axis=0), 0) * inside
            weights = _around(grid.place(sitk.GetImageFromArray(shown)), field.grid)
            done += 1
    return field


def _around(weights: sitk.Image, grid: Grid) -> Floats:
    return voxels(grid.resample(blurred(weights, max(grid.spacing))))


def _relaxed_towards(field: Field, weights: Floats, sd_mm: float) -> Field:
    """The weighted local mean of the motion. A shift, a turn or an even stretch stays as it is."""
    firm = weights > _FIRM_SHARE * weights.mean()
    if np.count_nonzero(firm) < _FEWEST_POINTS:
        return field
    points, displacements = field.grid.all_points(), field.displacements_mm
    offsets, mean = points - points[firm].mean(axis=0), displacements[firm].mean(axis=0)
    even = mean + offsets @ np.linalg.lstsq(offsets[firm], displacements[firm] - mean)[0]
    weighted = np.concatenate([displacements - even, np.ones((*weights.shape, 1))], axis=-1) * weights[..., None]
    sds = sd_mm / np.array(field.grid.spacing[::-1])
    near, far = (
        ndimage.gaussian_filter(weighted, one, mode="constant", truncate=3, axes=(0, 1, 2))
        for one in (sds, _WIDER * sds)
    )
    sums = near + _WIDER_WEIGHT * far
    return Field((even + sums[..., :3] / (sums[..., 3:] + 1e-5)).astype(np.float32), field.grid)
