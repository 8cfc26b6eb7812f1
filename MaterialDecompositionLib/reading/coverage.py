"""Finds the voxels where an image holds no measurement."""

import numpy as np

from ..core.arrays import Array, Floats, Mask
from ..core.filters import dilate, erode
from ..physics.materials import AIR_HU

NO_DATA_HU = -3024
"""What a stacked series holds where its files have padding or a saturated value."""

_HIGHEST_PADDING_HU = -1500
"""Anything this far below air is padding. It is the value that a real GE series pads with."""
_TWELVE_BIT_CEILING_HU = 3071
"""The largest 12-bit value, 4095, with the usual intercept of -1024."""
_CEILING_TOLERANCE_HU = 1
_METAL_AT_HIGH_ENERGY_HU = 3000
"""Above this in the high image, a voxel is taken for metal and has no data."""

# No material is air in one image and tissue in the other.
_SURELY_AIR_HU, _SURELY_TISSUE_HU = -950, -500
_FAINTEST_BODY_HU = -900
_EXACT_HU = 0.01
"""A value this near to -1000 HU was written in, and not measured."""
# An image was cut off if the other has a body over its fill in more than this many pixels, and this many more for
# each pixel where it is the other way round.
_FEWEST_CUT_OFF_PX, _CUT_OFF_PER_OPPOSITE_PX = 20, 10
_SMALLEST_AREA_PX = 3
"""The side of the smallest square of one value that is taken for a fill."""


def out_of_range(hu: Array) -> Mask:
    """Return a mask of the padding, and of CT numbers that were clipped at the top of the usual scale."""
    return (hu <= _HIGHEST_PADDING_HU) | (np.abs(hu - _TWELVE_BIT_CEILING_HU) <= _CEILING_TOLERANCE_HU)


def unmeasured(hu: Array) -> Mask:
    """Return a mask of a slice's padding, its clipped values, and the constant outside its field of view."""
    lowest, highest = hu.min(), hu.max()
    lacking = np.zeros(hu.shape, bool)
    if lowest <= _HIGHEST_PADDING_HU or highest >= _TWELVE_BIT_CEILING_HU - _CEILING_TOLERANCE_HU:
        lacking = out_of_range(hu)
    corner = hu[0, 0]
    if _HIGHEST_PADDING_HU < corner < AIR_HU and (hu[:_SMALLEST_AREA_PX, :_SMALLEST_AREA_PX] == corner).all():
        lacking |= _areas(hu == corner)
    return lacking


def marked(hu: Array) -> Floats:
    """Return a slice with NaN where it has no data, which interpolation then spreads instead of smearing."""
    values = hu.astype(np.float32)
    if (lacking := unmeasured(values)).any():
        np.putmask(values, lacking, np.nan)
    return values


def cut_off(image: Floats, other: Floats) -> Mask:
    """Return a mask of where a smaller field of view was filled up with exactly -1000 HU.

    That may as well be noise-free air, so it counts only if the other image has a body there. A shift between the
    images would also leave a body over air, but then on both sides.
    """
    nowhere = np.zeros(image.shape, bool)
    if image[0, 0] > AIR_HU + _EXACT_HU:
        return nowhere
    is_exact, body = (image > AIR_HU - _EXACT_HU) & (image < AIR_HU + _EXACT_HU), other > _FAINTEST_BODY_HU
    if np.count_nonzero(is_exact & body) <= _FEWEST_CUT_OFF_PX:
        return nowhere
    constant = _areas(is_exact)
    opposite_px = np.count_nonzero((other < _FAINTEST_BODY_HU) & (image > _SURELY_TISSUE_HU))
    is_cut_off = np.count_nonzero(constant & body) > _FEWEST_CUT_OFF_PX + _CUT_OFF_PER_OPPOSITE_PX * opposite_px
    return constant if is_cut_off else nowhere


def lacks_data(low: Floats, high: Floats) -> Mask:
    """Return a mask of where either slice has no measurement, or the two cannot both be true."""
    lacking = unmeasured(low) | unmeasured(high) | cut_off(low, high) | cut_off(high, low)
    lacking |= high > _METAL_AT_HIGH_ENERGY_HU
    lacking |= (low < _SURELY_AIR_HU) & (high > _SURELY_TISSUE_HU)
    lacking |= (high < _SURELY_AIR_HU) & (low > _SURELY_TISSUE_HU)
    return lacking


def _areas(mask: Mask) -> Mask:
    """Without its specks, which noise makes by chance."""
    return dilate(erode(mask, _SMALLEST_AREA_PX), _SMALLEST_AREA_PX)
