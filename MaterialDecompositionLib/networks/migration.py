"""Brings weights that earlier releases stored to today's architectures."""

import numpy as np

from ..core.arrays import Array
from .stored import Weights


def current_tensors(weights: Weights) -> dict[str, Array]:
    """The tensors that today's architecture takes. The context-net of 0.1.0 gets a guide that evens nothing out."""
    tensors = weights.tensors
    if weights.network != "density-net" or "guide.bias" in tensors:
        return tensors
    features = tensors["head.weight"].shape[1]
    return tensors | {
        "guide.weight": np.zeros((3, features, 1, 1), np.float32),
        "guide.bias": np.array([0, 10, 0], np.float32),
    }
