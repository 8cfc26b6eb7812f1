"""An exam's phases, and which of them a user means by a name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .names import Name
from .phases import UNSTATED_LABEL, in_time_order, phase_labels
from .series import Series

_PART_OF_LABEL = re.compile(r"^(\d\d:\d\d:\d\d) (.+)|^(\d+) % R-R$|^(?:Early|Late) (arterial|venous)$")
"""A time and a name, a cardiac phase's number, or an early or late phase's family: each may be given alone."""


@dataclass(frozen=True, eq=False)
class Phase:
    """One pair of an exam. `decompose(*phase.pair)` takes it."""

    label: str
    """What a radiologist would call it, which may be its time and its series' name."""
    anonymous_label: str
    """The same for tables and folders, where a time and a name give way to "Scan 2"."""
    low: Series
    high: Series

    @property
    def pair(self) -> tuple[Series, Series]:
        """The low-energy and the high-energy series."""
        return self.low, self.high

    @property
    def is_stated(self) -> bool:
        """Whether the headers say which phase it is."""
        return not self.anonymous_label.startswith(UNSTATED_LABEL)

    def __repr__(self) -> str:
        return f"Phase({self.label!r})"


def phases_of(pairs: Sequence[tuple[Series, Series]]) -> list[Phase]:
    """Return one exam's pairs with their labels, the earliest first."""
    ordered = in_time_order(pairs)
    labels = zip(phase_labels(ordered), phase_labels(ordered, anonymous=True), ordered, strict=True)
    return [Phase(label, anonymous, *pair) for label, anonymous, pair in labels]


def matching(phases: Sequence[Phase], name: str) -> list[Phase]:
    """Return the phase with this label, or else all whose labels have these parts. Case and punctuation do not count.

    "venous" finds both "Venous, Br40" and "Venous, Br60", but not "10:15:00 Liver venous", whose phase is in doubt.
    """
    whole = [phase for phase in phases if slug(name) in (slug(phase.label), slug(phase.anonymous_label))]
    parts = [_meanings(part) for part in name.split(",")]
    return whole or [phase for phase in phases if all(part & _parts(phase) for part in parts)]


def slug(label: str) -> str:
    """Return the label's words in lower case, with hyphens between them, as a file or folder may be named."""
    return "-".join(re.findall(r"[^\W_]+", label.casefold()))


def _meanings(part: str) -> set[str]:
    """The text itself and, for one word such as "portal" or "native", the phase that it stands for."""
    return {slug(part), *(Name(part).stated_phases if part.strip().isalpha() else ())} - {""}


def _parts(phase: Phase) -> set[str]:
    parts = [*phase.label.split(", "), *phase.anonymous_label.split(", ")]
    shorter = [one for part in parts if (match := _PART_OF_LABEL.match(part)) for one in match.groups() if one]
    return set(map(slug, parts + shorter))
