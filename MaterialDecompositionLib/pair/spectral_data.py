"""Finds voxels that hold CT numbers but no spectral data, which would read as no iodine."""

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Floats, Mask, Pair
from ..core.filters import dilate, erode
from ..core.grid import probe_indices

_TISSUE_HU = -900
_AIR_HU = -500
_PATCH_PX = 5
"""Two images with noise of their own never agree by chance over a patch this wide."""
_FEWEST_COPIED_PEAKS = 8
_FEWEST_CLIPPED_PX = 6
_LOWEST_CEILING_HU = 50
_ROUNDING_HU = 0.01


def copied(low: Floats, high: Floats) -> Mask | None:
    """Where one slice is a copy of the other, noise and all, as beyond the second tube's field of view."""
    same = low == high
    patches = erode(same & (low > _TISSUE_HU), _PATCH_PX)
    if not patches.any():
        return None
    # Water without noise is the same at both energies too, but has no peaks.
    peaks = np.zeros_like(same)
    peaks[:, 1:-1] = patches[:, 1:-1] & (low[:, 1:-1] > low[:, :-2]) & (low[:, 1:-1] > low[:, 2:])
    if np.count_nonzero(peaks) < _FEWEST_COPIED_PEAKS:
        return None
    labels, count = ndimage.label(erode(same, 3))
    # Monoenergetic images may share all their noise, and then patches of water are the same in both. A rim is told
    # from those by reaching the air, or the edge of the image.
    outside = dilate(low < _AIR_HU, _PATCH_PX)
    outside[:_PATCH_PX] = outside[-_PATCH_PX:] = outside[:, :_PATCH_PX] = outside[:, -_PATCH_PX:] = True
    has_peaks, reaches_outside = (np.bincount(labels[where], minlength=count + 1) > 0 for where in (peaks, outside))
    is_copy = has_peaks & reaches_outside
    return dilate(is_copy[labels], 3) if is_copy.any() else None


def clipping_limits(low: Array, high: Array) -> tuple[Pair, Pair]:
    """For each volume, the CT numbers at and beyond which it was clipped to a window; infinite where it was not."""
    tops = [volume.max(axis=(1, 2)) for volume in (low, high)]
    limits = []
    for volume, top in zip((low, high), tops, strict=True):
        floor, ceiling = -np.inf, np.inf
        highest = top.max()
        peaking = np.flatnonzero(top == highest)
        slices = volume[peaking[probe_indices(len(peaking))]]
        # Without noise, the densest rod is a plateau too, but at another level in the other image.
        is_flat = highest > _LOWEST_CEILING_HU and _has_plateau(slices, highest)
        if is_flat and (_is_noisy(slices) or tops[0].max() == tops[1].max()):
            ceiling = float(highest) - _ROUNDING_HU
        if (lowest := slices.min()) > _TISSUE_HU and _has_plateau(slices, lowest) and _is_noisy(slices):
            floor = float(lowest) + _ROUNDING_HU
        limits.append((floor, ceiling))
    return limits[0], limits[1]


def _has_plateau(slices: Array, level: float) -> bool:
    return bool(np.count_nonzero(slices == level, axis=(1, 2)).max() >= _FEWEST_CLIPPED_PX)


def _is_noisy(slices: Array) -> bool:
    """Whether values between the extremes go up and down from one pixel to the next."""
    rows = slices[:, ::4]
    middle = rows[..., 1:-1]
    inside = (middle > max(rows.min(), _TISSUE_HU)) & (middle < rows.max())
    turning = (middle > rows[..., :-2]) & (middle > rows[..., 2:])
    return bool(np.count_nonzero(turning & inside) > 0.1 * np.count_nonzero(inside))
