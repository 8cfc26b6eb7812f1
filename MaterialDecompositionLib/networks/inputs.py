"""The channels that context-net reads, in training and in use."""

import numpy as np

from ..core.arrays import Floats


def context_channels(pair: Floats, before: Floats, after: Floats, *, pixel_mm: float, ha_water_hu: float) -> Floats:
    """The slice's equivalents, the steps to its two neighbours, the pixel size, and where HA lies on this scanner.

    A slice without a neighbour stands in for that neighbour itself.
    """
    channels = np.empty((8, *pair.shape[1:]), np.float32)
    channels[:2] = pair
    np.subtract(before, pair, out=channels[2:4])
    np.subtract(after, pair, out=channels[4:6])
    channels[6] = np.log(np.clip(pixel_mm, 0.3, 3) / 0.75)
    channels[7] = (np.clip(ha_water_hu, 0.34, 0.58) - 0.5) * 8
    return channels
