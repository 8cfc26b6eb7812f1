"""The body's water-equivalent diameter (AAPM Report 220), which sets how hard a tube's beam becomes."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Mask, Pair
from ..core.filters import block_mean, dilate
from ..physics.calibration import ADULT_DIAMETER_MM, DIAMETER_RANGE_MM

BODY_HU = -500
_AIR_UP_TO_HU = -950
"""Below it, a pixel is noise in air, and adds nothing to the area."""
_BLOCKS_ACROSS, _SMALLEST_SHRUNK_PX = 128, 32
_LEAST_CUT_SHARE = 0.02
"""A body is cropped if this share of its outline touches the end of the data."""
_FEWEST_OUTLINE_POINTS = 24
_MOST_ELONGATION = 2
"""An ellipse that is this many times as long as it is wide is no body's outline."""


@dataclass(frozen=True)
class BodySize:
    """A water-equivalent diameter, and a phrase for people that says how it was found."""

    diameter_mm: float
    basis: str


def body_size(slices: Floats, pixel_mm: Pair, *, stated_mm: float | None = None) -> BodySize:
    """The median size in some slices in HU, with NaN for no data. The headers' `stated_mm` serves a cropped body."""
    block = max(max(slices.shape[1:]) // _BLOCKS_ACROSS, 1) if min(slices.shape[1:]) > _SMALLEST_SHRUNK_PX else 1
    spacing = (pixel_mm[0] * block, pixel_mm[1] * block)
    measured = [_areas_mm2(one, spacing) for one in block_mean(slices, block) if (one > BODY_HU).any()]
    cropped = any(beyond != 0 for _, beyond in measured)
    if cropped and stated_mm:
        return BodySize(_within_range(stated_mm), "size from the headers")
    areas = [inside + beyond for inside, beyond in measured if beyond is not None]
    if not areas:
        inside = max((inside for inside, _ in measured), default=0)
        return BodySize(
            _within_range(max(ADULT_DIAMETER_MM, _diameter(inside))), "size assumed, as no outline is in view"
        )
    basis = "size extrapolated from the outline" if cropped else "size measured on the scan"
    return BodySize(_within_range(_diameter(float(np.median(areas)))), basis)


def _areas_mm2(hu: Floats, pixel_mm: Pair) -> tuple[float, float | None]:
    """The water-equivalent area in view, and that beyond it: None if there is no telling."""
    inside = float(np.nansum(np.where(hu > _AIR_UP_TO_HU, hu / 1000 + 1, 0))) * pixel_mm[0] * pixel_mm[1]
    labels, _ = ndimage.label(hu > BODY_HU)
    body = np.pad(labels == np.argmax(np.bincount(labels.ravel())[1:]) + 1, 1)
    # Whatever is cut off from the air around the body is a hole in it.
    gaps, _ = ndimage.label(~body)
    body = gaps != gaps[0, 0]
    unseen = np.pad(np.isnan(hu), 1, constant_values=True) & ~body
    rim = body & dilate(~body, 3)
    cut = rim & dilate(unseen, 3)
    if cut.sum() < _LEAST_CUT_SHARE * rim.sum():
        return inside, 0
    ellipse = _fit_ellipse(rim & ~cut, body)
    if ellipse is None:
        return inside, None
    return inside, max(ellipse - float(body.sum()), 1) * pixel_mm[0] * pixel_mm[1]


def _fit_ellipse(outline: Mask, body: Mask) -> float | None:
    """The area in pixels of the upright ellipse through the skin that is in view."""
    rows, columns = np.nonzero(outline)
    if len(rows) < _FEWEST_OUTLINE_POINTS:
        return None
    centre = ndimage.center_of_mass(body)
    y, x = rows - centre[0], columns - centre[1]
    a, b, c, d = np.linalg.lstsq(np.column_stack([x * x, y * y, x, y]), np.ones(len(x)))[0]
    if min(a, b) <= 0 or not _MOST_ELONGATION**-2 < a / b < _MOST_ELONGATION**2:
        return None
    return float(np.pi * (1 + c * c / (4 * a) + d * d / (4 * b)) / np.sqrt(a * b))


def _diameter(area_mm2: float) -> float:
    return float(2 * np.sqrt(area_mm2 / np.pi))


def _within_range(diameter_mm: float) -> float:
    return float(np.clip(round(diameter_mm), *DIAMETER_RANGE_MM))
