"""The colours of iodine, in reports and in Slicer's views."""

import numpy as np

from ..core.arrays import Floats

_STOPS = ((0, 0, 0), (0.42, 0.09, 0.43), (0.85, 0.26, 0.22), (0.98, 0.62, 0.05), (1, 1, 0.7))


def iodine_colours() -> Floats:
    """Return 256 RGB rows from 0 to 1, steadily brighter, so that order survives grey print and colour blindness."""
    places = np.linspace(0, len(_STOPS) - 1, 256)
    return np.column_stack([np.interp(places, range(len(_STOPS)), channel) for channel in zip(*_STOPS, strict=True)])
