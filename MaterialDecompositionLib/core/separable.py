"""Filters that weigh a slice's rows and then its columns, as sparse matrices, which is quicker than SciPy or Pillow."""

from functools import lru_cache

import numpy as np
from scipy import ndimage, sparse

from .arrays import Array, Floats

_MATRICES_KEPT = 32


def resized(image: Array, shape: tuple[int, ...]) -> Array:
    """The same field of view in another number of pixels: float32 bilinearly and without aliasing, uint8 as it is."""
    if image.dtype == np.uint8:
        rows, columns = map(_nearest, image.shape, shape)
        return image.take(columns, axis=1).take(rows, axis=0)
    return _weighed(image, *map(_interpolation, image.shape, shape))


def smoothed(image: Floats, sd_px: float, truncate_sds: float) -> Floats:
    """What `ndimage.gaussian_filter` gives for a float32 slice."""
    return _weighed(image, *(_gaussian(length, sd_px, truncate_sds) for length in image.shape))


def _weighed(image: Floats, of_rows: sparse.csr_array, of_columns: sparse.csr_array) -> Floats:
    # Turning the image over costs least while it is small.
    if of_rows.shape[0] < len(image):
        return np.ascontiguousarray((of_columns @ (of_rows @ image).T).T)
    return of_rows @ (of_columns @ image.T).T


def _nearest(length: int, new_length: int) -> Array:
    return (2 * np.arange(new_length) + 1) * length // (2 * new_length)


@lru_cache(_MATRICES_KEPT)
def _interpolation(length: int, new_length: int) -> sparse.csr_array:
    """Triangular weights, which reach one pixel of the coarser image to either side."""
    step = length / new_length
    places = (np.arange(new_length) + 0.5) * step - 0.5
    weights = (1 - np.abs(places[:, None] - np.arange(length)) / max(step, 1)).clip(min=0)
    return sparse.csr_array(weights / weights.sum(axis=1, keepdims=True), dtype=np.float32)


@lru_cache(_MATRICES_KEPT)
def _gaussian(length: int, sd_px: float, truncate_sds: float) -> sparse.csr_array:
    identity = np.eye(length, dtype=np.float32)
    return sparse.csr_array(ndimage.gaussian_filter1d(identity, sd_px, axis=0, truncate=truncate_sds))
