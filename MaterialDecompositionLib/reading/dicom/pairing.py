"""Finds the energy pairs among series."""

import itertools
from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np

from ...physics.calibration import MIN_IODINE_RATIO, slope
from ...physics.energy import Energy, Tube
from .acquisition import Comparison, Described

_ORIENTATION_TOLERANCE = 0.02
"""In direction cosines, which is about one degree. Series that differ by more are not paired."""
_FRAGMENT_SHARE = 0.8
"""A pair with less than this share of another's slices is an excerpt of that scan."""


class Pairable(Described, Protocol):
    """A series or a loaded volume that can be offered as one half of a pair."""

    @property
    def slice_count(self) -> int:
        """The number of slices, by which an excerpt is told from the whole scan."""


T = TypeVar("T", bound=Pairable)


def find_pairs(series: Sequence[T]) -> list[tuple[T, T]]:
    """Return the whole (low, high) pair that separates iodine best, for each phase and reconstruction."""
    known = [one for one in series if one.classification.energy]

    def is_repeated(index: int) -> bool:
        one = known[index]
        others = (other for other in known if other is not one and other.header.text("SOPClassUID"))
        return any(_parallel(one, other) and Comparison(one, other).are_repeats for other in others)

    ranks = {
        (low, high): (comparison.named_alike, ratio)
        for low, high in itertools.permutations(range(len(known)), 2)
        if (ratio := _iodine_ratio(known[low], known[high])) >= MIN_IODINE_RATIO
        if _parallel(known[low], known[high]) and (comparison := Comparison(known[low], known[high])).pairs_unasked
        if comparison.is_placed_in_time or not (is_repeated(low) or is_repeated(high))
        if not _may_be_blend(known[low], known[high], series)
    }

    def slices(pair: tuple[int, int]) -> int:
        return min(known[index].slice_count for index in pair)

    def is_excerpt(pair: tuple[int, int]) -> bool:
        scan = {index for other in ranks if set(other) & set(pair) for index in other}
        return any(scan & set(other) and slices(pair) < _FRAGMENT_SHARE * slices(other) for other in ranks)

    whole = [pair for pair in sorted(ranks) if not is_excerpt(pair)]
    best = [pair for pair in whole if not any(set(other) & set(pair) and ranks[other] > ranks[pair] for other in whole)]
    return [(known[low], known[high]) for low, high in best]


def energy_pairs(low: Described, high: Described) -> list[tuple[Energy, Energy]]:
    """Return all (low, high) energies of one kind that the two headers allow, the likeliest first."""
    sides = [one.classification.candidates for one in (low, high)]
    first, second = (one.classification.recorded for one in (low, high))
    if isinstance(first, Tube) and isinstance(second, Tube) and first.kv == second.kv:
        # One KVP on both images is the protocol's, and says nothing against their names.
        sides = [tuple(one for one in side if getattr(one, "kv", None) != first.kv) or side for side in sides]
    return [(one, other) for one, other in itertools.product(*sides) if _of_one_kind(one, other)]


def _of_one_kind(first: Energy, second: Energy) -> bool:
    """A bin goes with another bin, or with the whole spectrum that it is a part of."""
    if isinstance(first, Tube) and isinstance(second, Tube):
        return (first.bin_kev is None) == (second.bin_kev is None) or first.kv == second.kv
    return type(first) is type(second)


def _iodine_ratio(low: Described, high: Described) -> float:
    """The highest that the headers allow, if their likeliest energies are in this order at all."""
    ratios = [slope("iodine", first) / slope("iodine", second) for first, second in energy_pairs(low, high)]
    return max(ratios) if ratios and ratios[0] > 1 else 0


def _may_be_blend(low: Described, high: Described, series: Sequence[Described]) -> bool:
    """Whether tin is open and another image of the scan could be the low one.

    An unnamed blend beside a tin image looks just like a low image beside one without tin, so pixels cannot tell.
    """
    if not high.classification.rivals:
        return False
    others = [one for one in series if one is not low and one is not high and one.classification.usable]
    doubles = [one for one in others if one.classification.energy in (None, low.classification.energy)]
    return any(
        not (comparison.other_occasion or comparison.other_reconstruction or comparison.other_phase)
        for comparison in (Comparison(one, high) for one in doubles if _parallel(one, high))
    )


def _parallel(low: Described, high: Described) -> bool:
    first, second = (np.resize(np.array(one.header.get("ImageOrientationPatient", 0), float), 6) for one in (low, high))
    return bool(np.allclose(first, second, atol=_ORIENTATION_TOLERANCE))
