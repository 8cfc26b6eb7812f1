"""Measures a slice's noise without being told where it is uniform."""

import numpy as np

from ..core.arrays import Floats

_LAG_PX = 3
_SAMPLES = 4096
_FEWEST_SAMPLES = 32
GAS_HU = -400
"""What lies below this does not count towards a slice's noise."""
_TRIMMINGS = 6

# Rounding both images to whole HU gives about this much.
_FLOOR = np.diag([0.005, 0.25]) ** 2

# The innermost three quarters of a 2-D Gaussian have this share of its variance.
_KEPT_VARIANCE = 1 - np.log(4) / 3


def noise_covariance(equivalents: Floats, *, block_px: int = 1) -> Floats:
    """The 2 × 2 covariance of the noise in the means of square blocks, in the equivalent basis.

    Cross differences of four blocks cancel smooth anatomy and axis-parallel edges. Other edges
    are outliers, and are trimmed. Gas is left out, being quieter than tissue and often clipped.
    """
    step = max(round(np.sqrt(equivalents[0].size / _SAMPLES)), 1)
    lag = _LAG_PX + block_px - 1
    rows, columns = (max(size - lag - block_px + 1, 0) for size in equivalents.shape[1:])

    def block_means(top: int, left: int) -> Floats:
        offsets = [(top + y, left + x) for y in range(block_px) for x in range(block_px)]
        pixels = [equivalents[:, y : y + rows : step, x : x + columns : step] for y, x in offsets]
        return sum(pixels[1:], pixels[0]).reshape(2, -1) / block_px**2

    a, b, c, d = (block_means(top, left) for top in (0, lag) for left in (0, lag))
    samples = ((a - b - c + d) / 2).astype(np.float64)
    tissue = np.minimum(np.minimum(a[1], b[1]), np.minimum(c[1], d[1])) > GAS_HU
    if tissue.sum() >= _FEWEST_SAMPLES:
        samples = samples.compress(tissue, axis=1)
    if samples.shape[1] < _FEWEST_SAMPLES:
        return _FLOOR
    products = np.stack([samples[0] ** 2, samples[0] * samples[1], samples[0] * samples[1], samples[1] ** 2])
    covariance = products.mean(axis=1).reshape(2, 2) + _FLOOR
    for _ in range(_TRIMMINGS):
        # Only the order of the distances counts, so the adjugate serves for the inverse.
        (xx, xy), (_, yy) = covariance
        distance = np.einsum("p,ps->s", np.array([yy, -xy, -xy, xx]), products)
        kept = distance <= np.partition(distance, 3 * len(distance) // 4)[3 * len(distance) // 4]
        covariance = (
            np.einsum("ps,s->p", products, kept).reshape(2, 2) / (np.count_nonzero(kept) * _KEPT_VARIANCE) + _FLOOR
        )
    return covariance


def noise_sd(covariance: Floats, iodine_weight: float, water_weight: float) -> float:
    """The noise of a weighted sum of the two equivalents."""
    weights = np.array([iodine_weight, water_weight])
    return float(np.sqrt(weights @ covariance @ weights))
