"""The fat fraction. Iodine has no water equivalent, so that channel shows fat with contrast as well as without."""

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.filters import ramp
from ..physics import tissues
from .measured import MeasuredSlice
from .surroundings import Flag, has

_LEAN_HU = (tissues.MUSCLE_HU + tissues.BLOOD_HU) / 2
"""Halfway between muscle and liver, which is as dense as blood."""
_FAT_SEEN_AT_MG_ML = 0.7 * tissues.FAT_MG_ML
_FLUID_HU = (-15.0, 28.0)
_SURELY_FAT_MG_ML = -0.15


def fat_fraction(measured: MeasuredSlice) -> Floats:
    """The per cent of the voxel's soft tissue, by volume, that is adipose tissue."""
    reading = measured.reading
    tissue_hu = reading.channels[1] - measured.calibration.ha_equivalent[1] * reading.ha
    share = ramp(tissue_hu, _LEAN_HU, tissues.FAT_HU - _LEAN_HU) * (1 - ramp(tissue_hu, *tissues.GAS_RAMP_HU))
    # Gas is light too, but lacks fat's negative iodine equivalent.
    np.minimum(
        share, ramp(reading.channels[0], 0, _FAT_SEEN_AT_MG_ML), out=share, where=has(measured.flags, Flag.NEAR_GAS)
    )
    return 100 * share


def may_be_fluid(measured: MeasuredSlice) -> Mask:
    """Where a cyst or a kidney lies: as light as fatty tissue, but with no negative iodine equivalent to prove fat."""
    solutes, water_hu = measured.reading.channels
    return (water_hu > _FLUID_HU[0]) & (water_hu < _FLUID_HU[1]) & (solutes > _SURELY_FAT_MG_ML)
