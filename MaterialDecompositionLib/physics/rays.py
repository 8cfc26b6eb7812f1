"""What a tube's beam makes of the water, iodine and bone along a ray, after a scanner's correction for water."""

from functools import cache

import numpy as np

from ..core.arrays import Floats
from .energy import Energy
from .materials import G_CM2_PER_MG_ML_MM, KEV, PURE_WATER, mass_attenuation
from .spectra import detection, emitted

TYPICAL_FILTRATION_MM_AL = 9.0
"""A scanner's own. `spectra.FILTRATION_MM_AL` is more, because it also stands for what the body holds."""
_K_EDGE_KEV = 33.2
_BAND_WIDTH = 0.09
"""In the natural logarithm of energy."""
_FAINTEST_SHARE_OF_PEAK = 1e-4
"""Energies at which the spectrum is fainter are left out."""
_MATERIALS = ("water", "iodine", "ha")
_WATER_MM = np.linspace(-200, 2000, 111)


def apparent_water_mm(energy: Energy, integrals: Floats) -> Floats:
    """Return the length of water that each ray is taken for. The last axis holds mg/mL × mm of water, iodine and HA."""
    weights, attenuation, water_depths = _beam(energy)
    # Not by BLAS, whose idle threads spin on the cores that slices need.
    exponents = np.einsum("mb,m...->b...", -attenuation, np.ascontiguousarray(np.moveaxis(integrals, -1, 0)))
    transmitted = np.einsum("b,b...->...", weights, np.exp(exponents, out=exponents))
    return np.interp(-np.log(transmitted + 1e-30), water_depths, _WATER_MM)


@cache
def _beam(energy: Energy) -> tuple[Floats, Floats, Floats]:
    """The spectrum in a few bands, each material's attenuation in them, and the depths of `_WATER_MM`."""
    chance, signal = detection(energy)
    spectrum = emitted(energy, TYPICAL_FILTRATION_MM_AL) * chance * signal
    # Bands of one width in the logarithm of energy, with a border at iodine's K edge.
    counted = np.flatnonzero(spectrum > _FAINTEST_SHARE_OF_PEAK * spectrum.max())
    numbers = np.floor(np.log(KEV / _K_EDGE_KEV) / _BAND_WIDTH)[counted]
    bands = [counted[numbers == number] for number in np.unique(numbers)]
    weights = np.array([spectrum[band].sum() for band in bands])
    attenuation = G_CM2_PER_MG_ML_MM * np.array(
        [[np.average(mass_attenuation(name)[band], weights=spectrum[band]) for band in bands] for name in _MATERIALS]
    )
    weights /= weights.sum()
    water_depths = -np.log(np.exp(-np.outer(PURE_WATER * _WATER_MM, attenuation[0])) @ weights)
    return weights.astype(np.float32), attenuation.astype(np.float32), water_depths
