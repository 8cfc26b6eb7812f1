"""Filters on a slice. For windows this small, adding shifted views is several times faster than SciPy."""

import numpy as np

from .arrays import Array, Floats, Mask


def odd_size(width_px: float) -> int:
    """The size of the neighbourhood that comes nearest to this width: odd, and at least 3."""
    return max(2 * int(width_px / 2) + 1, 3)


def box_mean(image: Floats, size: int) -> Floats:
    """The mean of each pixel's square neighbourhood, whose `size` is odd and at least 3."""
    return _over_window(image, size, np.add) * (1 / size**2)


def dilate(mask: Mask, size: int) -> Mask:
    """True wherever any pixel of the square neighbourhood is."""
    return _over_window(mask, size, np.logical_or)


def erode(mask: Mask, size: int) -> Mask:
    """True wherever all pixels of the square neighbourhood are."""
    return _over_window(mask, size, np.logical_and)


def local_minimum(image: Floats, size: int) -> Floats:
    """The least value in each pixel's square neighbourhood."""
    return _over_window(image, size, np.minimum)


def local_maximum(image: Floats, size: int) -> Floats:
    """The greatest value in each pixel's square neighbourhood."""
    return _over_window(image, size, np.maximum)


def enclosed(mask: Mask) -> Mask:
    """What has some of the mask on all four sides within its slice. Unlike the filling of holes, this cannot leak."""
    inside = np.ones_like(mask)
    for axis in (-2, -1):
        inside &= np.logical_or.accumulate(mask, axis)
        inside &= np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
    return inside


def ramp(values: Floats, start: float | Floats, width: float) -> Floats:
    """0 up to `start`, 1 from `start + width` on, and a straight line between. A negative width mirrors it."""
    shares: Floats = values - start
    shares *= 1 / width
    return np.clip(shares, 0, 1, out=shares)


def at_least(values: Floats, least: float) -> Floats:
    """What `np.maximum` gives, which takes four times as long against a single number."""
    return np.clip(values, least, np.inf)


def mix(matrix: Floats, pair: Floats) -> Floats:
    """A 2 × 2 matrix, whose entries may be images, applied to every pixel.

    Not by BLAS, whose idle threads spin on the cores that slices need.
    """
    mixed = np.empty(pair.shape, pair.dtype)
    for image, (first, second) in zip(mixed, matrix.astype(pair.dtype), strict=True):
        np.multiply(pair[0], first, out=image)
        image += pair[1] * second
    return mixed


def block_mean(image: Floats, size: int) -> Floats:
    """Means of whole `size` × `size` blocks over the last two axes."""
    rows, columns = (length // size for length in image.shape[-2:])
    strips = image[..., : rows * size, : columns * size].reshape(*image.shape[:-2], rows, size, columns * size)
    sums = strips.sum(axis=-2)
    return sum((sums[..., offset::size] for offset in range(1, size)), sums[..., ::size]) / size**2


def in_blocks(image: Floats, size: int) -> Floats:
    """The means of `size` × `size` blocks that cover all of a slice, whose edge is repeated to fill the last ones."""
    return block_mean(np.pad(image, [(0, -length % size) for length in image.shape], "edge"), size)


def to_even(image: Array) -> Array:
    """The image with its last row and column repeated where their number is odd."""
    rows, columns = (length % 2 for length in image.shape[-2:])
    return np.pad(image, ((0, 0),) * (image.ndim - 2) + ((0, rows), (0, columns)), "edge") if rows or columns else image


def _with_edge_repeated(image: Array, reach: int) -> Array:
    """As `np.pad` gives it, whose own overhead is several times the work on a coarse slice."""
    padded = np.empty([length + 2 * reach for length in image.shape], image.dtype)
    rows = padded[reach:-reach]
    rows[:, :reach], rows[:, reach:-reach], rows[:, -reach:] = image[:, :1], image, image[:, -1:]
    padded[:reach], padded[-reach:] = rows[0], rows[-1]
    return padded


def _over_window(image: Array, size: int, combine: np.ufunc) -> Array:
    """Combine each pixel's odd-sized neighbourhood, with the image's edge repeated outwards."""
    padded = _with_edge_repeated(image, size // 2)
    width = padded.shape[1]
    flat = padded.ravel()
    for stride in (width, 1):
        length = len(flat) - (size - 1) * stride
        pairs = combine(flat[:-stride], flat[stride:])
        total = combine(pairs[:length], flat[-length:])
        for offset in range(2 * stride, (size - 1) * stride, 2 * stride):
            combine(total, pairs[offset : offset + length], out=total)
        flat = total
    return np.lib.stride_tricks.as_strided(flat, image.shape, (width * flat.itemsize, flat.itemsize))
