"""Which exam a pair belongs to, when it was scanned, and what a radiologist would call it."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from .acquisition import PATIENT_KEYWORDS, SIMULTANEOUS_S, Described, agent_given, comparable
from .names import Name
from .pairing import Pairable, T
from .timing import DATE_DIGITS, DAY_S, seconds, seconds_apart

UNSTATED_LABEL = "Scan"
"""How the anonymous label of a pair begins whose phase the headers do not state."""

_UNENHANCED = "unenhanced"
_USUAL_ORDER = (
    *(_UNENHANCED, "early arterial", "arterial", "late arterial", "early venous", "venous", "late venous"),
    *("nephrographic", "delayed"),
)
_AGENT_PHASES = {
    "PRE_CONTRAST": _UNENHANCED,
    "ARTERIAL": "arterial",
    "VENOUS": "venous",
    "PORTAL_VENOUS": "venous",
    "DELAYED": "delayed",
}
"""The terms of Contrast/Bolus Agent Phase that name a phase (PS3.3 C.7.6.16.2.12)."""
_KERNEL_CODE = re.compile(r"[A-Za-z]{1,2}(\d\d[a-z]?( \d)?)?|STANDARD|SOFT|DETAIL|BONE|BONEPLUS|LUNG|EDGE")
"""The vendors' own names of kernels, which name no patient."""
_PLACEHOLDER = re.compile(r"(ANON(YM(OUS|I[SZ]ED)?)?|UNKNOWN|NONE|REMOVED|PATIENT|NAME|ID|N/?A|[\W_0X])*")
"""What anonymisers write for every patient alike."""


def patient_key(described: Described) -> str:
    """Return a text that is equal for two series of one patient, and empty if the headers do not say who it is.

    It holds identifiers.
    """
    identity, name, birth_date = _patient(described)
    is_nobody = _PLACEHOLDER.fullmatch(identity) and _PLACEHOLDER.fullmatch(name)
    return "" if is_nobody else "\\".join((identity, name, birth_date))


def exam_key(described: Described) -> Hashable:
    """Return a key that is equal for the series of one patient's study. Volumes without headers all share one."""
    return _patient(described), described.header.text("StudyInstanceUID") or described.header.text("StudyDate")


def in_time_order(pairs: Sequence[tuple[T, T]]) -> list[tuple[T, T]]:
    """Return one exam's pairs, the earliest first.

    Without times, they go by their numbers or the phases' usual order.
    """
    scans = [_Scan(*pair) for pair in pairs]
    return [pairs[index] for index in _order(scans)]


def phase_labels(pairs: Sequence[tuple[T, T]], *, anonymous: bool = False) -> list[str]:
    """Return a short label for each (low, high) pair of one exam, in the order given. No two are alike.

    A label is the contrast or cardiac phase if the headers state one, and otherwise the time and the series' name.
    Whatever sets apart two pairs of one phase follows, as in "Venous, Br40" and "Venous, Br60".

    `anonymous` labels hold no time of day and no free text from the headers, which might name the patient. They count
    the scans in their place: "Scan 2", or "Venous, scan 2".
    """
    scans = [_Scan(*pair) for pair in pairs]
    order = _order(scans)
    scans = [scans[index] for index in order]
    moments = _moments(scans)
    parts = []
    for scan, phase, moment in zip(scans, _believed_phases(scans, moments), moments, strict=True):
        when = f"scan {moment + 1}" if anonymous else scans[moments.index(moment)].clock
        stated = ", ".join(filter(None, (phase.capitalize(), scan.heartbeat)))
        unstated = f"{UNSTATED_LABEL} {moment + 1}" if anonymous else f"{when} {scan.title}".strip()
        parts.append([stated or unstated or UNSTATED_LABEL, scan.delay, when, *scan.details(anonymous=anonymous)])
    labels = dict(zip(order, _numbered(_told_apart(parts)), strict=True))
    return [labels[index] for index in range(len(pairs))]


def scan_label(series: Pairable) -> str:
    """Return the series' time, cardiac phase and name, which tell it apart without a look at the rest of the exam."""
    scan = _Scan(series, series)
    return " ".join(filter(None, (scan.clock, scan.heartbeat, scan.title)))


