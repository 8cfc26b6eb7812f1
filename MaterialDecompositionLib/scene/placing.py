"""Where a volume's voxels lie in a labelmap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import vtk

from ..core.arrays import Array, Floats
from .volumes import Node, ijk_to_ras, transform_between

_TOLERANCE_PX = 0.05


@dataclass(frozen=True)
class Stacking:
    """Each of the volume's slices lies on one of the labelmap's, pixel for pixel, so nothing needs resampling.

    That holds on the volume's own grid, and on the grid that `new_segmentation` gives a tilted or uneven series.
    """

    shift_px: Array
    """From the volume's (column, row) to the labelmap's."""
    heights: Floats
    """Of each of the volume's slices, in the labelmap's slices. They ascend."""


def to_labelmap(volume: Node, segmentation: Node, labelmap: Any) -> Any:
    """The transform from the volume's voxels to those of a labelmap in the segmentation's coordinates."""
    transform, to_voxels = vtk.vtkGeneralTransform(), vtk.vtkMatrix4x4()
    labelmap.GetWorldToImageMatrix(to_voxels)
    for part in (to_voxels, transform_between(volume, segmentation), ijk_to_ras(volume)):
        transform.Concatenate(part)
    return transform


def stacking(volume: Node, segmentation: Node, labelmap: Any) -> Stacking | None:
    """None if the two are not related so simply."""
    columns, rows, count = volume.GetImageData().GetDimensions()
    transform = to_labelmap(volume, segmentation, labelmap)
    corners = np.array([(0, 0), (columns - 1, 0), (0, rows - 1), (columns // 2, rows // 2)])
    places = np.array([[transform.TransformPoint(*corner, k) for corner in corners.tolist()] for k in range(count)])
    shifts, heights = places[..., :2] - corners, places[..., 2]
    is_flat = max(np.ptp(shifts, axis=(0, 1)).max(), np.ptp(heights, axis=1).max()) < _TOLERANCE_PX
    if not is_flat or (np.diff(heights[:, 0]) <= 0).any():
        return None
    return Stacking(nearest(shifts[0, 0]), heights[:, 0])


def nearest_among(heights: Floats, wanted: Array) -> Array:
    """For each of `wanted`, the index of the nearest of these ascending heights, or of the lower one if two are."""
    return np.searchsorted((heights[:-1] + heights[1:]) / 2, wanted)


def nearest(places: Floats) -> Array:
    """Whole indices, with halves rounded up as VTK does."""
    return np.floor(places + 0.5).astype(int)
