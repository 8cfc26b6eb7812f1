"""CT images at any energy, and without iodine: contrast from the measured channels, fine detail from the scan."""

from dataclasses import replace

from ..core.arrays import Floats
from ..core.quantities import MONOENERGETIC, Quantity
from ..physics.calibration import ADULT_DIAMETER_MM, Calibration, slope
from ..physics.energy import Energy, Monoenergetic, Tube
from .measured import MeasuredSlice

VNC_KEV = 70.0
"""The energy whose CT numbers are closest to those of a true non-contrast scan at 120 kV."""
_CONVENTIONAL = Tube(120)
_DETAIL_KEPT = 0.75
"""Of what the method took out of the pair's quietest blend. All of it would add to the noise that the method left."""


def named_for(kev: float) -> Quantity:
    """The image at this energy, which must lie between 40 and 200 keV."""
    Monoenergetic(kev)
    return replace(MONOENERGETIC, key=f"mono_{kev:g}kev", label=f"Monoenergetic {kev:g} keV", kev=kev)


def monoenergetic(measured: MeasuredSlice, *, kev: float) -> Floats:
    """The CT image in HU at this energy, from 40 to 200 keV."""
    return _image(measured, Monoenergetic(kev))


def mixed(measured: MeasuredSlice) -> Floats:
    """The CT image in HU as a scan at 120 kV would show the patient."""
    return _image(measured, _CONVENTIONAL)


def virtual_non_contrast(measured: MeasuredSlice) -> Floats:
    """The 70 keV image in HU, less the iodine's share."""
    return monoenergetic(measured, kev=VNC_KEV) - slope("iodine", Monoenergetic(VNC_KEV)) * measured.reading.iodine


def ct_number(channels: Floats, iodine: Floats, calibration: Calibration, energy: Energy) -> Floats:
    """The CT number in HU. What lies beyond water and iodine follows HA's spectral curve, which fat's mirrors."""
    ha_iodine, ha_water = calibration.ha_equivalent
    diameter_mm = calibration.diameter_mm or ADULT_DIAMETER_MM
    rest_slope = (slope("ha", energy, diameter_mm) - ha_water) / ha_iodine
    return channels[1] + rest_slope * channels[0] + (slope("iodine", energy, diameter_mm) - rest_slope) * iodine


def fine_detail(measured: MeasuredSlice) -> Floats | float:
    """The CT's own texture in HU, to add to an image that is made from the measured channels."""
    return _DETAIL_KEPT * measured.detail


def _image(measured: MeasuredSlice, energy: Energy) -> Floats:
    return ct_number(measured.channels, measured.reading.iodine, measured.calibration, energy) + fine_detail(measured)
