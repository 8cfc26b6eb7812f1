"""Tophi and uric acid stones: denser than any tissue, with no more iodine equivalent than tissue has."""

import numpy as np

from ..core.arrays import Mask
from ..core.filters import box_mean, dilate, local_maximum
from ..physics import tissues
from .measured import MeasuredSlice
from .surroundings import Flag, has

# Water equivalents, in HU. Tendon has about 105, a tophus 150, and a stone 430.
_SURELY_HU, _EDGE_HU, _PURE_HU = 126.0, 92.0, 800.0
_MOST_MG_ML = 0.9
"""Of iodine equivalent. Calcium that is as dense has 5."""
_MOST_NEARBY_MG_ML = 1.4
"""A blurred rim of plastic, metal or bone can pass through urate's values, but lies beside higher ones."""
_LEAST_MG_ML, _LEAST_MG_ML_PER_HU = -1.0, -1 / 300
_EDGE_REACH_PX = 5
_EDGE_MG_ML_PER_HU = 1 / 60
"""An edge may be mixed with enhanced tissue. Calcium has more than twice this."""


def urate(measured: MeasuredSlice) -> Mask:
    """Where urate lies. A deposit ends halfway between its core and the tissue around it, whatever the bone mask."""
    around = around_urate(measured)
    if not around.any():
        return around
    solutes, water_hu = measured.reading.channels
    halfway_hu = (tissues.MUSCLE_HU + local_maximum(water_hu, _EDGE_REACH_PX)) / 2
    fits = (water_hu > _EDGE_HU) & (solutes < np.maximum(_EDGE_MG_ML_PER_HU * water_hu, _MOST_MG_ML))
    return around & fits & (water_hu > np.minimum(halfway_hu, _PURE_HU / 2))


def around_urate(measured: MeasuredSlice) -> Mask:
    """The cores of the deposits, with their blurred edges."""
    solutes, water_hu = measured.reading.channels
    core = (box_mean(water_hu, 3) > _SURELY_HU) & (water_hu > _EDGE_HU) & ~has(measured.flags, Flag.OUTSIDE_BODY)
    core &= (solutes < _MOST_MG_ML) & (solutes > _LEAST_MG_ML + _LEAST_MG_ML_PER_HU * water_hu)
    if not core.any():
        return core
    core &= ~dilate((solutes > _MOST_NEARBY_MG_ML) | (water_hu > _PURE_HU), 3)
    return dilate(core, _EDGE_REACH_PX) & (water_hu < _PURE_HU)
