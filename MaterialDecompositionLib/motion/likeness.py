"""How well the edges around a point fit the other scan, at each shift from where a field takes them."""

import numpy as np
import scipy
import SimpleITK as sitk
from scipy import fft

from ..core.arrays import Floats, Mask
from ..core.grid import Grid
from .depths import Depth, Depths
from .field import Field
from .registration import edges_of_both

VOXEL_MM, _RADIUS_VOXELS = 2.0, 13
_SEARCH_VOXELS = np.array([11, 3, 3])
"""As (slice, row, column). Organs slide along the patient."""
ALONG_MM, ACROSS_MM = np.arange(-21.0, 22), np.arange(-4.0, 5)
SHIFTS_MM = np.stack(np.meshgrid(ALONG_MM, ACROSS_MM, ACROSS_MM, indexing="ij")[::-1], axis=-1)
"""By (slice, row, column, LPS axis)."""

_NEAR_SD_MM, _WIDE_SD_MM, _SAME_DEPTH_SD_MM = 8.0, 16.0, 3.0
_DEEP_FROM_SKIN_MM, _DEEP_FROM_BONE_MM = 45.0, 24.0
"""Whatever lies deeper than both counts as equally deep."""
_NEAR_WEIGHT, _WIDE_WEIGHT = 2.6, 6.5
"""Chosen by where the regions truly lay in the simulated development patients."""
_NOISE_POWER, _BEST_CORRELATION = 0.005, 0.97


def log_likeness(source: sitk.Image, target: sitk.Image, field: Field, depths: Depths, point: Floats) -> Floats:
    """The log-likelihood of each of `SHIFTS_MM` for a point of the source. It is level where no edge tells them apart.

    Two surroundings count: the nearest, and a wider one of only what lies as deep as the point, and so slides with it.
    """
    reach = (_RADIUS_VOXELS + _SEARCH_VOXELS)[::-1]
    grid = Grid.from_steps(tuple((2 * reach + 1).tolist()), point - reach * VOXEL_MM, np.eye(3) * VOXEL_MM)
    own, other, known = edges_of_both(grid.resample(source, outside=np.nan), target, field)
    middle = tuple(slice(margin, -margin) for margin in _SEARCH_VOXELS)
    points = grid.all_points()[middle]
    distances_mm = np.linalg.norm(points - point, axis=-1)
    near = _bell(distances_mm, _NEAR_SD_MM)
    wide = _bell(distances_mm, _WIDE_SD_MM) * _bell(_from_middle_mm(depths.at(points)), _SAME_DEPTH_SD_MM)
    correlations = (_correlations(own[middle], window * known[middle], other, known) for window in (near, wide))
    near_fit, wide_fit = (-np.log(1 - np.minimum(one, _BEST_CORRELATION)) for one in correlations)
    return _NEAR_WEIGHT * near_fit + _WIDE_WEIGHT * wide_fit


def _from_middle_mm(depths: Depth) -> Floats:
    """How much each depth in a cube differs from that of its middle."""
    capped = np.minimum(depths.skin_mm, _DEEP_FROM_SKIN_MM), np.minimum(depths.bone_mm, _DEEP_FROM_BONE_MM)
    return np.hypot(*(one - one[(_RADIUS_VOXELS,) * 3] for one in capped))


def _correlations(own: Floats, weights: Floats, other: Floats, known: Mask) -> Floats:
    """Of the weighted edges with the other's larger cube, at each of `SHIFTS_MM`."""

    def summed(searched: Floats, window: Floats) -> Floats:
        shape = [fft.next_fast_len(length, real=True) for length in searched.shape]
        sums = fft.irfftn(fft.rfftn(searched, shape) * fft.rfftn(window, shape).conj(), shape)
        return sums[*map(slice, 2 * _SEARCH_VOXELS + 1)]

    present = known.astype(np.float32)
    noise = _NOISE_POWER * (summed(present, weights) + 1)
    powers = (summed(present, weights * own**2) + noise) * (summed(other**2, weights) + noise)
    correlations = summed(other, weights * own) / np.sqrt(powers)
    for axis, (reach, shifts_mm) in enumerate(zip(_SEARCH_VOXELS, (ALONG_MM, ACROSS_MM, ACROSS_MM), strict=True)):
        lags_mm = np.arange(-reach, reach + 1) * VOXEL_MM
        correlations = scipy.interpolate.CubicSpline(lags_mm, correlations, axis)(shifts_mm)
    return correlations


def _bell(distances_mm: Floats, sd_mm: float) -> Floats:
    return np.exp(-0.5 * (distances_mm / sd_mm) ** 2)
