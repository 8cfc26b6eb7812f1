"""Turns painted components into what some scanner would show of them, in the equivalent basis."""

from functools import cache

import numpy as np
from numpy.random import Generator
from scipy import fft

from ...core.arrays import Floats
from ...physics.calibration import Calibration
from ...physics.energy import parse_energy
from ...physics.materials import AIR_HU
from ...physics.spectra import hu_per_mg_ml
from .tissues import COMPONENTS, HA, IODINE, log_uniform

ENERGY_PAIRS = (
    *(("70kV", "Sn150kV"), ("80kV", "Sn150kV"), ("90kV", "Sn150kV"), ("100kV", "Sn150kV")),
    *(("80kV", "Sn140kV"), ("100kV", "Sn140kV"), ("80kV", "140kV"), ("80kV", "135kV"), ("100kV", "140kV")),
    *(("140kV[25-65]", "140kV[65-140]"), ("140kV[20-75]", "140kV[75-140]"), ("120kV[20-60]", "120kV[60-120]")),
    *(("40keV", "70keV"), ("40keV", "140keV"), ("50keV", "100keV"), ("50keV", "150keV")),
    *(("60keV", "120keV"), ("70keV", "190keV")),
)


@cache
def responses() -> Floats:
    """Return (iodine equivalent, water equivalent + 1000) per mg/mL of each component, for many scanners and bodies."""
    matrices = []
    for pair in ENERGY_PAIRS:
        for diameter_mm in (180, 280, 340, 420):
            hu = [[hu_per_mg_ml(name, parse_energy(energy), diameter_mm) for name in COMPONENTS] for energy in pair]
            matrices.append(Calibration.for_energies(*pair, diameter_mm=diameter_mm).equivalent_basis @ hu)
    return np.array(matrices, np.float32)


@cache
def hardening_rates() -> Floats:
    """Return what a millimetre more of water does to the equivalents of 1 mg/mL of iodine, for each pair of tubes."""
    rates = []
    for pair in (pair for pair in ENERGY_PAIRS if "keV" not in pair[0]):
        hu = np.array([[hu_per_mg_ml("iodine", parse_energy(energy), mm) for mm in (250, 350)] for energy in pair])
        rates.append(Calibration.for_energies(*pair, diameter_mm=300).equivalent_basis @ (hu[:, 1] - hu[:, 0]) / 100)
    return np.array(rates, np.float32)


class Imaging:
    """Any scanner: each sample draws its own."""

    common_noise_hu = (4.0, 62.0)
    spectral_per_common = (0.035, 0.17)
    most_spectral_noise_mg_ml = 6.0

    def response(self, rng: Generator) -> Floats:
        """Return one of `responses`, at random."""
        return np.array(rng.choice(responses()))

    def signal(self, rng: Generator, components: Floats, response: Floats) -> Floats:
        """Return the noise-free pair, under a calibration that is as inexact as real ones are."""
        response = response.copy()
        # Slopes that are a few per cent off move the solutes towards or away from water.
        error = rng.normal(0, 0.015)
        for solute in (HA, IODINE):
            response[:, solute] += response[0, solute] * error * np.array([1, -rng.uniform(0, 30)])
        pair = np.tensordot(response, components, 1)
        pair[1] += AIR_HU
        shift = rng.normal(0, 0.07)
        pair[0] += shift
        pair[1] += rng.normal(0, 2) - 20 * shift
        return pair

    def noise(self, rng: Generator, shape: tuple[int, ...]) -> Floats:
        """Return noise of any size, texture and correlation, as (iodine equivalent, water equivalent).

        Any pair's noise is a part common to both images, and an independent spectral part that cancels near 70 keV.
        Vendors' monoenergetic images have a weak and blotchy spectral part.
        """
        if rng.random() < 0.03:
            return np.zeros((2, *shape), np.float32)
        common_hu = log_uniform(rng, *self.common_noise_hu)
        texture = _noise_amplitude(rng, shape[-2:], log_uniform(rng, 0.17, 0.9))
        if rng.random() < 0.78:
            ratio, spectral_texture = log_uniform(rng, *self.spectral_per_common), texture
        else:
            ratio = log_uniform(rng, 0.003, 0.04)
            spectral_texture = _noise_amplitude(rng, shape[-2:], log_uniform(rng, 0.04, 0.4))
        spectral = filtered_noise(rng, shape, spectral_texture) * min(common_hu * ratio, self.most_spectral_noise_mg_ml)
        common = filtered_noise(rng, shape, texture) * common_hu
        return np.stack([spectral, common - rng.uniform(13, 35) * spectral])


def smooth_field(rng: Generator, shape: tuple[int, ...], grain_px: float) -> Floats:
    """Return a random field of SD 1 whose features are about `grain_px` across."""
    return filtered_noise(rng, shape, np.exp(-((_frequencies(shape[-2:])[0] * 2 * grain_px) ** 2)))


def correlate_slices(fields: Floats, kept: float) -> Floats:
    """Make independent slices, along the third axis from the end, share `kept` with the next one inwards. In place."""
    middle = fields.shape[-3] // 2
    for step in range(1, middle + 1):
        for side in (-1, 1):
            outer, inner = fields[..., middle + side * step, :, :], fields[..., middle + side * (step - 1), :, :]
            outer[:] = kept * inner + (1 - kept**2) ** 0.5 * outer
    return fields


def filtered_noise(rng: Generator, shape: tuple[int, ...], amplitude: Floats) -> Floats:
    """Return Gaussian noise of SD 1 whose slices have this amplitude spectrum, laid out as by `rfft2`."""
    white = rng.standard_normal(shape, np.float32)
    power = (amplitude**2).sum() + (amplitude[:, 1:-1] ** 2).sum()
    gain = amplitude * np.float32(np.sqrt(shape[-2] * shape[-1] / power))
    return fft.irfft2(fft.rfft2(white) * gain, shape[-2:])


def _noise_amplitude(rng: Generator, shape: tuple[int, ...], cutoff: float) -> Floats:
    """Between white noise and back-projection's ramp, cut off by a kernel, and streaky in one direction."""
    radius, angle = _frequencies(shape)
    streaks = 1 + rng.uniform(0, 0.9) * rng.random() * np.cos(2 * (angle - rng.uniform(0, np.pi)))
    ramp = (radius + 0.01) ** rng.choice([0, 0.25, 0.5, 0.5])
    return np.asarray(ramp * np.exp(-((radius / cutoff) ** 2)) * streaks, np.float32)


@cache
def _frequencies(shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    rows, columns = fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])
    return np.hypot(rows, columns).astype(np.float32), np.arctan2(rows, columns).astype(np.float32)
