"""Gives a small lesion back the contrast that averaging it with its surroundings took away.

If the noise had been removed and nothing else, what was removed would not follow the shapes that are left. So far as it
does, it is put back. Where the iodine is even, nothing changes. This is He's guided filter (He, Sun and Tang, 2013) of
what was removed, without its local mean.
"""

from ..core.arrays import Floats
from ..core.filters import box_mean, odd_size

_WINDOW_MM = 16.0
_FAINTEST_SHAPE_SDS = 0.25
"""Of a pixel's noise. A shape that varies less may be noise that was left, and putting that back would raise it."""
_GUIDING_MG_ML = (-1.5, 12.0)
"""Beyond these lie bone and arteries, whose edges would drown a lesion beside them."""
_MOST_NOISE = 4.0
"""A pixel's SD in mg/mL times its width in mm. What is put back carries the noise of the pair's own mean over the
window, which is then about 0.5 mg/mL. So the share that is put back falls evenly from all to nothing at this noise."""


def lost_contrast(denoised: Floats, scanned: Floats, iodine_sd: float, pixel_mm: float, block_px: int) -> Floats:
    """What to add to the `denoised` iodine equivalent. Both images hold the means of blocks of pixels with this SD."""
    share = max(1 - iodine_sd * pixel_mm / _MOST_NOISE, 0)
    size = odd_size(_WINDOW_MM / pixel_mm / block_px)
    guide, removed = denoised.clip(*_GUIDING_MG_ML), scanned - denoised
    mean = box_mean(guide, size)
    variance = box_mean(guide * guide, size) - mean * mean + (_FAINTEST_SHAPE_SDS * iodine_sd) ** 2
    gain = share * (box_mean(removed * guide, size) - box_mean(removed, size) * mean) / variance
    return box_mean(gain, size) * guide - box_mean(gain * mean, size)
