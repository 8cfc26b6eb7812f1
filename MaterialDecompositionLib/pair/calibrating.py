"""Chooses a pair's calibration: the one given, else the one saved for its scanner, else physics."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from ..core.errors import DecompositionError, UnknownEnergiesError
from ..physics.calibration import Calibration
from ..reading.dicom.acquisition import Described
from ..reading.scan import Scan
from .calibration_store import recall, scanner_name
from .checks import block_means
from .energies import Energies, allowed_energies, settle, stated_energies
from .evidence import Evidence
from .prepared import PreparedPair


def resolve_energies(
    low: Described, high: Described, given: Sequence[str] | None, prepare: Callable[[], PreparedPair] | None = None
) -> Energies | None:
    """The pair's energies, or None if nothing states them. Where the headers leave them open, the pixels decide.

    Volumes whose pixels have not been read get the likeliest. With `prepare`, the caller keeps the aligned pair.
    """
    if given is not None:
        return stated_energies(low, high, given, outrank_names=True)
    allowed = allowed_energies(low, high)
    if len(allowed) > 1 and isinstance(low, Scan) and isinstance(high, Scan):
        pair = prepare() if prepare else PreparedPair(low, high)
        evidence = Evidence.of(block_means(pair.probes()))
        return settle(allowed, evidence, lambda energies: for_body(_saved_or_physics(low, energies), pair))
    return next(iter(allowed), None)


def check_choice(
    low: Described,
    high: Described,
    calibration: Calibration | None,
    energies: Sequence[str] | None,
    *,
    adapted_with: Calibration | None = None,
    prepare: Callable[[], PreparedPair] | None = None,
) -> Calibration:
    """Refuse what the headers show to be unusable. Returns the calibration before any allowance for size."""
    if calibration is not None and energies is not None:
        raise DecompositionError("Give either energies or a calibration, not both.")
    if adapted_with:
        _require_as_adapted(adapted_with, calibration, resolve_energies(low, high, energies) if energies else None)
        calibration = adapted_with
    if calibration is None:
        known = resolve_energies(low, high, energies, prepare)
        if known is None:
            raise UnknownEnergiesError("The images do not state their two energies")
        calibration = _saved_or_physics(low, known)
    elif calibration.energies:
        # A file may be one for another protocol, so it does not outrank a name as the user's own word does.
        stated_energies(low, high, calibration.energies, outrank_names=bool(energies))
    elif allowed := allowed_energies(low, high):
        expected = [Calibration.for_energies(*pair) for pair in allowed]
        require_near(calibration, min(expected, key=lambda one: abs(one.iodine_ratio - calibration.iodine_ratio)))
    calibration.require_separable()
    return calibration


def for_body(calibration: Calibration, pair: PreparedPair) -> Calibration:
    """Carry a calibration over to the median size of the body in the scan."""
    if not calibration.depends_on_size:
        return calibration
    source = f"{calibration.source} ({pair.sizes.basis})"
    return dataclasses.replace(calibration.carried_to(pair.sizes.median_mm), source=source)


def _require_as_adapted(adapted_with: Calibration, calibration: Calibration | None, energies: Energies | None) -> None:
    other_energies = energies and adapted_with.energies not in (None, tuple(map(str, energies)))
    if other_energies or (calibration and not np.allclose(calibration.iodine, adapted_with.iodine, rtol=0.005)):
        raise DecompositionError(
            f"Adapted weights work only with their own calibration, {adapted_with.describe()}; give no other."
        )


def _saved_or_physics(low: Described, energies: Energies) -> Calibration:
    return recall(scanner_name(low.header), (str(energies[0]), str(energies[1]))) or Calibration.for_energies(*energies)


def require_near(calibration: Calibration, expected: Calibration) -> None:
    """The slopes must be possible at the energies that `expected` was worked out for."""
    assert expected.energies is not None
    expected.require_separable()
    ratios = np.divide(calibration.iodine, expected.iodine)
    # A tube's slope has room for other filtration, and for tin that the headers leave out.
    lowest, highest = (0.5, 1.5) if expected.diameter_mm else (0.75, 1.3)
    if ratios.min() < lowest or ratios.max() > highest:
        raise DecompositionError(
            f"The calibration's iodine slopes {calibration.iodine} contradict the energies {expected.energies[0]} "
            f"and {expected.energies[1]}, which give about ({expected.iodine[0]:.1f}, {expected.iodine[1]:.1f})."
        )
