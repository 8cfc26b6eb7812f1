"""Beam hardening in a painted scene: what a correction for water alone leaves of it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from ...core.arrays import Floats
from ...core.filters import block_mean
from ...simulation.phantom import Ellipse, pixel_centres
from ...simulation.projector import back_projected, projected
from ...simulation.scanner import ramp_filter

_VIEWS = 160
_ANGLES = np.linspace(0, np.pi, _VIEWS, endpoint=False)

# Iodine's attenuation varies with energy 230 times as much as that of its weight in water. On average a ray's iodine
# lies behind half of itself.
_WATER_MM_PER_MG_ML_MM = 0.23 / 2

_MEAN_SOLUTES_MG_ML = 1.5
"""About the most that a real slice holds. Painted scenes are more crowded, and must not harden the beam more for it."""


@dataclass(frozen=True)
class Hardening:
    """A solute shows less along a ray that crosses more than the calibration allows for."""

    path_mm: Floats
    """How much more water, or its like, the rays through each pixel cross on average."""
    streaks: Floats
    """What the difference between rays spreads around the solutes, in mg/mL × mm."""


def hardening(rng: Generator, solutes: Floats, body: Ellipse, pixel_mm: float) -> Hardening:
    """Return the hardening of a square image of iodine equivalent, in a body placed relative to the image's centre."""
    coarse, coarse_mm = block_mean(solutes, 2), 2 * pixel_mm
    integrals = projected(coarse[..., None], _VIEWS)[..., 0]
    channels = integrals.shape[1]
    # A calibration may be made for a body of another size, and with inserts that harden the beam themselves.
    allowed_mm = sum(body.radii_mm) * rng.uniform(0.85, 1.05) + rng.uniform(0, 80)
    path_mm = body.chords_mm(_ANGLES, pixel_centres(channels, coarse_mm)) - allowed_mm
    crowding = max(float(coarse.mean()) / _MEAN_SOLUTES_MG_ML, 1)
    path_mm = (path_mm + np.minimum(_WATER_MM_PER_MG_ML_MM * coarse_mm / crowding * integrals, 250)).astype(np.float32)
    filtered = fft.irfft(fft.rfft(integrals * path_mm, 2 * channels) * np.float32(ramp_filter(2 * channels)))[
        :, :channels
    ]
    sinograms = np.stack([path_mm, np.pi * filtered], axis=-1)
    mean_path_mm, whole = np.moveaxis(back_projected(sinograms, len(coarse)), -1, 0) / _VIEWS
    # The second projection blurs the solutes as much as it blurred the streaks.
    streaks = ndimage.gaussian_filter(whole, 0.5) - ndimage.gaussian_filter(coarse * mean_path_mm, 0.72)
    return Hardening(
        *(ndimage.zoom(one, 2, order=1, mode="nearest", grid_mode=True) for one in (mean_path_mm, streaks))
    )
