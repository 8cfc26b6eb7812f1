"""Brings weights that earlier releases stored to today's architectures."""

import numpy as np

from ..core.arrays import Array
from .stored import Weights


def current_tensors(weights: Weights) -> dict[str, Array]:
    """The context-net of 0.1.0 has no guide. It gets one that evens nothing out, and is sure of its solute."""
    tensors = weights.tensors
    if weights.network != "context-net" or "guide.bias" in tensors:
        return tensors
    guide = {}
    for part in ("weight", "bias"):
        head = tensors[f"head.{part}"]
        odds = 1000 * (head[:4] - head[4:8]).mean(axis=0)
        guide[f"guide.{part}"] = np.stack([0 * odds, 0 * odds, odds])
    guide["guide.bias"][1] = 10
    return tensors | guide
