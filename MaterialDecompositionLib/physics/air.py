"""Finds the air around the body, which needs no solving."""

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.filters import dilate, in_blocks
from .materials import near_70_kev

_EMPTY_HU = -950
"""A cell whose mean is no higher holds only air."""
_CELL_PX = 4
"""Air is judged on means over squares of this side, in which noise does not pass for matter."""


def occupied(channels: Floats) -> Mask:
    """Return a mask of the cells of a slice's two channels that hold more than air, or lie next to more."""
    _, height, width = channels.shape
    cells = dilate(in_blocks(near_70_kev(channels), _CELL_PX) > _EMPTY_HU, 3)
    return cells.repeat(_CELL_PX, axis=1).repeat(_CELL_PX, axis=0)[:height, :width]


def around_matter(hu: Floats, margin_px: int, multiple_px: int) -> tuple[slice, slice]:
    """Return the rows and the columns that hold more than air, with a margin, from one multiple to another.

    A slice of nothing but air gets its first corner, so that the box is never empty.
    """
    matter = in_blocks(hu, _CELL_PX) > _EMPTY_HU
    spans = []
    for axis, length in enumerate(hu.shape):
        cells = np.flatnonzero(matter.any(axis=1 - axis)).tolist() or [0]
        start, stop = cells[0] * _CELL_PX - margin_px, (cells[-1] + 1) * _CELL_PX + margin_px
        spans.append(slice(max(start - start % multiple_px, 0), min(stop + -stop % multiple_px, length)))
    return spans[0], spans[1]
