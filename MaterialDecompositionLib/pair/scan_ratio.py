"""Lets a scan correct a calibration from physics, as far as its own iodine shows the scanner's ratio of slopes.

Iodine is dissolved in water or in tissue, whose water equivalents are known. If the calibration's ratio is wrong, the
water equivalent of every enhanced region leans away from those in proportion to its iodine. A phantom's rods show that
clearly. A patient's vessels mostly do not, and then physics stands.
"""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Mask
from ..core.filters import box_mean, dilate, local_maximum, local_minimum
from ..physics.calibration import Calibration
from ..physics.materials import IODINE_HU_AT_70_KEV, near_70_kev

_IODINE_MG_ML = (1.5, 50.0)
_UNEVEN_HU, _UNEVEN_SHARE = 20.0, 0.1
"""A region is uniform where its 70 keV image varies by less than the sum of these, and its noise, over 10 mm."""
_FEWEST_PIXELS = 6
_BONE_REACH_PX = 5
_WINDOWS_PX = (5, 7, 9, 11)
_QUIET_ENOUGH_MG_ML = 0.5
"""Iodine is looked for in the smallest of those windows whose mean has no more noise than this."""
_SURE_ERRORS = 4.0
"""A region's iodine must be this many standard errors, or noise alone may have made the region."""
_MOST_SHARED_NOISE = 2.0
"""Where neighbours share their noise, a mean has up to this much more error than their spread suggests."""
_LEVEL_SHARE, _LEVEL_HU, _LEVEL_ERRORS = 0.15, 15.0, 3.0
"""Regions are likely to be one vessel or one rod, and count once, if their 70 keV values differ by less than this
share, and their water equivalents by less than these HU and standard errors together."""

_LEAN_SD = 0.06
"""How far real scanners lean, in HU per mg/mL, as a share of iodine's low slope."""
_LEAN_STEPS = np.linspace(-2.5, 2.5, 101)
_SOLVENT_STEPS = np.linspace(-2.5, 2.5, 11)
"""The leans, and the readings of a scan's solvents, that are tried. Both are in SDs."""
_LEAST_ODDS = 50.0
"""How much likelier the regions must be under a lean than under none."""
_OTHER_MATERIAL = 0.15 / 300
"""The chance that a region is neither solvent, spread over the HU in which it may then lie."""


@dataclass(frozen=True)
class _Solvent:
    """Water equivalents in HU: the usual one, how a whole scan's differs, and how its regions differ."""

    usual_hu: float
    between_scans_hu: float
    within_scan_hu: float
    chance: float


_ANY_SCAN = _Solvent(0, 4, 4, 0.3), _Solvent(46, 10, 11, 0.55)
_SOLUTIONS_ALONE = _Solvent(0, 4, 2.5, 0.84), _Solvent(46, 10, 11, 0.01)
"""Water and tissue, in any scan and in a phantom whose rods are all solutions, which must be a body of water."""
_WATER_HU, _WATER_SHARE, _WATER_WINDOW_PX = 20.0, 0.5, 5
_BODY_HU = -200


@dataclass(frozen=True)
class ScanCorrection:
    """The calibration that a scan leads to, and the record of it for the provenance."""

    calibration: Calibration
    record: dict[str, Any]


