"""Parallel projections of a small square image, over half a circle."""

from functools import cache

import numpy as np
from scipy import sparse

from ..core.arrays import Floats
from .phantom import pixel_centres


def projected(images: Floats, views: int) -> Floats:
    """Return the sums along each ray as (view, ray, image), of images that are given as (row, column, image).

    The images' size and the number of views must be even. Each pixel is shared between its two nearest rays.
    """
    size, _, count = images.shape
    halves = np.stack([np.rot90(images, turns)[: size // 2] for turns in range(4)], axis=2)
    sums = (_matrices(size, views)[0] @ halves.reshape(-1, 4 * count)).reshape(views // 2, -1, 4, count)
    return np.concatenate([sums[:, :, turns] + sums[:, ::-1, turns + 2] for turns in range(2)])


def back_projected(sinograms: Floats, size: int) -> Floats:
    """Return each pixel's sum over the rays through it. This is the adjoint of `projected`."""
    views, _, count = sinograms.shape
    first, second = np.split(sinograms, 2)
    quarters = np.stack([first, second, first[:, ::-1], second[:, ::-1]], axis=2)
    halves = (_matrices(size, views)[1] @ quarters.reshape(-1, 4 * count)).reshape(size // 2, size, 4, count)
    images = np.zeros((size, size, count), halves.dtype)
    for turns in range(4):
        np.rot90(images, turns)[: size // 2] += halves[:, :, turns]
    return images


@cache
def _matrices(size: int, views: int) -> tuple[sparse.csc_array, sparse.csc_array]:
    """From the upper half of the pixels to the first half of the views, and back.

    The image's four quarter turns give the rest. SciPy takes hardly longer for four times the columns.
    """
    angles = np.linspace(0, np.pi / 2, views // 2, endpoint=False)
    ray_count, centres = size * 3 // 2, pixel_centres(size, 1)
    places = centres[: size // 2, None, None] * np.sin(angles) + centres[:, None] * np.cos(angles) + (ray_count - 1) / 2
    first, share = np.divmod(places + ray_count * np.arange(len(angles)), 1)
    weights = np.stack([1 - share, share], axis=-1, dtype=np.float32).ravel()
    rays = np.stack([first, first + 1], axis=-1).astype(np.int32).ravel()
    starts = np.arange(size**2 // 2 + 1, dtype=np.int32) * views
    forward = sparse.csc_array((weights, rays, starts), (len(angles) * ray_count, size**2 // 2))
    return forward, forward.T.tocsc()
