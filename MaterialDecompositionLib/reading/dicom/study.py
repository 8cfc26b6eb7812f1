"""A folder's series, the energy pairs among them, and their exams and phases."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

from ...core.errors import (
    Choice,
    ChoiceError,
    DecompositionError,
    SeveralExamsError,
    UnknownPhaseError,
    UnlabelledSeriesError,
    UnpairedError,
)
from ..paths import files_under
from .choosing import Phase, matching, phases_of
from .pairing import find_pairs
from .phases import exam_key, patient_key
from .series import Series, find_series


@dataclass(frozen=True)
class Study:
    """The DICOM `series` under a `folder`, with the energy pairs among them. `Study.scan` makes one.

    `decompose(*study.phase("venous"))` and `decompose(*study.pick(3, 4))` take a pair.
    """

    folder: Path
    series: list[Series]

    @classmethod
    def scan(cls, folder: str | PathLike[str]) -> Self:
        """Return the study in `folder` and all below it, from the headers alone. Refuses if it holds no images."""
        path = Path(folder)
        if not path.exists():
            raise DecompositionError(f"{path} does not exist.")
        series = find_series(files_under(path) if path.is_dir() else [path])
        if not series:
            raise DecompositionError(f"{path} holds no DICOM images; give a study folder, or a low and a high volume.")
        return cls(path, series)

    @cached_property
    def pairs(self) -> list[tuple[Series, Series]]:
        """The (low, high) pairs that are safe to use unasked, one for each phase and reconstruction."""
        return find_pairs(self.series)

    def number(self, series: Series) -> int:
        """Return the number, from 1, under which `describe` lists this `series`."""
        return next(number for number, other in enumerate(self.series, 1) if other is series)

    def pick(self, low: int, high: int) -> tuple[Series, Series]:
        """Return the two series that `describe` lists under the numbers `low` and `high`."""
        for number in (low, high):
            if not 1 <= number <= len(self.series):
                raise DecompositionError(f"There is no series {number}: {self.folder} holds 1 to {len(self.series)}.")
        return self.series[low - 1], self.series[high - 1]

    @cached_property
    def exams(self) -> list["Study"]:
        """The series of each patient's study that has a pair. One patient's are together, the earliest first."""
        return [Study(self.folder, self._series_of(phases)) for phases in self._phases_by_exam]

    @property
    def phases(self) -> list[Phase]:
        """The pairs under their labels, the earliest first. Refuses unless the folder holds exactly one exam."""
        exams = self._phases_by_exam
        if len(exams) == 1:
            return exams[0]
        if exams:
            patients = len({patient_key(phases[0].low) for phases in exams})
            held = f"the exams of {patients} patients" if patients > 1 else f"{len(exams)} exams"
            raise SeveralExamsError(f"{self.folder} holds {held}", list(map(self._choice, self.pairs)))
        if any(series.classification.kind == "unknown" for series in self.series):
            raise UnlabelledSeriesError(f"The series in {self.folder} do not state their energies")
        raise UnpairedError(
            f"{self.folder} holds no two energies of one patient, phase and reconstruction that lie far enough apart"
        )

    def phase(self, name: str) -> tuple[Series, Series]:
        """Return the (low, high) pair of the one phase that `name` fits: a label or a part of one, in any case."""
        return self.one_phase(name, UnknownPhaseError).pair

    def one_phase(self, name: str, refusal: type[ChoiceError]) -> Phase:
        """Return the phase that `name` fits. Raises `refusal`, with the choices, if there is none or several."""
        first, *others = found = self._matching(name, refusal)
        if others:
            raise refusal(f"{name!r} fits {len(found)} phases in {self.folder}", self.choices(found))
        return first

    def phases_named(self, names: str | Iterable[str]) -> list[Phase]:
        """Return the phases that `names` fit, or every phase if there are no names. Each name must fit one."""
        names = [names] if isinstance(names, str) else names
        found = [phase for name in names for phase in self._matching(name, UnknownPhaseError)]
        return [phase for phase in self.phases if phase in found or not found]

    def only_pair(self) -> tuple[Series, Series]:
        """Return the study's one (low, high) pair. Refuses, with the choices, unless there is exactly one."""
        if len(self.phases) > 1:
            raise UnknownPhaseError(f"{self.folder} holds {len(self.phases)} phases", self.choices(self.phases))
        return self.phases[0].pair

    def choices(self, phases: Iterable[Phase]) -> list[Choice]:
        """Return these `phases` as a refusal offers them."""
        return [
            Choice(
                self.number(phase.low),
                self.number(phase.high),
                description="" if phase.label == phase.anonymous_label else phase.label,
                phase=phase.anonymous_label,
            )
            for phase in phases
        ]

    def describe(self) -> str:
        """Return what `inspect` prints: each series with its number, energy and the reason, and then the phases."""
        lines = []
        for number, series in enumerate(self.series, 1):
            verdict = series.classification
            slices = "1 slice" if series.slice_count == 1 else f"{series.slice_count} slices"
            what = verdict.energy or ("energy unknown" if verdict.usable else "not an input")
            lines.append(f"{number:>3}  {series.name!r}{self._which_pass(series)}, {slices}: {what} ({verdict.reason})")
            lines += [f"     {path} is truncated or damaged" for path in series.damaged]
        for number, phases in enumerate(self._phases_by_exam, 1):
            if len(self._phases_by_exam) > 1:
                lines.append(f"Exam {number}: {self._whose(phases[0].low)}")
            for phase in phases:
                also = "" if phase.label == phase.anonymous_label else f' or "{phase.anonymous_label}"'
                one = self._choice(phase.pair)
                lines.append(f'Phase "{phase.label}"{also}: series {one.low},{one.high} ({one.description})')
        return "\n".join(lines if self.pairs else [*lines, "No pair: no two usable energies belong to one scan."])

    @cached_property
    def _phases_by_exam(self) -> list[list[Phase]]:
        exams = defaultdict(list)
        for pair in sorted(self.pairs, key=lambda pair: _when_and_whose(pair[0])):
            exams[exam_key(pair[0])].append(pair)
        return list(map(phases_of, exams.values()))

    def _series_of(self, phases: list[Phase]) -> list[Series]:
        key = exam_key(phases[0].low)
        return [one for one in self.series if exam_key(one) == key or any(one is phase.high for phase in phases)]

    def _matching(self, name: str, refusal: type[ChoiceError]) -> list[Phase]:
        if found := matching(self.phases, name):
            return found
        raise refusal(f"No phase in {self.folder} is labelled {name!r}", self.choices(self.phases))

    def _whose(self, series: Series) -> str:
        """The patient's number within the folder and the study's date, so that the listing names nobody."""
        patients = list(dict.fromkeys(patient_key(phases[0].low) for phases in self._phases_by_exam))
        patient = f"patient {patients.index(key) + 1}" if (key := patient_key(series)) else "an unnamed patient"
        return ", ".join(filter(None, (patient, series.header.text("StudyDate"))))

    def _choice(self, pair: tuple[Series, Series]) -> Choice:
        low, high = pair
        return Choice(self.number(low), self.number(high), f"{low.name!r} with {high.name!r}{self._which_pass(low)}")

    def _which_pass(self, series: Series) -> str:
        """What sets a series apart from others of its name and energy."""
        twins = [one for one in self.series if (one.name, one.classification) == (series.name, series.classification)]
        for keyword, wording in (
            ("NominalPercentageOfCardiacPhase", " at {} % of the heartbeat"),
            ("TemporalPositionIndex", " at time point {}"),
            ("AcquisitionNumber", " in acquisition {}"),
            ("ConvolutionKernel", " with kernel {}"),
            ("SliceThickness", " at {} mm"),
        ):
            if len({one.header.text(keyword) for one in twins}) > 1 and (text := series.header.text(keyword)):
                return wording.format(text.removesuffix(".0"))
        return ""


def _when_and_whose(series: Series) -> tuple[str, ...]:
    return patient_key(series), series.header.text("StudyDate"), series.header.text("StudyTime")
