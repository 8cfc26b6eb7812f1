"""Between NumPy and torch, by DLPack. Beside NumPy 2, torch 2.2's own `from_numpy` and `numpy()` fail."""

import numpy as np
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from ..core.arrays import Array


def as_tensor(array: Array) -> Tensor:
    """A tensor that shares the array's memory, or a copy's if the array is read-only or not contiguous."""
    return from_dlpack(np.require(array, requirements=["C_CONTIGUOUS", "WRITEABLE"]))


def as_array(tensor: Tensor) -> Array:
    """An array that may share the tensor's memory, and may be read-only."""
    return np.from_dlpack(tensor.detach().cpu())
