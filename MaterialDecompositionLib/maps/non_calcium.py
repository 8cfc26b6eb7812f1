"""Virtual non-calcium, which shows the marrow that a bone's mineral hides."""

import numpy as np

from ..core.arrays import Floats
from ..physics.energy import Monoenergetic
from .measured import MeasuredSlice
from .monoenergetic import VNC_KEV, ct_number, fine_detail


def virtual_non_calcium(measured: MeasuredSlice) -> Floats:
    """The 70 keV image in HU, less the mineral's share. In the skeleton, that leaves a mix of fat and oedema."""
    reading, (ha_iodine, ha_water) = measured.reading, measured.calibration.ha_equivalent
    ha = reading.ha
    if measured.skeleton.any():
        # Not held between fat and muscle, so that neither noise nor the densest oedema is cut off.
        ha = np.where(measured.skeleton & (ha > 0), reading.ha_in_marrow, ha)
    rest = measured.channels - np.multiply.outer(np.array([ha_iodine, ha_water], np.float32), ha)
    # A bone's fine detail is its trabeculae.
    return (
        ct_number(rest, reading.iodine, measured.calibration, Monoenergetic(VNC_KEV))
        + fine_detail(measured) * ~measured.skeleton
    )