@dataclass(frozen=True)
class _Scan:
    """What one pair's headers say. Each text is empty where they do not."""

    low: Pairable
    high: Pairable

    @cached_property
    def name(self) -> Name:
        return Name(self.low.name)

    @property
    def title(self) -> str:
        return self.name.title

    @cached_property
    def recorded_phase(self) -> str:
        """From the scanner's attributes, as opposed to a name."""
        if agent_given(self.low.header) is False:
            return _UNENHANCED
        return _AGENT_PHASES.get(self.low.header.text("ContrastBolusAgentPhase").upper(), "")

    @cached_property
    def phase(self) -> str:
        """Empty also where the clues disagree."""
        named = self.name.stated_phases | Name(self.high.name).stated_phases
        if len(named) != 1:
            return self.recorded_phase
        (phase,) = named
        is_contradicted = phase == _UNENHANCED and agent_given(self.low.header)
        return phase if phase.endswith(self.recorded_phase) and not is_contradicted else ""

    @property
    def percent(self) -> float | None:
        recorded = self.low.header.get("NominalPercentageOfCardiacPhase")
        return self.name.stated_percent if recorded is None else float(recorded)

    @property
    def heartbeat(self) -> str:
        return "" if self.percent is None else f"{self.percent:g} % R-R"

    @property
    def delay(self) -> str:
        return " ".join(self.name.delays)

    @cached_property
    def start_s(self) -> float | None:
        return seconds(self.low.header)

    @property
    def clock(self) -> str:
        if self.start_s is None:
            return ""
        minutes, second = divmod(int(self.start_s), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"

    @property
    def date(self) -> str:
        stamps = map(self.low.header.text, ("FrameAcquisitionDateTime", "AcquisitionDate", "AcquisitionDateTime"))
        return next(filter(None, stamps), "")[:DATE_DIGITS]

    def number(self, keyword: str) -> int | None:
        text = self.low.header.text(keyword)
        return int(text) if text.isdecimal() else None

    def details(self, *, anonymous: bool) -> list[str]:
        """What may set it apart from another pair of its phase, the most telling first."""
        header = self.low.header
        kernel = header.text("ConvolutionKernel").replace("\\", " ")
        thickness_mm = abs(float(header.get("SliceThickness", 0)))
        point, series = self.number("TemporalPositionIndex"), self.number("SeriesNumber")
        energies = [one.classification.energy for one in (self.low, self.high)]
        return [
            "" if point is None else f"time point {point}",
            "" if anonymous and not _KERNEL_CODE.fullmatch(kernel) else kernel,
            f"{thickness_mm:g} mm" if thickness_mm else "",
            "" if anonymous else self.title,
            "{} and {}".format(*energies) if all(energies) else "",
            "" if series is None else f"series {series}",
        ]

    def is_simultaneous(self, other: "_Scan") -> bool:
        """Whether the two are reconstructions of one scan. Without times, only their numbers or names can deny it."""
        if self.start_s is not None and other.start_s is not None:
            apart_s = seconds_apart(self.low.headers, other.low.headers) or 0
            if min(apart_s, abs(self.start_s - other.start_s)) > SIMULTANEOUS_S:
                return False
        elif self.number("AcquisitionNumber") != other.number("AcquisitionNumber"):
            return False
        return self.name.phases == other.name.phases


def _patient(described: Described) -> tuple[str, ...]:
    return tuple(comparable(described.header.text(keyword)) for keyword in PATIENT_KEYWORDS)


def _order(scans: list[_Scan]) -> list[int]:
    """The scans' indices, sorted by each clue in turn that all of them have."""
    clues: list[Sequence[float | str | None]] = [
        [scan.date or None for scan in scans],
        _past_midnight([scan.start_s for scan in scans], are_dated=len({scan.date for scan in scans} - {""}) > 1),
        [scan.number("AcquisitionNumber") for scan in scans],
        [_USUAL_ORDER.index(scan.phase) if scan.phase in _USUAL_ORDER else None for scan in scans],
        [scan.number("TemporalPositionIndex") for scan in scans],
        [scan.percent for scan in scans],
        [scan.number("SeriesNumber") for scan in scans],
    ]
    shared = [clue for clue in clues if None not in clue]
    return sorted(range(len(scans)), key=lambda index: [clue[index] for clue in shared])


def _past_midnight(times_s: list[float | None], *, are_dated: bool) -> list[float | None]:
    """No exam takes half a day, so a time that long before the last belongs to the next morning."""
    if are_dated:
        return times_s
    last_s = max(filter(None, times_s), default=0)
    return [time + DAY_S if time and last_s - time > DAY_S / 2 else time for time in times_s]


def _moments(scans: list[_Scan]) -> list[int]:
    """For each pair, which of the exam's scans it was reconstructed from, counting from 0."""
    firsts: list[_Scan] = []
    moments = []
    for scan in scans:
        moments.append(next((n for n, first in enumerate(firsts) if scan.is_simultaneous(first)), len(firsts)))
        if moments[-1] == len(firsts):
            firsts.append(scan)
    return moments


def _believed_phases(scans: list[_Scan], moments: list[int]) -> list[str]:
    """Each scan's phase, unless the rest of the exam shows that its name is not to be believed."""
    phases = [scan.phase for scan in scans]
    for first, second in itertools.combinations(range(len(scans)), 2):
        earlier, later = scans[first], scans[second]
        if moments[first] == moments[second]:
            continue
        # One name on scans of two moments is the protocol's.
        if earlier.name.without_energy == later.name.without_energy:
            phases[first], phases[second] = earlier.recorded_phase, later.recorded_phase
        is_after = earlier.start_s and later.start_s and earlier.start_s != later.start_s
        if is_after and later.phase == _UNENHANCED and earlier.phase not in ("", _UNENHANCED):
            phases[second] = ""
    return phases


def _told_apart(parts: list[list[str]]) -> list[str]:
    """Each row's first part, followed by those of its others in which it differs from a row that would read alike."""
    labels = [row[0] for row in parts]
    for column in list(zip(*parts, strict=True))[1:]:
        values = defaultdict(set)
        for label, value in zip(labels, column, strict=True):
            values[label.casefold()].add(value.casefold())
        labels = [
            f"{label}, {value}" if value and len(values[label.casefold()]) > 1 else label
            for label, value in zip(labels, column, strict=True)
        ]
    return labels


def _numbered(labels: list[str]) -> list[str]:
    """With a number after each of those that nothing else tells apart."""
    counts = Counter(label.casefold() for label in labels)
    taken, numbered = set(counts), []
    for label in labels:
        if counts[label.casefold()] > 1:
            label = next(one for n in itertools.count(1) if (one := f"{label} ({n})").casefold() not in taken)
            taken.add(label.casefold())
        numbered.append(label)
    return numbered
