"""Finds the air around the body, which needs no solving."""

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.filters import block_mean, dilate

BLOCK_PX = 16
_EMPTY_HU = -950
"""A cell whose mean is no higher holds only air."""
_CELL_PX = 4
"""Air is judged on means over squares of this side, in which noise does not pass for matter."""


def occupied(water_equivalent: Floats) -> Mask:
    """Return a mask of the whole blocks of `BLOCK_PX` that hold more than air, or lie next to more."""
    height, width = water_equivalent.shape
    padded = np.pad(water_equivalent, ((0, -height % BLOCK_PX), (0, -width % BLOCK_PX)), mode="edge")
    matter = dilate(block_mean(padded, _CELL_PX) > _EMPTY_HU, 3)
    blocks = block_mean(matter.astype(np.float32), BLOCK_PX // _CELL_PX) > 0
    return blocks.repeat(BLOCK_PX, axis=0).repeat(BLOCK_PX, axis=1)[:height, :width]
