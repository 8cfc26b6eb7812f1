"""A finished case's case.json: what it was made from, and its rows of the table."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..core.errors import DecompositionError
from ..export.record import is_whole
from ..measuring.across_phases import PHASE
from ..measuring.figures import Row
from ..pair.calibration_store import recall, scanner_name
from ..physics.calibration import Calibration
from ..reading.dicom.choosing import slug
from ..reading.dicom.header import Header
from .cases import Case
from .fingerprint import Fingerprint, digest, input_files

CASE_FILE = "case.json"

_SETTING_NAMES = {
    "phase": "choice of phases",
    "drawn_on": "phase that the ROIs were drawn on",
    "report": "choice of report",
    "identifiers": "form of the report",
}
_WAY_OUT = "delete it, or choose another output folder"


class OutdatedError(DecompositionError):
    """A case was finished from the same input, but with other settings. Its figures still hold for those."""


@dataclass(frozen=True)
class CaseRecord:
    """What a case was asked to be made from, and its rows of the table."""

    request: dict[str, Any]
    rows: list[Row]
    phases: list[str] = field(default_factory=list)
    """The labels of the phases that each have a folder. Empty if the maps are in the case's own."""
    files: dict[str, int] = field(default_factory=dict)
    """The size in bytes of each file that was written beside those folders."""

    @classmethod
    def of(
        cls,
        settings: dict[str, Any],
        fingerprint: Fingerprint,
        saved: list[dict[str, Any]],
        rows: list[Row],
        phases: list[str],
        files: dict[str, int],
    ) -> Self:
        """Return the record of a case that has just been made.

        `saved` is what `saved_calibration` returned for each phase whose calibration was not given.
        """
        request = {**settings, "fingerprint": dataclasses.asdict(fingerprint), "saved_calibrations": saved}
        return cls(request, rows, phases, files)

    @classmethod
    def load(cls, result: Path) -> Self:
        """Read the record in a case's folder."""
        if not (result / CASE_FILE).exists():
            raise DecompositionError(f"{result} exists, and is not a batch's result; choose another output folder.")
        try:
            stored = json.loads((result / CASE_FILE).read_bytes())
            rows = [dict(row) for row in stored["rows"]]
            return cls(dict(stored["request"]), rows, list(stored.get("phases", ())), dict(stored.get("files", {})))
        except (ValueError, KeyError, TypeError) as error:
            raise DecompositionError(f"{result} has a damaged {CASE_FILE}; {_WAY_OUT}.") from error

    def save(self, result: Path) -> None:
        """Write the record into a case's folder."""
        (result / CASE_FILE).write_text(json.dumps(dataclasses.asdict(self)), encoding="utf-8")

    @property
    def saved_calibrations(self) -> list[dict[str, Any]]:
        """What `saved_calibration` returned for each phase. Records up to 0.3.0 hold one at most."""
        return list(filter(None, self.request.get("saved_calibrations", [self.request.get("saved_calibration")])))

    def finished_rows(self, result: Path) -> dict[str, list[Row]]:
        """Return the rows, by label, of each phase with a folder of its own that need not be made again."""
        rows = {label: [row for row in self.rows if row[PHASE] == label] for label in self.phases}
        return {label: own for label, own in rows.items() if "Error" not in own[0] and is_whole(result / slug(label))}

    def is_finished(self, result: Path) -> bool:
        """Return whether no phase has failed, and no file is lost."""
        if not all((result / name).is_file() for name in self.files):
            return False
        return len(self.finished_rows(result)) == len(self.phases) if self.phases else is_whole(result)

    def require_current(self, case: Case, settings: dict[str, Any], result: Path) -> None:
        """Refuse unless running the case now would give the result that is there."""
        if changed := self._changed_input(case, result):
            raise DecompositionError(f"{result} was made with another {changed}; {_WAY_OUT}.")
        # Records of 0.1.0 and 0.2.0 have the version in their rows only.
        earlier: dict[str, Any] = {"version": str(self.rows[0].get("Software")).split()[-1]} | self.request
        differences = [name for name, value in settings.items() if digest(earlier.get(name)) != digest(value)]
        if any(_recalled(one["scanner"], tuple(one["energies"])) != one["digest"] for one in self.saved_calibrations):
            differences.append("saved calibration")
        if differences:
            raise OutdatedError(
                f"{result} was made with another {_SETTING_NAMES.get(differences[0], differences[0])}; {_WAY_OUT}."
            )

    def _changed_input(self, case: Case, result: Path) -> str | None:
        if "fingerprint" in self.request:
            earlier = Fingerprint(**self.request["fingerprint"])
            now = Fingerprint.of(case, result.parent, earlier)
            same_input, segmentation = now.contents == earlier.contents, earlier.segmentation
        else:
            # Records of 0.1.0 and 0.2.0 know the paths alone, so a file that is newer than the result counts as new.
            now, segmentation = Fingerprint.of(case, result.parent), self.request.get("segmentation")
            paths = [str(Path(path).resolve()) for path in (case.low, case.high) if path]
            written = (result / CASE_FILE).stat().st_mtime
            same_input = self.request.get("input") == digest(paths) and all(
                path.stat().st_ctime <= written for side in input_files(case, result.parent) for path in side
            )
        if not same_input:
            return "input"
        if now.segmentation != segmentation:
            return "segmentation"
        return None if now.bone == self.request.get("fingerprint", {}).get("bone") else "bone mask"


def saved_calibration(header: Header, used: Calibration) -> dict[str, Any] | None:
    """Return which of the user's saved calibrations a scan looks for, and what it finds today."""
    scanner = scanner_name(header)
    if not (scanner and used.energies):
        return None
    return {"scanner": scanner, "energies": used.energies, "digest": _recalled(scanner, used.energies)}


def _recalled(scanner: str, energies: tuple[str, str]) -> str | None:
    calibration = recall(scanner, energies)
    return digest(calibration.to_dict()) if calibration else None
