"""Finds the energy pairs among a study's series."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Protocol, Self, TypeVar

import numpy as np

from ...core.errors import DecompositionError, UnknownEnergiesError
from ...physics.calibration import MIN_IODINE_RATIO, slope
from ...physics.energy import shares_exposure
from .classify import Classification, name_without_energy
from .header import Header
from .series import Series, acquisition_time, files_under, find_series

_SIMULTANEOUS_S = 2.0
_ONE_PHASE_S = 10.0
_PHASES = {
    "unenhanced": r"native|nativ|plain|pre|unenhanced|non ?contrast|nc|wo",
    "arterial": r"art|arterial|cortico\w*",
    "venous": r"ven|venous|portal|pv|pvp",
    "nephrographic": r"nephro\w*",
    "delayed": r"delay\w*|late|equilibrium|excret\w*|urogra\w*",
}
_DUAL_SOURCE = re.compile(r"(?<![a-z])[ab][ _](sn)?\d+ ?kv", re.IGNORECASE)
_MUST_AGREE = ("StudyInstanceUID", "ConvolutionKernel", "ContrastBolusAgent", "NominalPercentageOfCardiacPhase")


class Described(Protocol):
    """A series, or a volume that was loaded from one."""

    @property
    def name(self) -> str: ...
    @property
    def header(self) -> Header: ...
    @property
    def classification(self) -> Classification: ...


T = TypeVar("T", bound=Described)


@dataclass(frozen=True)
class Study:
    """The series under a folder. `decompose(*study.pairs[0])` and `decompose(*study.pick(3, 4))` take them."""

    folder: Path
    series: list[Series]

    @classmethod
    def scan(cls, folder: str | PathLike[str]) -> Self:
        path = Path(folder)
        if not path.exists():
            raise DecompositionError(f"{path} does not exist.")
        series = find_series(files_under(path) if path.is_dir() else [path])
        if not series:
            raise DecompositionError(f"{path} holds no DICOM images; give a study folder, or a low and a high volume.")
        return cls(path, series)

    @cached_property
    def pairs(self) -> list[tuple[Series, Series]]:
        return find_pairs(self.series)

    def number(self, series: Series) -> int:
        return next(number for number, other in enumerate(self.series, 1) if other is series)

    def pick(self, low: int, high: int) -> tuple[Series, Series]:
        """By the numbers that `describe` shows."""
        for number in (low, high):
            if not 1 <= number <= len(self.series):
                raise DecompositionError(f"There is no series {number}: {self.folder} holds 1 to {len(self.series)}.")
        return self.series[low - 1], self.series[high - 1]

    def only_pair(self) -> tuple[Series, Series]:
        if len(self.pairs) == 1:
            return self.pairs[0]
        if self.pairs:
            choices = "; ".join(map(self._describe_pair, self.pairs))
            raise DecompositionError(f"{self.folder} holds {len(self.pairs)} pairs, so pick one: {choices}.")
        if any(series.classification.kind == "unknown" for series in self.series):
            raise UnknownEnergiesError(
                f"The series in {self.folder} do not state their energies; "
                "name two with --series (`inspect` lists them), and give their --energies."
            )
        raise DecompositionError(
            f"{self.folder} holds no two energies of one patient, phase and reconstruction that lie far enough "
            "apart; `inspect` shows what it holds."
        )

    def describe(self) -> str:
        lines = []
        for number, series in enumerate(self.series, 1):
            verdict = series.classification
            slices = f"{len(series.frames)} slice{'s' * (len(series.frames) > 1)}"
            what = verdict.energy or ("energy unknown" if verdict.usable else "not an input")
            lines.append(f"{number:>3}  {series.name!r}, {slices}: {what} ({verdict.reason})")
            lines += [f"     {path} is truncated or damaged" for path in series.damaged]
        lines += [f"Pair: {self._describe_pair(pair)}" for pair in self.pairs]
        return "\n".join(lines if self.pairs else [*lines, "No pair: no two usable energies belong to one scan."])

    def _describe_pair(self, pair: tuple[Series, Series]) -> str:
        low, high = pair
        return f"--series {self.number(low)},{self.number(high)} ({low.name!r} with {high.name!r})"


def find_pairs(series: Sequence[T]) -> list[tuple[T, T]]:
    """For each phase and reconstruction, the (low, high) pair that separates iodine best."""
    known = [one for one in series if one.classification.energy]
    ratios = {
        (low, high): ratio
        for low, high in itertools.permutations(range(len(known)), 2)
        if (ratio := _iodine_ratio(known[low], known[high])) >= MIN_IODINE_RATIO
        if _one_scan(known[low], known[high])
    }

    def rank(pair: tuple[int, int]) -> tuple[bool, float]:
        return _named_alike(*(known[index] for index in pair)), ratios[pair]

    def outranked(pair: tuple[int, int]) -> bool:
        return any(set(other) & set(pair) and rank(other) > rank(pair) for other in ratios)

    return [(known[low], known[high]) for low, high in sorted(ratios) if not outranked((low, high))]


def same_patient(first: Header, second: Header) -> bool:
    """Unless the headers say otherwise."""
    for keyword in ("PatientID", "PatientName", "PatientBirthDate"):
        values = {header.text(keyword).upper().rstrip("^") for header in (first, second)} - {""}
        if len(values) > 1:
            return False
    return True


def _iodine_ratio(low: Described, high: Described) -> float:
    first, second = low.classification.energy, high.classification.energy
    if first is None or second is None or type(first) is not type(second):
        return 0
    return slope("iodine", first) / slope("iodine", second)


def _one_scan(low: Described, high: Described) -> bool:
    first, second = low.header, high.header
    if not same_patient(first, second) or any(first.text(tag) != second.text(tag) for tag in _MUST_AGREE):
        return False
    for keyword in ("SliceThickness", "ImageOrientationPatient"):
        a, b = (np.array(header.get(keyword, 0), float) for header in (first, second))
        if not np.allclose(a, b, atol=0.02):
            return False
    if _phase(low.name) != _phase(high.name):
        return False
    starts = [_start_s(one.header) for one in (low, high)]
    apart_s = None if starts[0] is None or starts[1] is None else abs(starts[0] - starts[1])
    # Monoenergetic images, bins and two tubes' images come from one exposure; other kV scans may be sequential.
    energy = low.classification.energy
    if energy and not shares_exposure(energy) and not _DUAL_SOURCE.search(low.name):
        enhanced = first.text("ContrastBolusAgent").upper() not in ("", "NONE", "NO")
        return _named_alike(low, high) and not (enhanced and apart_s is not None and apart_s > _ONE_PHASE_S)
    if apart_s is not None:
        return apart_s <= _SIMULTANEOUS_S
    numbers = {one.header.text("AcquisitionNumber") for one in (low, high)} - {""}
    return len(numbers) < 2 and _named_alike(low, high)


def _named_alike(low: Described, high: Described) -> bool:
    names = [one.header.text("SeriesDescription") if one.header.dataset else one.name for one in (low, high)]
    return name_without_energy(names[0]) == name_without_energy(names[1])


def _phase(name: str) -> set[str]:
    words = name_without_energy(name)
    delays = set(re.findall(r"\b\d+ ?(?:s|sec|min)\b", words))
    return delays | {phase for phase, pattern in _PHASES.items() if re.search(rf"\b({pattern})\b", words)}


def _start_s(header: Header) -> int | None:
    """Seconds since midnight."""
    match = re.match(r"(\d\d):?(\d\d):?(\d\d)", acquisition_time(header))
    return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3]) if match else None
