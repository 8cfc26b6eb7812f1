"""A parallel-beam CT scanner: polychromatic projection, photon noise, water correction and back-projection."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import fft

from ..core.arrays import Floats
from ..physics.energy import Energy, Tube, parse_energy
from ..physics.materials import G_CM2_PER_MG_ML_MM, KEV, PURE_WATER, mass_attenuation, optical_depth
from ..physics.spectra import detection, emitted
from .phantom import Scannable, pixel_centres

HIGH_DOSE_MGY, ROUTINE_DOSE_MGY, LOW_DOSE_MGY = 23.0, 13.0, 7.0

SCANNERS = {
    "photon-counting": ("140kV[25-65]", "140kV[65-140]"),
    "dual-source": ("90kV", "Sn150kV"),
    "kV-switching": ("80kV", "140kV"),
}

SLICE_MM = 3.0

# The one free constant: absorbed keV per mGy and per mm of detector, summed over all views. It is set so
# that LS-MD's iodine noise in the paper's phantom is the paper's 4 mg/mL at 13 mGy.
_KEV_PER_MGY_MM = 3.8e10
_DOSE_BODY_MM = 250
"""The dose is the energy that this much water absorbs."""
_MOST_DIMMING_BY_NOISE = 20
"""Noise lowers a ray's signal by at most this factor, which keeps its logarithm finite."""
_UPSAMPLING = 8


@dataclass(frozen=True)
class Scanner:
    """A simulated scanner that makes two square images of `size` pixels, one at each of its energies."""

    energies: tuple[str, str]
    size: int = 512
    views: int = 720
    kernel_blur_px: float = 0.45
    filtration_mm_al: float = 9.0

    def scan(
        self, phantom: Scannable, field_of_view_mm: float, *, doses_mgy: list[float | None], seed: int = 0
    ) -> tuple[Floats, Floats]:
        """Return the low and high images in HU, with one slice for each dose; `None` gives a slice without noise."""
        rng = np.random.default_rng(seed)
        pixel_mm = field_of_view_mm / self.size
        angles = np.linspace(0, np.pi, self.views, endpoint=False)
        channels = 2 * int(max(phantom.radius_mm, field_of_view_mm / np.sqrt(2)) / pixel_mm + 8)
        # Each channel averages two rays across its width.
        integrals = phantom.project(angles, pixel_centres(2 * channels, pixel_mm / 2))
        sinograms = []
        for energy in map(parse_energy, self.energies):
            beam = _Beam(energy, self.filtration_mm_al)
            signal, variance = (moment.reshape(self.views, -1, 2).mean(axis=2) for moment in beam.through(integrals))
            for dose in doses_mgy:
                measured = signal
                if dose is not None:
                    photons = beam.photons_per_kev * _KEV_PER_MGY_MM * dose * pixel_mm / self.views
                    measured = signal + np.sqrt(variance / photons) * rng.standard_normal(signal.shape)
                sinograms.append(beam.water_path_mm(np.maximum(measured, signal / _MOST_DIMMING_BY_NOISE)))
        images = 1000 * (self._back_project(np.stack(sinograms, axis=-1) / pixel_mm, angles) - 1)
        return images[: len(doses_mgy)], images[len(doses_mgy) :]

    def _back_project(self, sinograms: Floats, angles: Floats) -> Floats:
        """Filtered back-projection of (view, channel, image)."""
        channels = sinograms.shape[1]
        length = 2 * fft.next_fast_len(channels)
        frequency = fft.rfftfreq(length)
        kernel = ramp_filter(length) * np.exp(-2 * (np.pi * self.kernel_blur_px * frequency) ** 2)
        kernel *= np.sinc(frequency) * _UPSAMPLING * np.pi / len(angles)
        centres = (pixel_centres(self.size, 1) * _UPSAMPLING).astype(np.float32)
        middle = (channels - 1) / 2 * _UPSAMPLING + 0.5
        images = np.zeros((self.size, self.size, sinograms.shape[2]), np.float32)
        for view, angle in zip(sinograms, angles.tolist(), strict=True):
            filtered = fft.irfft(fft.rfft(view, length, axis=0) * kernel[:, None], length * _UPSAMPLING, axis=0)
            nearest = np.add.outer(centres * np.float32(np.sin(angle)) + middle, centres * np.float32(np.cos(angle)))
            images += filtered.astype(np.float32).take(nearest.astype(np.intp), axis=0)
        return np.ascontiguousarray(np.moveaxis(images, -1, 0))


def ramp_filter(length: int) -> Floats:
    """Return the spectrum of Kak and Slaney's discrete ramp."""
    lags = np.minimum(np.arange(length), length - np.arange(length))
    kernel, is_odd = np.zeros(length), lags % 2 == 1
    kernel[0] = 0.25
    kernel[is_odd] = -1 / (np.pi * lags[is_odd]) ** 2
    return fft.rfft(kernel).real


def as_image(slices_hu: Floats, field_of_view_mm: float, *, description: str = "") -> sitk.Image:
    """Return a centred volume, with a series description if one is given."""
    image = sitk.GetImageFromArray(slices_hu)
    image.SetSpacing((field_of_view_mm / image.GetWidth(),) * 2 + (SLICE_MM,))
    image.SetOrigin([-(size - 1) / 2 * step for size, step in zip(image.GetSize(), image.GetSpacing(), strict=True)])
    if description:
        image.SetMetaData("0008|103e", description)
    return image


class _Beam:
    """One image's spectrum. Signals are per emitted photon."""

    def __init__(self, energy: Energy, filtration_mm_al: float) -> None:
        photons = emitted(energy, filtration_mm_al)
        photons /= photons.sum()
        chance, signal = detection(energy)
        self._used = photons * chance > 1e-6 * (photons * chance).max()
        self._moments = np.stack([photons * chance * signal, photons * chance * signal**2], axis=1)[self._used]
        absorbed = -np.expm1(-optical_depth("water", density_mg_ml=PURE_WATER, thickness_mm=_DOSE_BODY_MM))
        # Bins share one exposure; otherwise each image has half of the dose.
        share = 1.0 if isinstance(energy, Tube) and energy.bin_kev else 0.5
        self.photons_per_kev = share / float(photons @ (KEV * absorbed))
        self._water_mm = np.linspace(-100, 1500, 1601)
        self._water_depth = -np.log(self.through({"water": PURE_WATER * self._water_mm[None]})[0][0])

    def through(self, integrals: dict[str, Floats]) -> tuple[Floats, Floats]:
        """The detector signal's mean and variance. Counts are high enough for the noise to be Gaussian."""
        attenuation = np.stack(
            [-G_CM2_PER_MG_ML_MM * mass_attenuation(name)[self._used] for name in integrals], dtype=np.float32
        )
        rays = np.stack(list(integrals.values()), axis=-1, dtype=np.float32)
        weights = self._moments.astype(np.float32)
        moments = np.stack([np.exp(view @ attenuation) @ weights for view in rays])
        return moments[..., 0], moments[..., 1]

    def water_path_mm(self, signal: Floats) -> Floats:
        """The water beam-hardening correction: the length of water that gives each signal."""
        return np.interp(-np.log(signal), self._water_depth, self._water_mm)