def corrected_by_scan(calibration: Calibration, slices: Iterable[tuple[Floats, Mask]]) -> ScanCorrection | None:
    """The correction that some coarse slices' channels and skeletons call for, or None if they call for none."""
    slices = list(slices)
    levels = _levels(np.concatenate([_uniform_regions(channels, skeleton) for channels, skeleton in slices]))
    if not len(levels):
        return None
    leans = _LEAN_STEPS * _LEAN_SD * calibration.iodine[0]
    kinds = [_ANY_SCAN, _SOLUTIONS_ALONE] if _is_mostly_water([channels for channels, _ in slices]) else [_ANY_SCAN]
    logs = np.array([_log_likelihood(levels, leans, *solvents) for solvents in kinds])
    likelihood = np.exp(logs - logs.max()).sum(axis=(0, 2, 3))
    prior = np.exp(-(_LEAN_STEPS**2) / 2)
    posterior = likelihood * prior / prior.sum()
    if posterior.sum() < _LEAST_ODDS * likelihood[len(leans) // 2]:
        return None
    corrected = _with_lean(calibration, float(np.average(leans, weights=posterior)))
    record = {
        "iodine_ratio_from_physics": round(calibration.iodine_ratio, 3),
        "iodine_ratio_in_scan": round(corrected.iodine_ratio, 3),
        "iodine_levels": len(levels),
    }
    return ScanCorrection(corrected, record)


def _is_mostly_water(slices: list[Floats]) -> bool:
    quiet = np.array([box_mean(near_70_kev(channels), _WATER_WINDOW_PX) for channels in slices])
    return bool(np.count_nonzero(np.abs(quiet) < _WATER_HU) > _WATER_SHARE * np.count_nonzero(quiet > _BODY_HU))


def _uniform_regions(channels: Floats, skeleton: Mask) -> Floats:
    """A row for each enhanced region: its iodine and water equivalents, and then their standard errors."""
    quiet = box_mean(near_70_kev(channels), 3)
    body = quiet > _BODY_HU
    if not body.any():
        return np.empty((0, 4))
    spread = local_maximum(quiet, 3) - local_minimum(quiet, 3)
    is_uniform = spread < _UNEVEN_HU + np.median(spread[body]) + _UNEVEN_SHARE * quiet
    pixel_noise, shared = _noise(channels[0], body)
    window = next((px for px in _WINDOWS_PX if shared * pixel_noise / px < _QUIET_ENOUGH_MG_ML), _WINDOWS_PX[-1])
    is_enhanced = (box_mean(channels[0], window) > _IODINE_MG_ML[0]) & (quiet > IODINE_HU_AT_70_KEV * _IODINE_MG_ML[0])
    labels, count = ndimage.label(is_uniform & is_enhanced & ~dilate(skeleton, _BONE_REACH_PX))
    pixels, *sums = (
        np.bincount(labels.ravel(), one.ravel(), count + 1)[1:]
        for one in (np.ones_like(quiet), *channels, *channels**2)
    )
    means, squares = np.divide(sums, pixels).reshape(2, 2, count)
    errors = shared * np.sqrt(np.maximum(squares - means**2, 0) / pixels)
    least_iodine = np.maximum(_IODINE_MG_ML[0], _SURE_ERRORS * errors[0])
    kept = (pixels >= _FEWEST_PIXELS) & (means[0] > least_iodine) & (means[0] < _IODINE_MG_ML[1])
    return np.concatenate([means, errors]).T[kept]


def _noise(image: Floats, body: Mask) -> tuple[float, float]:
    """A pixel's SD, and how much more noise a mean has than it would if the pixels were independent."""

    def sd(values: Floats, lag: int) -> float:
        # The median step between two independent values is about one SD.
        steps = np.abs(values[:, lag:] - values[:, :-lag])[body[:, lag:] & body[:, :-lag]]
        return float(np.median(steps)) if steps.size else 0.0

    window = _WINDOWS_PX[0]
    of_pixel, of_mean = sd(image, 2), sd(box_mean(image, window), window + 1)
    return of_pixel, min(window * of_mean / of_pixel, _MOST_SHARED_NOISE) if of_pixel else 1.0


def _levels(regions: Floats) -> Floats:
    """Pool the regions that are alike, each weighed by its precision. One that was given twice counts once."""
    regions = np.unique(regions, axis=0)
    regions = regions[np.argsort(regions[:, 3], kind="stable")]
    levels = []
    while len(regions):
        at_70_kev, water_hu, error_hu = near_70_kev(regions.T[:2]), regions[:, 1], regions[:, 3]
        alike = (np.abs(at_70_kev - at_70_kev[0]) <= _LEVEL_SHARE * abs(at_70_kev[0])) & (
            np.abs(water_hu - water_hu[0]) < _LEVEL_HU + _LEVEL_ERRORS * np.hypot(error_hu, error_hu[0])
        )
        weights = 1 / (1 + error_hu[alike] ** 2)
        shares = weights / weights.sum()
        levels.append([*shares @ regions[alike, :2], *np.sqrt(shares**2 @ regions[alike, 2:] ** 2)])
        regions = regions[~alike]
    return np.array(levels)


def _log_likelihood(levels: Floats, leans: Floats, water: _Solvent, tissue: _Solvent) -> Floats:
    """By lean, by what this scan's own water reads, and by what its tissue does."""
    iodine, water_hu, iodine_error, water_error = levels.T
    solvent_hu = (water_hu - leans[:, None] * iodine)[:, None]
    # Noise moves the two channels in opposite directions.
    error = (water_error + leans[:, None] * iodine_error)[:, None]
    steps = _SOLVENT_STEPS

    def density(solvent: _Solvent) -> Floats:
        sd = np.hypot(solvent.within_scan_hu, error)
        misses = (solvent_hu - solvent.usual_hu - solvent.between_scans_hu * steps[:, None]) / sd
        return solvent.chance * np.exp(-(misses**2) / 2) / (sd * np.sqrt(2 * np.pi))

    logs = np.log(density(water)[:, :, None] + density(tissue)[:, None] + _OTHER_MATERIAL).sum(axis=-1)
    return logs - np.add.outer(steps**2, steps**2) / 2


def _with_lean(calibration: Calibration, lean: float) -> Calibration:
    """The ratio fixes one of the two slopes' degrees of freedom, and physics keeps the one that it knows better.

    For monoenergetic images that is the low slope. At tube voltages, another filtration moves both slopes alike, so it
    is their difference.
    """
    low, high = calibration.iodine
    iodine = np.array(
        [low + lean, high + lean] if calibration.depends_on_size else [low, low * (high + lean) / (low + lean)]
    )
    ha_iodine, ha_water = calibration.ha_equivalent
    source = f"{calibration.source}, corrected by the scan's own iodine,"
    return dataclasses.replace(
        calibration, iodine=tuple(iodine), ha=tuple(ha_iodine * iodine + ha_water), source=source
    )
