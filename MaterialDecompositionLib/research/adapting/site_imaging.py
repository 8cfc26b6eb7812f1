"""One site's scanner as the source of training samples: its measured response and its real noise."""

import math

import numpy as np
from numpy.random import Generator

from ...core.arrays import Floats
from ...core.errors import DecompositionError
from ...core.filters import block_mean
from ...phantom.inserts import Insert
from ...physics.calibration import Calibration
from ...physics.materials import PURE_HA, PURE_IODINE, PURE_WATER, near_70_kev
from ..training import imaging
from ..training.tissues import HA, IODINE
from .bend import Bend

_NOISE_PATCH_PX = 16
_GENERATED_NOISE_SHARE = 0.3
_WATER_TOLERANCE_HU = 60
"""A patch whose mean at 70 keV lies this near to 0 is taken for the phantom's water."""
_FEWEST_WATER_PATCHES = 8
_MOST_UNEVENNESS = 1.5
"""Times the median patch's. One that is more uneven holds an edge, and not noise alone."""


class SiteImaging(imaging.Imaging):
    """Numerical inserts get their CT numbers from a fit to the real ones, as in Gong et al., section 2.2.2.

    Unlike theirs, the fit may bend, with the square of the CT number: a straight one is the calibration itself.
    """

    def __init__(self, calibration: Calibration, inserts: list[Insert], slices: list[Floats]) -> None:
        self._calibration = calibration
        self._noise_patches = _noise_patches(slices)
        self._to_hu = np.linalg.inv(calibration.equivalent_basis)
        self._bend = Bend(calibration, inserts)

    def response(self, rng: Generator) -> Floats:
        """Return a response in which tissues are as on any scanner, and the two solutes as on this one."""
        response = super().response(rng)
        displaced = np.array([[0, 0], [PURE_WATER / PURE_HA, PURE_WATER / PURE_IODINE]])
        response[:, [HA, IODINE]] = self._calibration.equivalent_basis @ self._bend.slopes + displaced
        return response

    def signal(self, rng: Generator, components: Floats, response: Floats) -> Floats:
        """Return the noise-free pair, bent as this scanner bends its CT numbers."""
        straight = np.tensordot(self._to_hu, super().signal(rng, components, response), 1)
        hu = [self._bend.applied(energy, values) for energy, values in enumerate(straight)]
        return np.tensordot(self._calibration.equivalent_basis, hu, 1).astype(np.float32)

    def noise(self, rng: Generator, shape: tuple[int, ...]) -> Floats:
        """Return a mosaic of real noise patches; at times generated noise, so that other protocols stay in reach."""
        if rng.random() < _GENERATED_NOISE_SHARE:
            return super().noise(rng, shape)
        *slices, height, width = shape
        rows, columns = math.ceil(height / _NOISE_PATCH_PX), math.ceil(width / _NOISE_PATCH_PX)
        chosen = rng.choice(self._noise_patches, (int(np.prod(slices)), rows, columns))
        chosen *= rng.choice(np.array([-1, 1], np.float32), (*chosen.shape[:3], 1, 1, 1))
        mosaic = chosen.transpose(3, 0, 1, 4, 2, 5).reshape(2, *slices, rows * _NOISE_PATCH_PX, -1)
        return mosaic[..., :height, :width] * rng.uniform(0.6, 1.6)


def _noise_patches(slices: list[Floats]) -> Floats:
    """Squares of the phantom's uniform background, less their own mean."""
    size = _NOISE_PATCH_PX
    stack = np.stack(slices)
    rows, columns = (length // size for length in stack.shape[2:])
    tiles = stack[..., : rows * size, : columns * size].reshape(len(stack), 2, rows, size, columns, size)
    tiles = tiles.transpose(0, 2, 4, 1, 3, 5).reshape(-1, 2, size, size)
    brightness = near_70_kev(tiles.swapaxes(0, 1))
    watery = np.abs(brightness.mean(axis=(1, 2))) < _WATER_TOLERANCE_HU
    if watery.sum() < _FEWEST_WATER_PATCHES:
        raise DecompositionError("The scan shows too little uniform water to take its noise from.")
    unevenness = block_mean(brightness[watery], 4).std(axis=(1, 2))
    uniform = tiles[watery][unevenness <= _MOST_UNEVENNESS * np.median(unevenness)]
    return np.asarray(uniform - uniform.mean(axis=(2, 3), keepdims=True), np.float32)
