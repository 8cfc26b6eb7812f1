"""Refuses volumes that would give plausible but wrong maps."""

import numpy as np

from ..core.arrays import Array, Floats
from ..core.errors import Choice, DecompositionError, WrongEnergiesError
from ..core.filters import block_mean
from ..core.grid import probe_indices
from ..physics.calibration import ADULT_DIAMETER_MM, Calibration
from ..reading.coverage import out_of_range
from .evidence import Evidence, between
from .shared_noise import shared_noise

_COMMON_ENERGIES = (
    *(("100kV", "140kV"), ("80kV", "140kV"), ("100kV", "Sn140kV"), ("80kV", "Sn140kV"), ("100kV", "Sn150kV")),
    *(("90kV", "Sn150kV"), ("80kV", "Sn150kV"), ("70kV", "Sn150kV"), ("140kV[25-65]", "140kV[65-140]")),
    *(("40keV", "70keV"), ("50keV", "70keV"), ("70keV", "100keV"), ("50keV", "100keV"), ("40keV", "100keV")),
    *(("70keV", "140keV"), ("50keV", "150keV"), ("40keV", "140keV")),
)
_MOST_SUGGESTIONS = 3
_SAMPLES_ACROSS = 128
_SMALLEST_BLOCK_PX, _SMALLEST_AVERAGED_PX = 4, 32

_LARGEST_NORMALISED = 5
"""Values that all lie this close to 0 are attenuation coefficients, or were scaled for a network."""
_BEYOND_TISSUE_HU, _MOST_SHARE_BEYOND_TISSUE = 5000, 0.2

# One volume lacks its intercept if the two hold air and a body, and their percentiles differ evenly by about 1024.
_PERCENTILES = (2, 25, 50, 75)
_AIR_UP_TO_HU, _LEAST_CONTRAST_HU = -900, 500
_INTERCEPT_RANGE_HU, _EVEN_OFFSET_HU = (900, 1150), 200

# Both lack it if nothing is as dark as air, some water lies near 1024 at both energies, and little lies halfway.
_NO_AIR_ABOVE_HU = -200
_SHIFTED_WATER_HU, _SAME_AT_BOTH_HU, _LEAST_SHIFTED_SHARE = (894, 1154), 80, 0.05
_HALFWAY_HU, _MOST_HALFWAY_SHARE = (200, 800), 0.2

_BRIGHT_HU, _CLEAR_IODINE_MG_ML = 60, 2.5
"""Only blocks that are this bright, and have this iodine equivalent of either sign, tell which energy is which."""
_DARKER_PER_BRIGHTER, _STRAY_BLOCKS = 3, 4


def require_hounsfield(volume: Array, name: str) -> None:
    """Refuse a volume whose values cannot be HU. `name` is what the error calls it."""
    if volume.dtype.kind == "f" and not all(np.isfinite(one).all() for one in volume):
        raise DecompositionError(f"The {name} volume holds values that are not finite (NaN or infinity).")
    values = _sample(volume)
    lowest, highest = values.min(), values.max()
    if volume.itemsize == 1 or (lowest < highest and max(-lowest, highest) <= _LARGEST_NORMALISED):
        raise DecompositionError(f"The {name} volume is not in HU: its values run from {lowest:.3g} to {highest:.3g}.")
    if np.mean(values > _BEYOND_TISSUE_HU) > _MOST_SHARE_BEYOND_TISSUE:
        raise DecompositionError(f"The {name} volume is not in HU: much of it lies above {_BEYOND_TISSUE_HU}.")


def require_one_scale(low: Array, high: Array) -> None:
    """Refuse a pair of which one lacks its rescale intercept. Air and water read about alike at every energy."""
    first, second = (np.percentile(_sample(volume), _PERCENTILES) for volume in (low, high))
    offsets = first - second
    if (
        min(first[0], second[0]) < _AIR_UP_TO_HU
        and np.ptp(offsets) < _EVEN_OFFSET_HU
        and _INTERCEPT_RANGE_HU[0] < abs(offsets.mean()) < _INTERCEPT_RANGE_HU[1]
        and np.ptp(first) > _LEAST_CONTRAST_HU
    ):
        raise DecompositionError(
            f"One volume is not in HU: the two differ by about {abs(offsets.mean()):.0f} throughout."
        )


