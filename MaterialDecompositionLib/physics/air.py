"""Finds the air around the body, which needs no solving."""

from ..core.arrays import Floats, Mask
from ..core.filters import dilate, in_blocks
from ..core.spans import box_of
from .materials import near_70_kev

_EMPTY_HU = -950
"""A cell whose mean is no higher holds only air."""
_CELL_PX = 4
"""Air is judged on means over squares of this side, in which noise does not pass for matter."""


def occupied(channels: Floats) -> Mask:
    """Return a mask of the cells of a slice's two channels that hold more than air, or lie next to more."""
    cells = dilate(in_blocks(near_70_kev(channels), _CELL_PX) > _EMPTY_HU, 3)
    return _in_pixels(cells, channels.shape[1:])


def around_matter(hu: Floats, margin_px: int, multiple_px: int) -> tuple[slice, slice]:
    """Return the rows and the columns that hold more than air, with a margin, from one multiple to another.

    A slice of nothing but air gets its first corner, so that the box is never empty.
    """
    matter = _in_pixels(in_blocks(hu, _CELL_PX) > _EMPTY_HU, hu.shape)
    rows, columns = box_of(matter, margin=margin_px, multiple=multiple_px)
    return rows, columns


def _in_pixels(cells: Mask, shape: tuple[int, ...]) -> Mask:
    return cells.repeat(_CELL_PX, axis=1).repeat(_CELL_PX, axis=0)[: shape[0], : shape[1]]
