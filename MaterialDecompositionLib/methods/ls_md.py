"""LS-MD: the linear model with volume conservation (Gong et al., section 2.4)."""

from ..core.arrays import Floats
from ..physics.materials import PURE_HA, PURE_IODINE, PURE_WATER
from .gas import holds_gas
from .slices import Densities, ScannedSlice


def solve(scanned: ScannedSlice) -> Densities:
    """The three densities of the slice as it was scanned, with all its noise."""
    return linear_densities(scanned.equivalents, scanned)


def linear_densities(equivalents: Floats, scanned: ScannedSlice) -> Densities:
    """The densities that give two CT numbers and fill the voxel: iodine, water and HA, or in gas, no HA but air."""
    iodine_equivalent, water_equivalent = equivalents
    ha_iodine, ha_water = scanned.ha_equivalent
    # What HA does not explain is air, and each HU of that displaces 1 mg/mL of water.
    soft_tissue = water_equivalent * holds_gas(scanned)
    ha = water_equivalent - soft_tissue
    ha *= 1 / ha_water
    iodine = iodine_equivalent - ha_iodine * ha
    soft_tissue += PURE_WATER
    soft_tissue -= ha * (PURE_WATER / PURE_HA)
    soft_tissue -= iodine * (PURE_WATER / PURE_IODINE)
    return Densities(ha, iodine, soft_tissue)
