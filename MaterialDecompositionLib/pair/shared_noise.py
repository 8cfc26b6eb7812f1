"""How much of the high image's noise the low image holds. Two tubes' images share none, and a blend its weight."""

import numpy as np

from ..core.arrays import Floats
from ..core.spread import SDS_PER_MEDIAN

_LAG_PX = 2
_SAMPLES_ACROSS = 96
_TISSUE_HU = (-150, 150)
_FEWEST_SAMPLES = 200
_LEAST_NOISE_HU = 2.0
_EDGE_SDS = 3.0


def shared_noise(probes: Floats) -> float:
    """From some slices as (energy, slice, row, column), with NaN for no data. 0 if they show too little noise.

    Fine anatomy is in both images, so the share may come out too high, but not too low.
    """
    step = max(min(probes.shape[2:]) // _SAMPLES_ACROSS, 1)
    starts, ends = slice(None, -_LAG_PX, step), slice(_LAG_PX, None, step)
    a, b, c, d = (probes[..., rows, columns] for rows in (starts, ends) for columns in (starts, ends))
    is_tissue = np.logical_and.reduce([(one[1] > _TISSUE_HU[0]) & (one[1] < _TISSUE_HU[1]) for one in (a, b, c, d)])
    # Cross differences cancel smooth anatomy and straight edges.
    noise = ((a - b - c + d) / 2)[:, is_tissue]
    if noise.shape[1] < _FEWEST_SAMPLES:
        return 0.0
    sds = SDS_PER_MEDIAN * np.median(np.abs(noise), axis=1, keepdims=True)
    if sds.min() < _LEAST_NOISE_HU:
        return 0.0
    low, high = noise[:, (np.abs(noise) < _EDGE_SDS * sds).all(axis=0)]
    return float(np.sum(low * high) / np.sum(high**2))
