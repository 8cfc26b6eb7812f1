"""Refuses volumes that would give plausible but wrong maps."""

import numpy as np

from ..core.arrays import Array, Floats
from ..core.errors import Choice, DecompositionError, WrongEnergiesError
from ..core.filters import block_mean
from ..core.grid import probe_indices
from ..physics.calibration import ADULT_DIAMETER_MM, Calibration
from ..reading.coverage import out_of_range
from .evidence import Evidence
from .shared_noise import shared_noise

_COMMON_ENERGIES = (
    *(("100kV", "140kV"), ("80kV", "140kV"), ("100kV", "Sn140kV"), ("80kV", "Sn140kV"), ("100kV", "Sn150kV")),
    *(("90kV", "Sn150kV"), ("80kV", "Sn150kV"), ("70kV", "Sn150kV"), ("140kV[25-65]", "140kV[65-140]")),
    *(("40keV", "70keV"), ("50keV", "70keV"), ("70keV", "100keV"), ("50keV", "100keV"), ("40keV", "100keV")),
    *(("70keV", "140keV"), ("50keV", "150keV"), ("40keV", "140keV")),
)
_MOST_SUGGESTIONS = 3


def require_hounsfield(volume: Array, name: str) -> None:
    if volume.dtype.kind == "f" and not all(np.isfinite(one).all() for one in volume):
        raise DecompositionError(f"The {name} volume holds values that are not finite (NaN or infinity).")
    values = _sample(volume)
    lowest, highest = values.min(), values.max()
    if volume.itemsize == 1 or (lowest < highest and max(-lowest, highest) <= 5):
        raise DecompositionError(f"The {name} volume is not in HU: its values run from {lowest:.3g} to {highest:.3g}.")
    if np.mean(values > 5000) > 0.2:
        raise DecompositionError(f"The {name} volume is not in HU: much of it lies above 5000.")


def require_one_scale(low: Array, high: Array) -> None:
    """Air and water read about alike at every energy."""
    first, second = (np.percentile(_sample(volume), (2, 25, 50, 75)) for volume in (low, high))
    offsets = first - second
    if (
        min(first[0], second[0]) < -900
        and np.ptp(offsets) < 200
        and 900 < abs(offsets.mean()) < 1150
        and np.ptp(first) > 500
    ):
        raise DecompositionError(
            f"One volume is not in HU: the two differ by about {abs(offsets.mean()):.0f} throughout."
        )


def require_distinct(low: Array, high: Array) -> None:
    if all(np.array_equal(first, second) for first, second in zip(low, high, strict=True)):
        raise DecompositionError("The low and high volumes are identical; two different energies are needed.")


def require_plausible(probes: Floats, calibration: Calibration) -> None:
    """Judge some slices, as (energy, slice, row, column) with NaN for no data, by what materials can look like."""
    means = block_means(probes)
    low, high = blocks = means.reshape(2, -1)
    measured = np.isfinite(blocks).all(axis=0) & ~out_of_range(blocks).any(axis=0)
    if not measured.any():
        raise DecompositionError("The low and high volumes hold no data in the same place.")
    low, high = low[measured], high[measured]
    # With the rescale intercept left out, air is near 0 and water near 1024, at both energies alike.
    shifted_water = (np.abs(high - 1024) < 130) & (np.abs(low - high) < 80)
    if np.percentile(high, 1) > -200 and shifted_water.mean() > 0.05 and np.mean(np.abs(high - 500) < 300) < 0.2:
        raise DecompositionError(
            "The volumes are not in HU: water lies near 1000, as if the intercept was not applied."
        )
    # Bone and iodine are brighter at the low energy, and nothing in a body is much darker there.
    iodine = calibration.equivalents(np.stack([low, high]))[0][np.maximum(low, high) > 60]
    brighter, darker = (iodine > 2.5).sum(), (iodine < -2.5).sum()
    if darker > 3 * brighter + 4:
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
    return block_mean(probes, max(across // 128, 4) if across >= 32 else 1)


def _fitting_energies(evidence: Evidence, refused: Calibration) -> list[Choice]:
    diameter_mm = refused.diameter_mm or ADULT_DIAMETER_MM
    common = {pair: Calibration.for_energies(*pair, diameter_mm=diameter_mm) for pair in _COMMON_ENERGIES}
    misfits = {pair: evidence.misfit(one) or 0 for pair, one in common.items() if not evidence.contradiction(one)}
    return [Choice(*pair) for pair in sorted(misfits, key=misfits.__getitem__)[:_MOST_SUGGESTIONS]]


def _sample(volume: Array) -> Floats:
    step = max(max(volume.shape[1:]) // 128, 1)
    return volume[probe_indices(len(volume)), ::step, ::step].astype(np.float32).ravel()
