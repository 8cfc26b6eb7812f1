"""One standard deviation of iodine: the truth lies within twice this."""

import numpy as np

from ..core.arrays import Floats
from ..core.filters import box_mean
from ..physics.calibration import Calibration
from .measured import MeasuredSlice

_BASELINE_SD_MG_ML = 0.2
"""Tissues differ from the tabulated ones, and a real scanner's water reads up to 0.4 mg/mL."""
_PHYSICS_SD, _PHANTOM_SD = 0.06, 0.03
"""The calibration's error, as a share of the reading. Under physics, a real scanner read 11 % low."""
_ONE_SLOPE_SD = 0.025
"""What physics may miss of the low slope alone. It counts for more the closer the two slopes are."""
_MINERAL_SD, _MINERAL_REACH_PX = 0.12, 9
"""Dense mineral blurs into the tissue beside it and brightens that, by up to this share of its local mean."""
_NOISE_FACTOR = 1.5
"""Real noise brings shading and streaks with it, which context-net cannot tell from anatomy."""


def iodine_uncertainty(measured: MeasuredSlice) -> Floats:
    """One SD in mg/mL, from the noise, the calibration, and half the way to any other reading that is possible."""
    reading = measured.reading
    apart = np.maximum(np.abs(reading.other_iodine - reading.iodine), reading.owed_to_fat)
    from_slope = _share_from(measured.calibration) * np.maximum(reading.iodine, reading.other_iodine)
    from_mineral = _MINERAL_SD * box_mean(reading.mineral, _MINERAL_REACH_PX) * (reading.iodine > reading.mineral)
    from_noise = _NOISE_FACTOR * measured.iodine_sd
    return np.sqrt(_BASELINE_SD_MG_ML**2 + from_noise**2 + from_slope**2 + from_mineral**2) + apart / 2


def _share_from(calibration: Calibration) -> float:
    if not calibration.is_from_physics:
        return _PHANTOM_SD
    return max(_PHYSICS_SD, _ONE_SLOPE_SD / (1 - 1 / calibration.iodine_ratio))
