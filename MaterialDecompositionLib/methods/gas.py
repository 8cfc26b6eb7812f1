"""Finds the voxels that hold gas, where the linear model would read up to 60 mg/mL of iodine."""

from ..core.arrays import Mask
from ..core.filters import box_mean
from ..physics.materials import IODINE_HU_AT_70_KEV, near_70_kev
from .noise import noise_sd
from .slices import ScannedSlice

# Between the lightest fat and tissue that is one fifth air.
_WATER_EQUIVALENT_HU = -135
_AT_70_KEV_HU = -170
_WINDOW_PX = 7
_CLEAR_SDS = 3.5
"""A voxel this many SDs of the noise beyond a limit decides for itself."""
_BRIGHT_HU, _BRIGHT_SDS = 100, 3
"""A voxel that is brighter at 70 keV than these together is bone or a vessel, even with gas around it."""
_LIGHT_SDS = 2
"""That is, unless its water equivalent lies this far below water's, as that of enhanced lung does."""


def holds_gas(scanned: ScannedSlice) -> Mask:
    """True in gas. A voxel decides for itself where it is clear of the noise; otherwise its surroundings do.

    Deciding on a voxel's own noisy value alone would bias the mean of either side.
    """
    water = scanned.equivalents[1]
    at_70_kev = near_70_kev(scanned.equivalents)
    water_sd = noise_sd(scanned.noise, 0, 1)
    at_70_kev_sd = noise_sd(scanned.noise, IODINE_HU_AT_70_KEV, 1)

    gas = box_mean(water, _WINDOW_PX) < _WATER_EQUIVALENT_HU
    gas &= water < _WATER_EQUIVALENT_HU + _CLEAR_SDS * water_sd
    gas &= (at_70_kev < _BRIGHT_SDS * at_70_kev_sd + _BRIGHT_HU) | (water < -_LIGHT_SDS * water_sd)
    gas |= water < _WATER_EQUIVALENT_HU - _CLEAR_SDS * water_sd
    gas |= at_70_kev < _AT_70_KEV_HU - _CLEAR_SDS * at_70_kev_sd
    return gas
