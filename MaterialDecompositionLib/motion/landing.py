"""Where a region lands in the other scan, if there is little room for doubt.

The registrations say where a small region may be expected, and the edges around it make some of those places likelier
than others. It is placed only if nearly all the likelihood lies within 3 mm of one place.
"""

import numpy as np
import SimpleITK as sitk
from scipy import special

from ..core.arrays import Floats
from .field import Field
from .likeness import ALONG_MM, SHIFTS_MM, log_likeness
from .sliding import Layers, Sliding

_TOLERANCE_MM = 3.0
_MOST_RISK, _MOST_RISK_IF_SLID = 0.012, 0.008
"""The share of the likelihood that may lie beyond the tolerance."""
_MOST_MEAN_MISS_MM = 2.0
"""Of a large region, through the parts of it that may have moved with the other layer."""

_SMOOTH_SD_MM, _SMOOTH_SD_PER_DISCORD = 0.55, 0.3
"""Inside an even organ a field is a guess, and two fields that were smoothed differently then disagree."""
_ASTRAY_SD_MM, _ASTRAY_WEIGHT = 3.0, 1e-4
"""Clear edges can overrule even a smooth field."""
_ALONG_SD_MM, _ALONG_SD_PER_SLIP, _ALONG_SD_PER_DISCORD, _MOST_DISCORD_MM = 0.7, 0.05, 0.25, 4.0
_ACROSS_SD_MM, _ACROSS_SD_PER_SLIP = 0.8, 0.04
"""A layer's field errs more where the organs slipped further, and where the smooth field disagrees with it."""
_SMOOTH_SHARE_ACROSS = 0.3
_UNSEEN_SD_MM, _UNSEEN_WEIGHT = 7.0, 0.02
"""Where anything slid, even tissue may have slid unseen by either layer. So edges near a region must rule that out."""

_ORGAN_FROM_MM = 12.0
# The weights of the ways in which tissue may have moved, as (depths inward in mm, weights).
_WITH_ORGANS = ((0, _ORGAN_FROM_MM), (0.05, 1))
_WITH_WALL = ((_ORGAN_FROM_MM, 26), (1, 0.001))
_BETWEEN = ((0, 8, 20, 32), (0.1, 1, 1, 0.01))
_SHARES_BETWEEN = (0.2, 0.4, 0.6, 0.8)


def landing(source: sitk.Image, target: sitk.Image, sliding: Sliding, point: Floats, place: Floats) -> Floats | None:
    """Where a point of the source lies in the target, or None if that is open. The smooth field gives `place`."""
    if (layers := sliding.layers_at(point)) is None:
        field, moved = sliding.smooth, _moved(sliding.smooth, point)
        expected = _expected_if_smooth(place - moved, _moved(sliding.stiff, point) - moved)
    else:
        inward_mm = float(sliding.depths.at(point[None]).inward_mm[0])
        field = _own_layer(layers, inward_mm)
        moved = _moved(field, point)
        organs, wall = (_moved(one, point) - moved for one in (layers.organs, layers.wall))
        expected = _expected_if_slid(organs[2], wall[2], place - moved, inward_mm)
    chances = special.softmax(expected + log_likeness(source, target, field, sliding.depths, point))
    shift_mm = np.tensordot(chances, SHIFTS_MM, chances.ndim)
    risk = chances[np.linalg.norm(SHIFTS_MM - shift_mm, axis=-1) > _TOLERANCE_MM].sum()
    return moved + shift_mm if risk < (_MOST_RISK_IF_SLID if layers else _MOST_RISK) else None


def layer_of(points: Floats, layers: Layers, sliding: Sliding) -> Field | None:
    """The motion of a large region with these points, or None if too much of it may have moved with the other layer."""
    inward_mm = sliding.depths.at(points).inward_mm
    field = _own_layer(layers, float(np.median(inward_mm)))
    organs, wall, between = _weights(inward_mm)
    astray = ((wall if field is layers.organs else organs) + between / 2) / (organs + wall + between)
    slips_mm = np.linalg.norm(layers.organs.at(points) - layers.wall.at(points), axis=1)
    return field if np.mean(astray * slips_mm) < _MOST_MEAN_MISS_MM else None


def _own_layer(layers: Layers, inward_mm: float) -> Field:
    return layers.organs if inward_mm > _ORGAN_FROM_MM else layers.wall


def _weights(inward_mm: Floats | float) -> Floats:
    """How plausibly tissue this deep moved with the organs, with the wall, and in between."""
    return np.array([np.interp(inward_mm, *way) for way in (_WITH_ORGANS, _WITH_WALL, _BETWEEN)])


def _moved(field: Field, point: Floats) -> Floats:
    return point + field.at(point[None])[0]


def _expected_if_smooth(smooth_mm: Floats, stiff_mm: Floats) -> Floats:
    """The log of each shift's chance before the edges are seen, from the shifts that the two fields give."""
    sd_mm = _SMOOTH_SD_MM + _SMOOTH_SD_PER_DISCORD * np.linalg.norm(smooth_mm - stiff_mm)
    exponents = -0.5 * ((SHIFTS_MM - (smooth_mm + stiff_mm) / 2) ** 2).sum(axis=-1)
    return np.logaddexp(exponents / sd_mm**2, exponents / _ASTRAY_SD_MM**2 + np.log(_ASTRAY_WEIGHT))


def _expected_if_slid(organs_mm: float, wall_mm: float, smooth_mm: Floats, inward_mm: float) -> Floats:
    """The same, from the two layers' shifts along the patient. The point moved with either, or in between."""
    slip_mm, discord_mm = abs(organs_mm - wall_mm), min(float(np.linalg.norm(smooth_mm)), _MOST_DISCORD_MM)
    along_sd_mm = _ALONG_SD_MM + _ALONG_SD_PER_SLIP * slip_mm + _ALONG_SD_PER_DISCORD * discord_mm
    organs, wall, between = _weights(inward_mm)
    weights = np.array([wall, *[between / len(_SHARES_BETWEEN)] * len(_SHARES_BETWEEN), organs])
    # A layer beyond the search must still count against the others.
    means_mm = np.clip(wall_mm + np.array([0, *_SHARES_BETWEEN, 1]) * (organs_mm - wall_mm), *ALONG_MM[[0, -1]])
    along = special.logsumexp(-0.5 * ((ALONG_MM[:, None] - means_mm) / along_sd_mm) ** 2, axis=1, b=weights)
    along = np.logaddexp(along, np.log(_UNSEEN_WEIGHT) - 0.5 * (ALONG_MM / _UNSEEN_SD_MM) ** 2)
    aside_mm = np.linalg.norm((SHIFTS_MM - _SMOOTH_SHARE_ACROSS * smooth_mm)[..., :2], axis=-1)
    return along[:, None, None] - 0.5 * (aside_mm / (_ACROSS_SD_MM + _ACROSS_SD_PER_SLIP * slip_mm)) ** 2
