"""Holds a network's densities to what is possible, and checks them against the scan that they came from."""

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.filters import at_least, box_mean, dilate
from ..physics.materials import IODINE_HU_AT_70_KEV, PURE_HA, PURE_IODINE, PURE_WATER, solute_volume
from ..physics.tissues import DENSEST_MG_ML
from .noise import noise_sd
from .slices import Densities, ScannedSlice

_MOST_IODINE_MG_ML = 40.0
"""The networks were not trained beyond it, where a voxel holds undiluted contrast agent, barium or metal."""
_WINDOW_PX = 5
_FAT_MG_ML = -1.9
"""Pure fat has this iodine equivalent, and blood a little above zero."""

# A local mean may miss the scan's by a fixed amount, some of the noise, and a share of its solutes, all together.
_ALLOWED_MG_ML, _ALLOWED_HU = 0.9, 30
_ALLOWED_PIXEL_SDS = 1.6
"""Four SDs of a window's mean, which keeps up to about 0.4 of a pixel's noise, since neighbours share theirs."""
_ALLOWED_SHARE = 0.12


def checked(outputs: Floats, scanned: ScannedSlice) -> Densities:
    """A network's three outputs as densities that are possible, doubtful where they do not give the scan back."""
    ha, iodine, soft_tissue = outputs
    ha, iodine = ha.clip(0, PURE_HA), iodine.clip(0, PURE_IODINE)
    free = at_least(1 - solute_volume(ha, iodine), 0)
    soft_tissue = np.minimum(at_least(soft_tissue, 0), free * DENSEST_MG_ML)
    return Densities(ha, iodine, soft_tissue, _disagrees(ha, iodine, soft_tissue - free * PURE_WATER, scanned))


def _disagrees(ha: Floats, iodine: Floats, excess_density: Floats, scanned: ScannedSlice) -> Mask:
    """Predict the pair from the maps, and compare local means with the scan's, allowing for noise and for fat."""
    ha_iodine, ha_water = scanned.ha_equivalent
    solutes = iodine + ha_iodine * ha
    spectral = scanned.equivalents[0] - solutes
    # At 70 keV the noise is least. Each mg/mL of tissue above water's density adds about 1 HU.
    brightness = scanned.equivalents[1] - ha_water * ha - excess_density + IODINE_HU_AT_70_KEV * spectral
    spectral, brightness, solutes = (box_mean(image, _WINDOW_PX) for image in (spectral, brightness, solutes))

    spectral_sd, brightness_sd = noise_sd(scanned.noise, 1, 0), noise_sd(scanned.noise, IODINE_HU_AT_70_KEV, 1)
    spectral_limit = _ALLOWED_MG_ML + _ALLOWED_PIXEL_SDS * spectral_sd + _ALLOWED_SHARE * solutes
    brightness_limit = _ALLOWED_HU + _ALLOWED_PIXEL_SDS * brightness_sd + _ALLOWED_SHARE * IODINE_HU_AT_70_KEV * solutes
    doubtful = np.abs(spectral - _FAT_MG_ML / 2) > spectral_limit - _FAT_MG_ML / 2
    fat_hu = _FAT_MG_ML * IODINE_HU_AT_70_KEV
    doubtful |= np.abs(brightness - fat_hu / 2) > brightness_limit - fat_hu / 2
    return dilate(doubtful | (iodine > _MOST_IODINE_MG_ML), 3)
