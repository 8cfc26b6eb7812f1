"""What a tube emits, what a detector records of it, and the CT numbers that follow."""

import math

import numpy as np

from ..core.arrays import Floats
from .energy import Energy, Monoenergetic, Tube
from .materials import KEV, PURE_WATER, mass_attenuation, optical_depth, table

FILTRATION_MM_AL = 13.0
"""Fitted to iodine slopes measured on a GE Revolution Apex. It is more than a scanner's real filtration,
because it also stands for the hardening by the iodine and bone in the beam."""

_TABLE_STEP_KV = 5

# A CdTe pixel records a photon at its energy, less a fluorescence photon that escaped, or, where
# the charge is shared with a neighbour, at any lower energy.
_RESOLUTION_SD_KEV = 5.0
_ESCAPE_KEV = 25.0
_ESCAPE_SHARE = 0.12
_CHARGE_SHARING_SHARE = 0.22

# The filters.
_ALUMINIUM_MG_ML, _TIN_MG_ML = 2699, 7310
_THIN_TIN_KV, _THIN_TIN_MM, _THICK_TIN_MM = 140, 0.4, 0.6
# The detectors: a scintillator of gadolinium oxysulphide, and a photon counter of cadmium telluride.
_GOS_MG_ML, _GOS_MM = 7340, 1.4
_CDTE_MG_ML, _CDTE_MM = 5850, 1.6


def emitted(energy: Energy, filtration_mm_al: float = FILTRATION_MM_AL) -> Floats:
    """Return the relative number of photons that reach the patient, at each of `KEV`."""
    if isinstance(energy, Monoenergetic):
        return np.maximum(1 - np.abs(KEV - energy.kev), 0)
    unfiltered = sum(
        max(1 - abs(float(kv) - energy.kv) / _TABLE_STEP_KV, 0) * fluence
        for kv, fluence in table("spectra").items()
        if kv != "kev"
    )
    # A split filter's gold absorbs at both ends of the spectrum. It moves iodine's slope by 2 %, which is less than
    # the filtration is known to, and so is left out.
    depth = optical_depth("aluminium", density_mg_ml=_ALUMINIUM_MG_ML, thickness_mm=filtration_mm_al)
    depth = depth + optical_depth("tin", density_mg_ml=_TIN_MG_ML, thickness_mm=_tin_mm(energy))
    return unfiltered * np.exp(-depth)


def detection(energy: Energy) -> tuple[Floats, Floats]:
    """Return the chance that a photon is recorded, and the signal it then adds, at each of `KEV`."""
    ones = np.ones_like(KEV)
    if isinstance(energy, Monoenergetic):
        return ones, ones
    if energy.bin_kev is None:
        return -np.expm1(-optical_depth("gos", density_mg_ml=_GOS_MG_ML, thickness_mm=_GOS_MM)), KEV
    absorbed = -np.expm1(-optical_depth("cdte", density_mg_ml=_CDTE_MG_ML, thickness_mm=_CDTE_MM))
    start, end = energy.bin_kev
    above_end = _recorded_above(end) if end < energy.kv else 0
    return absorbed * (_recorded_above(start) - above_end), ones


def hu_per_mg_ml(material: str, energy: Energy, diameter_mm: float) -> float:
    """Return what 1 mg/mL adds to the CT number in the middle of a water cylinder, displacing nothing.

    After water beam-hardening correction, that is the material's attenuation over water's, both averaged over the
    spectrum that leaves the cylinder.
    """
    chance, signal = detection(energy)
    water = optical_depth("water", density_mg_ml=PURE_WATER, thickness_mm=diameter_mm)
    weights = emitted(energy) * chance * signal * np.exp(-water)
    return float(weights @ mass_attenuation(material) / (weights @ mass_attenuation("water")))


def _tin_mm(tube: Tube) -> float:
    """Dual-source scanners pair 140 kV with 0.4 mm of tin, and every other voltage with 0.6 mm."""
    if not tube.tin:
        return 0.0
    return _THIN_TIN_MM if tube.kv == _THIN_TIN_KV else _THICK_TIN_MM


def _recorded_above(threshold_kev: float) -> Floats:
    def peak(centre_kev: Floats) -> Floats:
        scaled = (threshold_kev - centre_kev) / (_RESOLUTION_SD_KEV * math.sqrt(2))
        return np.array([math.erfc(value) / 2 for value in scaled])

    escape = np.where(KEV > _ESCAPE_KEV + 2, _ESCAPE_SHARE, 0)
    shared = _CHARGE_SHARING_SHARE * np.clip(1 - threshold_kev / KEV, 0, 1)
    return (1 - escape - _CHARGE_SHARING_SHARE) * peak(KEV) + escape * peak(KEV - _ESCAPE_KEV) + shared
