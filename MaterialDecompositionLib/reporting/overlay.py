"""How iodine is laid over a CT image, in Slicer's views and in key images."""

import numpy as np

from ..core.arrays import Floats
from ..measuring.readout import DETECTION_LIMIT_MG_ML

OVERLAY_FROM_MG_ML = DETECTION_LIMIT_MG_ML
"""Less iodine than this leaves the CT image uncoloured."""

_STOPS = {0.0: (0.25, 0.1, 0.75), 0.15: (0.72, 0.1, 0.8), 0.4: (1, 0.2, 0.25), 0.7: (1, 0.62, 0.05), 1.0: (1, 1, 0.65)}


def overlay_colours() -> Floats:
    """Return 256 RGB rows from 0 to 1, steadily brighter.

    Even the first is a full colour, so that faint iodine shows.
    """
    places = np.linspace(0, 1, 256)
    return np.column_stack([np.interp(places, list(_STOPS), channel) for channel in zip(*_STOPS.values(), strict=True)])
