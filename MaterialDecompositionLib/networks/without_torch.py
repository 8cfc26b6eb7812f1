"""bone-net in NumPy, so that the bone mask is there for every method, on what Slicer bundles."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.arrays import Floats
from .inputs import LEAKY_SLOPE, bone_features
from .stored import Weights
from .table import ARCHITECTURES

_NORM_EPSILON = 1e-5
"""Torch's default, which the networks keep."""


class NumpyBoneNet:
    """Gives what `Network` gives for bone-net's weights. Features have their channels last."""

    def __init__(self, weights: Weights) -> None:
        self._tensors = weights.tensors
        self._multiple_px = ARCHITECTURES[weights.network].multiple_px

    def __call__(self, channels: Floats) -> Floats:
        """Give the log odds of bone for these channels of five slices, as the network does under torch."""
        _, height, width = channels.shape
        padding = ((0, 0), *((0, -length % self._multiple_px) for length in (height, width)))
        features = bone_features(np.pad(channels, padding, mode="symmetric")).transpose(1, 2, 0)
        skips: list[Floats] = []
        while f"shrink.{len(skips)}.conv.weight" in self._tensors:
            features = self._stage(f"down.{len(skips)}", self._unit(f"shrink.{len(skips)}", features, stride=2))
            skips.append(features)
        for scale in reversed(range(len(skips) - 1)):
            grown = self._pointwise(f"grow.{scale}", features).repeat(2, axis=0).repeat(2, axis=1)
            features = self._stage(f"up.{scale}", skips[scale] + grown)
        rows, columns, _ = features.shape
        blocks = self._pointwise("head", features).reshape(rows, columns, 2, 2)
        return blocks.swapaxes(1, 2).reshape(1, 2 * rows, 2 * columns)[:, :height, :width]

    def _stage(self, name: str, features: Floats) -> Floats:
        for number in range(sum(key.startswith(name) and key.endswith("conv.weight") for key in self._tensors)):
            features = features + self._unit(f"{name}.{number}", features, stride=1)
        return features

    def _unit(self, name: str, features: Floats, *, stride: int) -> Floats:
        kernel = self._tensors[f"{name}.conv.weight"]
        scale, shift, mean, variance = (
            self._tensors[f"{name}.norm.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        size = kernel.shape[-1]
        padded = np.pad(features, (((size - 1) // 2,) * 2,) * 2 + ((0, 0),))
        windows = sliding_window_view(padded, (size, size), axis=(0, 1))[::stride, ::stride]
        convolved = np.tensordot(windows, kernel, axes=((3, 4, 2), (2, 3, 1)))
        normalised = (convolved - mean) * (scale / np.sqrt(variance + _NORM_EPSILON)) + shift
        return np.maximum(normalised, LEAKY_SLOPE * normalised)

    def _pointwise(self, name: str, features: Floats) -> Floats:
        return features @ self._tensors[f"{name}.weight"][:, :, 0, 0].T + self._tensors[f"{name}.bias"]
