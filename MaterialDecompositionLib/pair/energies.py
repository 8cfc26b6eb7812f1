"""Settles a pair's energies from the headers' clues, the user's word and the pixels."""

from collections.abc import Callable, Sequence

from ..core.errors import Choice, DecompositionError, UnknownEnergiesError
from ..physics.calibration import MIN_IODINE_RATIO, Calibration
from ..physics.energy import Energy, Monoenergetic, Tube, parse_energy
from ..reading.dicom.acquisition import Described
from ..reading.dicom.pairing import energy_pairs
from .evidence import Evidence

Energies = tuple[Energy, Energy]

# In the units of `Evidence.misfit`, where 0.1 is a tenth of a ratio.
_GOOD_FIT = 0.1
_CLEAR_LEAD = 0.1


def allowed_energies(low: Described, high: Described) -> list[Energies]:
    """The pairs that the headers allow, the likeliest first. Unusable ones are kept only if there is no other."""
    # One KVP on both images, or a KVP beside a keV, may be just the tube's setting under monoenergetic images.
    if _share_one_tube(low, high):
        return []
    pairs = energy_pairs(low, high)
    return [pair for pair in pairs if Calibration.for_energies(*pair).iodine_ratio >= MIN_IODINE_RATIO] or pairs[:1]


def stated_energies(low: Described, high: Described, given: Sequence[str], *, outrank_names: bool) -> Energies:
    """The energies given, which may add tin or bins to what the scanner recorded, but not contradict it."""
    if isinstance(given, str) or len(given) != 2:
        raise DecompositionError(f"Two energies are needed, low then high, like 80kV,140kV; {given!r} was given.")
    energies = parse_energy(given[0]), parse_energy(given[1])
    found = low.classification, high.classification
    if energies[0] != energies[1] and (found[1].energy, found[0].energy) == energies:
        raise DecompositionError(
            f"The volumes are swapped: the one given as low is {found[0].energy}, the other {found[1].energy}."
        )
    has_kev = any(isinstance(one.energy, Monoenergetic) for one in found)
    for name, one, energy in zip(("low", "high"), found, energies, strict=True):
        binding = one.recorded if outrank_names else one.energy
        is_setting = isinstance(binding, Tube) and has_kev and isinstance(energy, Monoenergetic)
        if binding is None or is_setting or _share_one_tube(low, high):
            continue
        if not any(_refines(energy, candidate, binds_filter=not outrank_names) for candidate in one.candidates):
            raise DecompositionError(f"The {name} volume's headers say {binding}, which contradicts {energy}.")
    return energies


def settle(allowed: list[Energies], evidence: Evidence, calibrate: Callable[[Energies], Calibration]) -> Energies:
    """The one pair that the pixels leave, or that fits them well and clearly best. Otherwise the user is asked."""
    calibrations = {pair: calibrate(pair) for pair in allowed}
    left = [pair for pair, calibration in calibrations.items() if not evidence.contradiction(calibration)]
    if len(left) == 1:
        return left[0]
    misfits = {pair: misfit for pair in left if (misfit := evidence.misfit(calibrations[pair])) is not None}
    if misfits:
        best, second, *_ = sorted(misfits, key=misfits.__getitem__)
        if misfits[best] < _GOOD_FIT and misfits[second] > misfits[best] + _CLEAR_LEAD:
            return best
    raise UnknownEnergiesError(
        "The headers leave the energies open, and the pixels do not settle them",
        [Choice(str(low), str(high)) for low, high in allowed],
    )


def _share_one_tube(low: Described, high: Described) -> bool:
    return isinstance(low.classification.energy, Tube) and low.classification == high.classification


def _refines(given: Energy, stated: Energy, *, binds_filter: bool) -> bool:
    """Headers often leave out a filter or the bins, and what they say of those may be no more than a name."""
    if isinstance(given, Monoenergetic) or isinstance(stated, Monoenergetic):
        return given == stated
    keeps_filter = given.tin >= stated.tin and given.gold >= stated.gold and stated.bin_kev in (None, given.bin_kev)
    return given.kv == stated.kv and (keeps_filter or not binds_filter)
