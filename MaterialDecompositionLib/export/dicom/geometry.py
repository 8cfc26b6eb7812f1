"""A grid's geometry in the order in which DICOM states it (PS3.3 C.7.6.2.1.1)."""

import numpy as np

from ...core.grid import Grid


def pixel_spacing_mm(grid: Grid) -> tuple[float, float]:
    """Return the distance between rows, and then that between columns."""
    between_columns, between_rows, _ = grid.spacing
    return between_rows, between_columns


def orientation(grid: Grid) -> list[float]:
    """Return the three direction cosines along a row, and then the three down a column."""
    along_row, down_column, _ = np.reshape(grid.direction, (3, 3)).T
    return [*along_row.tolist(), *down_column.tolist()]
