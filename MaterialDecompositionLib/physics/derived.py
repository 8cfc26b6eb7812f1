"""Monoenergetic and virtual non-contrast images.

Both start from the scanned pair, not from the maps, which cannot tell fat from thin water.
"""

import numpy as np

from ..core.arrays import Floats
from .calibration import Calibration, slope
from .energy import Monoenergetic

VNC_KEV = 70.0
"""The energy whose CT numbers are closest to those of a true non-contrast scan at 120 kV."""

_FAT_IODINE_PER_HU = 0.0247


def monoenergetic(equivalents: Floats, iodine: Floats, calibration: Calibration, kev: float) -> Floats:
    """In HU. What the pair shows beyond water and iodine follows HA's spectral curve, which fat's mirrors."""
    energy = Monoenergetic(kev)
    ha_iodine, ha_water = calibration.ha_equivalent
    rest_slope = (slope("ha", energy) - ha_water) / ha_iodine
    return equivalents[1] + rest_slope * equivalents[0] + (slope("iodine", energy) - rest_slope) * iodine


def virtual_non_contrast(equivalents: Floats, iodine: Floats, calibration: Calibration) -> Floats:
    """The 70 keV image less the iodine's share."""
    return monoenergetic(equivalents, iodine, calibration, VNC_KEV) - slope("iodine", Monoenergetic(VNC_KEV)) * iodine


def without_linear_bias(iodine: Floats, ha: Floats, calibration: Calibration) -> Floats:
    """A linear method's iodine, less its known error in fat and dense tissue, which it explains with HA.

    Left in, that error would move fat by -50 HU and muscle by +60 HU in the virtual non-contrast image.
    `ha` is a local mean, since a noisy value would bias the correction.
    """
    ha_iodine, ha_water = calibration.ha_equivalent
    per_hu = ha_iodine / ha_water
    water_equivalent = ha_water * ha
    knots_hu, errors = (-135, 0, 65, 100), (135 * (per_hu - _FAT_IODINE_PER_HU), 0, -65 * per_hu, 0)
    return np.asarray(iodine - np.interp(water_equivalent, knots_hu, errors), np.float32)
