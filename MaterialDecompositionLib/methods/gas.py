"""Finds the voxels that hold gas, where the linear model would read up to 60 mg/mL of iodine."""

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.filters import block_mean, box_mean, dilate
from ..physics.materials import IODINE_HU_AT_70_KEV
from .noise import noise_sd
from .section import Section

# Between the lightest fat and tissue that is one fifth air.
_WATER_EQUIVALENT_HU = -135
_AT_70_KEV_HU = -170
_WINDOW_PX = 7

BLOCK_PX = 16
_EMPTY_HU = -950


def occupied(water_equivalent: Floats) -> Mask:
    """The whole blocks of `BLOCK_PX` that hold more than air, or lie next to more."""
    height, width = water_equivalent.shape
    padded = np.pad(water_equivalent, ((0, -height % BLOCK_PX), (0, -width % BLOCK_PX)), mode="edge")
    matter = dilate(block_mean(padded, 4) > _EMPTY_HU, 3)
    blocks = block_mean(matter.astype(np.float32), BLOCK_PX // 4) > 0
    return blocks.repeat(BLOCK_PX, axis=0).repeat(BLOCK_PX, axis=1)[:height, :width]


def holds_gas(section: Section) -> Mask:
    """A voxel decides for itself where it is clear of the noise; otherwise its surroundings do.

    Deciding on a voxel's own noisy value alone would bias the mean of either side.
    """
    iodine, water = section.equivalents
    at_70_kev = water + IODINE_HU_AT_70_KEV * iodine
    water_sd = noise_sd(section.noise, 0, 1)
    at_70_kev_sd = noise_sd(section.noise, IODINE_HU_AT_70_KEV, 1)

    gas = box_mean(water, _WINDOW_PX) < _WATER_EQUIVALENT_HU
    gas &= water < _WATER_EQUIVALENT_HU + 3.5 * water_sd
    gas &= (at_70_kev < 3 * at_70_kev_sd + 100) | (water < -2 * water_sd)
    gas |= water < _WATER_EQUIVALENT_HU - 3.5 * water_sd
    gas |= at_70_kev < _AT_70_KEV_HU - 3.5 * at_70_kev_sd
    return gas
