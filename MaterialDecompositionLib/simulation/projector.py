"""Parallel projections of a small image, as a sparse matrix."""

from functools import cache

import numpy as np
from scipy import sparse

from .phantom import pixel_centres


@cache
def projector(size: int, views: int) -> sparse.csr_array:
    """Return the matrix from a square's pixels to the rays of each view in turn, over half a circle.

    It interpolates linearly between the two nearest rays.
    """
    angles = np.linspace(0, np.pi, views, endpoint=False)
    channels, centres = size * 3 // 2, pixel_centres(size, 1)
    places = centres[:, None, None] * np.sin(angles) + centres[:, None] * np.cos(angles) + (channels - 1) / 2
    first, share = np.divmod(places + channels * np.arange(views), 1)
    weights = np.stack([1 - share, share], axis=-1, dtype=np.float32).ravel()
    rays = np.stack([first, first + 1], axis=-1).astype(np.int32).ravel()
    starts = np.arange(size**2 + 1, dtype=np.int32) * (2 * views)
    return sparse.csr_array((weights, rays, starts), (size**2, views * channels))
