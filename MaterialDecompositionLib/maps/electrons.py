"""Electron density and the effective atomic number. Both follow from sums over a voxel's electrons, which add up."""

from functools import cache

import numpy as np

from ..core.arrays import Floats, Pair
from ..physics import tissues
from ..physics.materials import AIR_HU, PURE_HA, PURE_IODINE, PURE_WATER, table
from .measured import MeasuredSlice

Z_EXPONENT = 2.94
_COUNT, _WEIGHTED = 0, 1
"""The rows of the table of electrons."""
_FAT_MG_ML = 950.0
_LEAST_DENSITY = 0.1
"""Below this share of water's electrons, the ratio that gives the atomic number is noise."""
_LEAST_Z = 1.0


def electron_density(measured: MeasuredSlice) -> Floats:
    """The electrons in a millilitre, relative to water's."""
    return np.maximum(_relative_to_water(measured, _COUNT), 0)


def z_effective(measured: MeasuredSlice) -> Floats:
    """The mean of Z to the power of 2.94 over all electrons, to the power of 1 / 2.94. It is 0 in gas."""
    count, weighted = (_relative_to_water(measured, row) for row in (_COUNT, _WEIGHTED))
    water = table("electrons")["water"]
    mean = weighted * float(water[_WEIGHTED] / water[_COUNT]) / np.maximum(count, _LEAST_DENSITY)
    return np.maximum(mean, _LEAST_Z) ** (1 / Z_EXPONENT) * (count > _LEAST_DENSITY)


def _relative_to_water(measured: MeasuredSlice, row: int) -> Floats:
    """The water equivalent counts as water, and the iodine equivalent as what the reading takes it for."""
    solutes, water_hu = measured.channels
    reading = measured.reading
    per_iodine, per_mineral, per_baseline = _per_mg_ml(measured.calibration.ha_equivalent, row)
    total = (
        per_baseline * solutes
        + (per_iodine - per_baseline) * reading.iodine
        + (per_mineral - per_baseline) * reading.mineral
    )
    return total + (1 - water_hu / AIR_HU)


@cache
def _per_mg_ml(ha_equivalent: Pair, row: int) -> tuple[float, float, float]:
    """What 1 mg/mL of iodine equivalent adds beyond its water equivalent, as iodine, as HA, and as lack of fat."""
    electrons = {
        name: float(values[row] / table("electrons")["water"][row]) / PURE_WATER
        for name, values in table("electrons").items()
    }
    ha_iodine, ha_water = ha_equivalent
    return (
        electrons["iodine"] - 1 / PURE_IODINE,
        (electrons["ha"] - 1 / PURE_HA + ha_water / AIR_HU) / ha_iodine,
        (electrons["fat"] * _FAT_MG_ML - 1 + tissues.FAT_HU / AIR_HU) / tissues.FAT_MG_ML,
    )
