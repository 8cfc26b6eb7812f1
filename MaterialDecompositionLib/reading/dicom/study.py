"""A folder's series, and the energy pairs among them."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

from ...core.errors import Choice, DecompositionError, UnlabelledSeriesError, UnpairedError
from ..paths import files_under
from .pairing import find_pairs
from .series import Series, find_series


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
            raise UnpairedError(f"{self.folder} holds {len(self.pairs)} pairs", list(map(self._choice, self.pairs)))
        if any(series.classification.kind == "unknown" for series in self.series):
            raise UnlabelledSeriesError(f"The series in {self.folder} do not state their energies")
        raise UnpairedError(
            f"{self.folder} holds no two energies of one patient, phase and reconstruction that lie far enough apart"
        )

    def describe(self) -> str:
        lines = []
        for number, series in enumerate(self.series, 1):
            verdict = series.classification
            slices = f"{len(series.frames)} slice{'s' * (len(series.frames) > 1)}"
            what = verdict.energy or ("energy unknown" if verdict.usable else "not an input")
            lines.append(f"{number:>3}  {series.name!r}{self._which_pass(series)}, {slices}: {what} ({verdict.reason})")
            lines += [f"     {path} is truncated or damaged" for path in series.damaged]
        lines += [f"Pair: {one.low},{one.high} ({one.description})" for one in map(self._choice, self.pairs)]
        return "\n".join(lines if self.pairs else [*lines, "No pair: no two usable energies belong to one scan."])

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
