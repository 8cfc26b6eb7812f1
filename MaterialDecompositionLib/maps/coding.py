"""A measurement is stored in small integers, far finer than its noise, which takes less than half the memory."""

import numpy as np

from ..core.arrays import Array, Floats
from ..core.quantities import NOISE, Quantity

_NOISE_CODES_PER_ROOT_MG_ML = 80


def encode(values: Floats, quantity: Quantity) -> Array:
    """The values in whole steps. The noise goes by its root, to be fine where it is small and to reach 10 mg/mL."""
    steps = np.sqrt(values) * _NOISE_CODES_PER_ROOT_MG_ML if quantity is NOISE else values * (1 / quantity.step)
    limits = np.iinfo(np.dtype(quantity.dtype).name)
    return np.rint(steps.clip(limits.min, limits.max, out=steps), out=steps).astype(quantity.dtype)


def decode(codes: Array, quantity: Quantity, out: Floats | None = None) -> Floats:
    """The float32 values that `encode` stored, in `out` if it is given."""
    if quantity is NOISE:
        return np.square(codes * np.float32(1 / _NOISE_CODES_PER_ROOT_MG_ML), out=out)
    return np.multiply(codes, np.float32(quantity.step), out=out)
