"""What the networks read, in training and in use."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..physics.materials import IODINE_HU_AT_70_KEV

LEAKY_SLOPE = 0.1
NEIGHBOURS = (-2, -1, 1, 2)
"""The slices beside its own that context-net reads."""
BONE_OFFSETS_MM = (-12.0, -6.0, 0.0, 6.0, 12.0)
"""Where the slices that bone-net reads lie."""

_LEAST_IODINE_SD_MG_ML = 0.03
_LEAST_QUIET_SD_HU = 1.5
QUIET_WEIGHTS = (6.0, 60.0)
"""The range of `quiet_weight`, in HU per mg/mL."""

# The scales and limits of the inputs. Weights were trained with them, so none can change.
_PIXEL_RANGE_MM, _TYPICAL_PIXEL_MM = (0.3, 3), 0.75
_BONE_UNIT_MG_ML, _BONE_UNIT_HU = 3, 80
_HA_WATER_RANGE_HU, _TYPICAL_HA_WATER_HU, _HA_WATER_GAIN = (0.34, 0.58), 0.5, 8
"""For the water equivalent of 1 mg/mL of HA."""


def quiet_weight(covariance: Floats) -> float:
    """The HU per mg/mL of iodine equivalent to add to the water equivalent, for the image with the least noise."""
    least = _LEAST_IODINE_SD_MG_ML**2
    return float(np.clip((least * IODINE_HU_AT_70_KEV - covariance[0, 1]) / (least + covariance[0, 0]), *QUIET_WEIGHTS))


def scan_constants(covariance: Floats, pixel_mm: float) -> Floats:
    """The SD of the iodine equivalent, that of the quietest image, that image's `quiet_weight`, and the pixel size."""
    weights = np.array([quiet_weight(covariance), 1])
    iodine_sd = np.hypot(np.sqrt(covariance[0, 0]), _LEAST_IODINE_SD_MG_ML)
    quiet_sd = np.hypot(np.sqrt(weights @ covariance @ weights), _LEAST_QUIET_SD_HU)
    return np.array([iodine_sd, quiet_sd, weights[0], np.clip(pixel_mm, *_PIXEL_RANGE_MM)], np.float32)


def context_channels(pair: Floats, beside: Sequence[Floats]) -> Floats:
    """For each block of 2 × 2 pixels and each channel: its four values, and then the `NEIGHBOURS`' block means."""
    _, rows, columns = beside[0].shape
    channels = np.empty((2, 8, rows, columns), np.float32)
    for place, (row, column) in enumerate(np.ndindex(2, 2)):
        channels[:, place] = pair[:, row::2, column::2]
    np.stack(beside, axis=1, out=channels[:, 4:])
    return channels.reshape(-1, rows, columns)


def bone_features(channels: Any) -> Any:
    """Iodine and a 70 keV image, compressed, from an array or a tensor of slices whose channels are the pairs."""
    iodine, water = channels[..., ::2, :, :], channels[..., 1::2, :, :]
    features = channels * (1 / _BONE_UNIT_MG_ML)
    features[..., 1::2, :, :] = (water + IODINE_HU_AT_70_KEV * iodine) * (1 / _BONE_UNIT_HU)
    return features * (abs(features) + 1) ** -0.5


def density_channels(pair: Floats, before: Floats, after: Floats, *, pixel_mm: float, ha_water_hu: float) -> Floats:
    """A slice's equivalents, the steps to its two neighbours, the pixel size, and where HA lies on the scanner.

    A slice without a neighbour stands in for that neighbour itself.
    """
    channels = np.empty((8, *pair.shape[1:]), np.float32)
    channels[:2] = pair
    np.subtract(before, pair, out=channels[2:4])
    np.subtract(after, pair, out=channels[4:6])
    channels[6] = np.log(np.clip(pixel_mm, *_PIXEL_RANGE_MM) / _TYPICAL_PIXEL_MM)
    channels[7] = (np.clip(ha_water_hu, *_HA_WATER_RANGE_HU) - _TYPICAL_HA_WATER_HU) * _HA_WATER_GAIN
    return channels
