"""Presents a volume as a stack of slices in one orientation, however its file orders the voxels."""

import numpy as np

from ..core.arrays import Array, Pair
from ..core.grid import Grid

_SAME_SPACING_SHARE = 1e-3
"""Two spacings that differ by less than this share are those of square pixels."""


class Layout:
    """Slices are those that the scanner reconstructed, as far as the grid tells; otherwise they are axial."""

    def __init__(self, grid: Grid) -> None:
        steps = grid.steps[:, ::-1]
        spacing = grid.spacing[::-1]
        patient_axis = np.abs(steps).argmax(axis=0)

        def claim(axis: int) -> tuple[bool, bool, float]:
            a, b = (spacing[other] for other in range(3) if other != axis)
            odd_one_out = abs(a - b) < _SAME_SPACING_SHARE * a < abs(spacing[axis] - a)
            return grid.size[2 - axis] == 1, odd_one_out, abs(steps[2, axis]) / spacing[axis]

        across = max(range(3), key=claim)
        self.axes = (across, *sorted(set(range(3)) - {across}, key=lambda axis: -patient_axis[axis]))
        self._order = tuple(slice(None, None, 1 if steps[patient_axis[axis], axis] > 0 else -1) for axis in self.axes)
        self.is_axial = bool(np.abs(steps[2] / spacing).argmax() == across)
        """Otherwise a slice's rows run along the patient."""
        self.count = grid.size[2 - across]
        self.shape = (grid.size[2 - self.axes[1]], grid.size[2 - self.axes[2]])
        self.slice_mm = spacing[across]
        self.pixel_mm: Pair = (spacing[self.axes[1]], spacing[self.axes[2]])

    def slices(self, volume: Array) -> Array:
        """A (slice, row, column) array of the grid as a stack of these slices. The view can be written through."""
        return volume.transpose(self.axes)[self._order]

    def slice_at(self, voxel: tuple[float, ...]) -> int:
        """The slice nearest to a voxel given as (column, row, slice) of the grid."""
        return range(self.count)[self._order[0]][int(np.clip(round(voxel[2 - self.axes[0]]), 0, self.count - 1))]