def require_distinct(low: Array, high: Array) -> None:
    """Refuse one volume that was given as both energies."""
    if all(np.array_equal(first, second) for first, second in zip(low, high, strict=True)):
        raise DecompositionError("The low and high volumes are identical; two different energies are needed.")


def require_plausible(probes: Floats, calibration: Calibration) -> None:
    """Refuse a pair that no materials would give. `probes` are (energy, slice, row, column), with NaN for no data."""
    means = block_means(probes)
    low, high = blocks = means.reshape(2, -1)
    measured = np.isfinite(blocks).all(axis=0) & ~out_of_range(blocks).any(axis=0)
    if not measured.any():
        raise DecompositionError("The low and high volumes hold no data in the same place.")
    low, high = low[measured], high[measured]
    if _both_lack_the_intercept(low, high):
        raise DecompositionError(
            "The volumes are not in HU: water lies near 1000, as if the intercept was not applied."
        )
    # Bone and iodine are brighter at the low energy, and nothing in a body is much darker there.
    iodine = calibration.equivalents(np.stack([low, high]))[0][np.maximum(low, high) > _BRIGHT_HU]
    brighter, darker = (iodine > _CLEAR_IODINE_MG_ML).sum(), (iodine < -_CLEAR_IODINE_MG_ML).sum()
    if darker > _DARKER_PER_BRIGHTER * brighter + _STRAY_BLOCKS:
        raise DecompositionError(
            "The volumes look swapped: bone and iodine are brighter in the one given as high energy."
        )
    evidence = Evidence.of(means)
    if evidence.fits_a_blend(calibration, shared_noise(probes)):
        raise WrongEnergiesError(
            "The pixels contradict two tube voltages: the low image is a blend that holds the high one"
        )
    if finding := evidence.contradiction(calibration):
        energies = " and ".join(calibration.energies) if calibration.energies else "the calibration"
        raise WrongEnergiesError(
            f"The pixels contradict {energies}: they show {finding}", _fitting_energies(evidence, calibration)
        )


def block_means(probes: Floats) -> Floats:
    """The slices with their noise averaged down, in blocks of a few millimetres at any usual matrix."""
    across = min(probes.shape[2:])
    return block_mean(
        probes, max(across // _SAMPLES_ACROSS, _SMALLEST_BLOCK_PX) if across >= _SMALLEST_AVERAGED_PX else 1
    )


def _both_lack_the_intercept(low: Floats, high: Floats) -> bool:
    """Whether air is near 0 and water near 1024, at both energies alike."""
    shifted_water = between(high, _SHIFTED_WATER_HU) & (np.abs(low - high) < _SAME_AT_BOTH_HU)
    return bool(
        np.percentile(high, 1) > _NO_AIR_ABOVE_HU
        and shifted_water.mean() > _LEAST_SHIFTED_SHARE
        and between(high, _HALFWAY_HU).mean() < _MOST_HALFWAY_SHARE
    )


def _fitting_energies(evidence: Evidence, refused: Calibration) -> list[Choice]:
    diameter_mm = refused.diameter_mm or ADULT_DIAMETER_MM
    common = {pair: Calibration.for_energies(*pair, diameter_mm=diameter_mm) for pair in _COMMON_ENERGIES}
    misfits = {pair: evidence.misfit(one) or 0 for pair, one in common.items() if not evidence.contradiction(one)}
    return [Choice(*pair) for pair in sorted(misfits, key=misfits.__getitem__)[:_MOST_SUGGESTIONS]]


def _sample(volume: Array) -> Floats:
    step = max(max(volume.shape[1:]) // _SAMPLES_ACROSS, 1)
    return volume[probe_indices(len(volume)), ::step, ::step].astype(np.float32).ravel()
