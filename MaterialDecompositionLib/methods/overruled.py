"""Finds where removing the noise has changed the iodine by more than noise usually would.

There the pair may have measured a small lesion that the network averaged away. It may also be a rare peak of noise, so
the map stays as it is, and its uncertainty grows.
"""

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.filters import at_least, box_mean, odd_size
from ..core.spread import SDS_PER_MEDIAN

_LESION_MM = 10.0
_SAMPLED_EVERY_PX = 4
_SQUARE_LOST_TO_BLUR = 2.0
"""Averaging over a lesion's own width leaves it about 0.7 of its contrast, and so half of the square."""


def overruled_variance(removed: Floats, tissue: Mask, pixel_mm: float) -> Floats:
    """How far the square of what was `removed`, averaged over a small lesion, exceeds its usual value in `tissue`."""
    squares = np.square(box_mean(removed, odd_size(_LESION_MM / pixel_mm)))
    some = np.s_[::_SAMPLED_EVERY_PX, ::_SAMPLED_EVERY_PX]
    samples = squares[some][tissue[some]]
    usual = SDS_PER_MEDIAN**2 * float(np.median(samples)) if samples.size else 0.0
    return _SQUARE_LOST_TO_BLUR * at_least(squares - usual, 0)
