"""Chooses a pair's calibration: the one given, else the one saved for its scanner, else physics."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ..core.errors import DecompositionError, UnknownEnergiesError
from ..physics.calibration import Calibration
from ..physics.energy import Energy, Monoenergetic, Tube, parse_energy
from ..reading.dicom.study import Described
from ..reading.scan import Scan
from .calibration_store import recall, scanner_name
from .prepared import PreparedPair

Energies = tuple[Energy, Energy]


def resolve_energies(low: Scan | Described, high: Scan | Described, given: Sequence[str] | None) -> Energies | None:
    """The pair's energies. Those given may add to what the headers state, but not contradict it."""
    stated = low.classification.energy, high.classification.energy
    # One KVP on both images, or a KVP beside a keV, may be just the tube's setting under monoenergetic images.
    same_tube = stated[0] == stated[1] and isinstance(stated[0], Tube)
    beside_kev = {type(energy) for energy in stated} == {Tube, Monoenergetic}
    if given is None:
        return (stated[0], stated[1]) if stated[0] and stated[1] and not (same_tube or beside_kev) else None
    if isinstance(given, str) or len(given) != 2:
        raise DecompositionError(f"Two energies are needed, low then high, like 80kV,140kV; {given!r} was given.")
    energies = parse_energy(given[0]), parse_energy(given[1])
    if stated == energies[::-1] and stated != energies:
        raise DecompositionError(
            f"The volumes are swapped: the one given as low is {stated[0]}, the other {stated[1]}."
        )
    for name, header, energy in zip(("low", "high"), stated, energies, strict=True):
        yields = same_tube or (beside_kev and isinstance(header, Tube) and isinstance(energy, Monoenergetic))
        if header and not yields and not _refines(energy, header):
            raise DecompositionError(f"The {name} volume's headers say {header}, which contradicts {energy}.")
    return energies


def check_choice(
    low: Scan | Described,
    high: Scan | Described,
    calibration: Calibration | None,
    energies: Sequence[str] | None,
    *,
    adapted_with: Calibration | None = None,
) -> Calibration:
    """Refuse what the headers alone show to be unusable. Returns the calibration before any allowance for size."""
    if calibration is not None and energies is not None:
        raise DecompositionError("Give either energies or a calibration, not both.")
    if adapted_with:
        _require_as_adapted(adapted_with, calibration, resolve_energies(low, high, energies) if energies else None)
        calibration = adapted_with
    known = resolve_energies(low, high, calibration.energies if calibration else energies)
    if calibration is None:
        if known is None:
            raise UnknownEnergiesError(
                "The images do not state their two energies, so give those (like 80kV,140kV) or a calibration."
            )
        calibration = recall(scanner_name(low.header), (str(known[0]), str(known[1]))) or Calibration.for_energies(
            *known
        )
    elif known and not calibration.energies:
        require_near(calibration, Calibration.for_energies(*known))
    calibration.require_separable()
    return calibration


def for_body(calibration: Calibration, pair: PreparedPair) -> Calibration:
    """Carry a calibration over to the size of the body in the scan."""
    if not (calibration.energies and calibration.diameter_mm):
        return calibration
    size = pair.body_size
    old = Calibration.for_energies(*calibration.energies, diameter_mm=calibration.diameter_mm)
    new = Calibration.for_energies(*calibration.energies, diameter_mm=size.diameter_mm)
    iodine, ha = np.multiply(
        [calibration.iodine, calibration.ha], np.divide([new.iodine, new.ha], [old.iodine, old.ha])
    )
    source = f"{calibration.source} ({size.basis})"
    return dataclasses.replace(calibration, iodine=iodine, ha=ha, diameter_mm=size.diameter_mm, source=source)


def _require_as_adapted(adapted_with: Calibration, calibration: Calibration | None, energies: Energies | None) -> None:
    other_energies = energies and adapted_with.energies not in (None, tuple(map(str, energies)))
    if other_energies or (calibration and not np.allclose(calibration.iodine, adapted_with.iodine, rtol=0.005)):
        raise DecompositionError(
            f"Adapted weights work only with their own calibration, {adapted_with.describe()}; give no other."
        )


def _refines(given: Energy, stated: Energy) -> bool:
    """Headers often leave out a tin filter or the bins."""
    if isinstance(given, Monoenergetic) or isinstance(stated, Monoenergetic):
        return given == stated
    return given.kv == stated.kv and given.tin >= stated.tin and stated.bin_kev in (None, given.bin_kev)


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
