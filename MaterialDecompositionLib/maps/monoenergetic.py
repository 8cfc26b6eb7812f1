"""Monoenergetic and virtual non-contrast images: contrast from the measured channels, fine detail from the CT."""

from dataclasses import replace

from ..core.arrays import Floats
from ..core.quantities import MONOENERGETIC, Quantity
from ..methods.noise import noise_covariance
from ..networks.inputs import quiet_weight
from ..physics.calibration import Calibration, slope
from ..physics.energy import Monoenergetic
from .measured import MeasuredSlice

VNC_KEV = 70.0
"""The energy whose CT numbers are closest to those of a true non-contrast scan at 120 kV."""
_DETAIL_KEPT = 0.75
"""Of what the method took out of the pair's quietest blend. All of it would add to the noise that the method left."""


def named_for(kev: float) -> Quantity:
    """The image at this energy, which must lie between 40 and 200 keV."""
    Monoenergetic(kev)
    return replace(MONOENERGETIC, key=f"mono_{kev:g}kev", label=f"Monoenergetic {kev:g} keV", kev=kev)


def monoenergetic(measured: MeasuredSlice, *, kev: float) -> Floats:
    """In HU, from 40 to 200 keV."""
    return ct_number(measured.channels, measured.reading.iodine, measured.calibration, kev) + _detail(measured)


def virtual_non_contrast(measured: MeasuredSlice) -> Floats:
    """In HU: the 70 keV image less the iodine's share."""
    return monoenergetic(measured, kev=VNC_KEV) - slope("iodine", Monoenergetic(VNC_KEV)) * measured.reading.iodine


def ct_number(channels: Floats, iodine: Floats, calibration: Calibration, kev: float) -> Floats:
    """In HU. What the channels show beyond water and iodine follows HA's spectral curve, which fat's mirrors."""
    energy = Monoenergetic(kev)
    ha_iodine, ha_water = calibration.ha_equivalent
    rest_slope = (slope("ha", energy) - ha_water) / ha_iodine
    return channels[1] + rest_slope * channels[0] + (slope("iodine", energy) - rest_slope) * iodine


def _detail(measured: MeasuredSlice) -> Floats:
    """The CT's own texture. In the quietest blend the two images' noise largely cancels."""
    iodine, water = measured.scanned - measured.channels
    return _DETAIL_KEPT * (water + quiet_weight(noise_covariance(measured.scanned)) * iodine)
