"""Finds the voxels where an image holds no measurement."""

import numpy as np

from ..core.arrays import Array, Floats, Mask
from ..core.filters import dilate, erode
from ..physics.materials import AIR_HU

NO_DATA_HU = -3024

_HIGHEST_PADDING_HU = -1500
_TWELVE_BIT_CEILING_HU = 3071
_METAL_AT_HIGH_ENERGY_HU = 3000


def out_of_range(hu: Array) -> Mask:
    """Return a mask of the padding, and of CT numbers that were clipped at the top of the usual scale."""
    return (hu <= _HIGHEST_PADDING_HU) | (np.abs(hu - _TWELVE_BIT_CEILING_HU) <= 1)


def unmeasured(hu: Array) -> Mask:
    """Return a mask of a slice's padding, its clipped values, and the constant outside its field of view."""
    lowest, highest = hu.min(), hu.max()
    lacking = np.zeros(hu.shape, bool)
    if lowest <= _HIGHEST_PADDING_HU or highest >= _TWELVE_BIT_CEILING_HU - 1:
        lacking = out_of_range(hu)
    corner = hu[0, 0]
    if _HIGHEST_PADDING_HU < corner < AIR_HU and (hu[:3, :3] == corner).all():
        lacking |= _areas(hu == corner)
    return lacking


def marked(hu: Array) -> Floats:
    """Return a slice with NaN where it has no data, which interpolation then spreads instead of smearing."""
    values = hu.astype(np.float32)
    np.putmask(values, unmeasured(hu), np.nan)
    return values


def cut_off(image: Floats, other: Floats) -> Mask:
    """Return a mask of where a smaller field of view was filled up with exactly -1000 HU.

    That may as well be noise-free air, so it counts only if the other image has a body there. A shift between the
    images would also leave a body over air, but then on both sides.
    """
    if not image[0, 0] > AIR_HU + 0.01:
        constant = _areas(np.abs(image - AIR_HU) < 0.01)
        if np.count_nonzero(constant & (other > -900)) > 20 + 10 * np.count_nonzero((other < -900) & (image > -500)):
            return constant
    return np.zeros(image.shape, bool)


def lacks_data(low: Floats, high: Floats) -> Mask:
    """Return a mask of where either slice has no measurement, or the two cannot both be true."""
    lacking = unmeasured(low) | unmeasured(high) | cut_off(low, high) | cut_off(high, low)
    lacking |= high > _METAL_AT_HIGH_ENERGY_HU
    lacking |= ((low < -950) & (high > -500)) | ((high < -950) & (low > -500))
    return lacking


def _areas(mask: Mask) -> Mask:
    """Without its specks, which noise makes by chance."""
    return dilate(erode(mask, 3), 3)
