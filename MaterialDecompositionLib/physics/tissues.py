"""Where unenhanced tissue lies in the two channels. The figures follow from ICRU 44, and hold for every energy pair."""

from ..core.arrays import Floats
from ..core.filters import at_least, ramp
from .materials import IODINE_HU_AT_70_KEV

# Water equivalents, in HU.
FAT_HU, MUSCLE_HU, BLOOD_HU = -47.5, 40.0, 50.0
# Iodine equivalents, in mg/mL. Blood's is its iron and salts, and stays the same as it clots.
FAT_MG_ML, MUSCLE_MG_ML, BLOOD_MG_ML = -1.16, 0.13, 0.26
FAT_AT_70_KEV_HU = FAT_HU + IODINE_HU_AT_70_KEV * FAT_MG_ML

DENSEST_MG_ML = 1120.0
"""Of tissue, in the part of a voxel that HA and iodine leave free."""

_BLOOD_FROM_HU = 25.0
_FAT_FROM_HU = -6.0
"""Between these two the baseline is water's, so that neither a cyst nor a solution reads high."""
_ALL_FAT_HU = -41.0
"""The densest that pure fat gets."""
GAS_RAMP_HU = (-90.0, -40.0)
"""As (start, width). No fat is lighter than this, so what is must hold gas."""

_DENSITY_PER_HU_OF_TISSUE = 1.22


def baseline(water_hu: Floats, *, fat_allowed: Floats | float = 1.0, leeway_hu: Floats | float = 0.0) -> Floats:
    """The iodine equivalent of unenhanced tissue of this water equivalent, from fat through water to clotted blood.

    Tissue with a little gas is as light as fat, but has the baseline of water: `fat_allowed` falls from 1 to 0 where
    fat is unlikely. `leeway_hu` is how much lighter than water something may read before it counts as fat.
    """
    fat = ramp(water_hu, _FAT_FROM_HU - leeway_hu, _ALL_FAT_HU - _FAT_FROM_HU)
    fat -= ramp(water_hu, *GAS_RAMP_HU)
    fat = at_least(fat, 0)
    fat *= fat_allowed
    fat *= FAT_MG_ML
    fat += BLOOD_MG_ML * ramp(water_hu, _BLOOD_FROM_HU, BLOOD_HU - _BLOOD_FROM_HU)
    return fat


def excess_density(water_hu: Floats) -> Floats:
    """The mg/mL by which tissue of this water equivalent is denser than water. Fat and gas are lighter by 1 a HU."""
    return water_hu + (_DENSITY_PER_HU_OF_TISSUE - 1) * at_least(water_hu, 0)


def water_equivalent(excess_mg_ml: Floats) -> Floats:
    """The inverse of `excess_density`."""
    return excess_mg_ml + (1 / _DENSITY_PER_HU_OF_TISSUE - 1) * at_least(excess_mg_ml, 0)
