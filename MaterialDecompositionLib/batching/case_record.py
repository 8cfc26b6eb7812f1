"""A finished case's case.json: what it was made from, and its rows of the table."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..core.errors import DecompositionError
from ..measuring.figures import Row
from ..pair.calibration_store import recall, scanner_name
from ..physics.calibration import Calibration
from ..reading.dicom.header import Header
from .cases import Case
from .fingerprint import Fingerprint, digest, input_files

CASE_FILE = "case.json"

_WAY_OUT = "delete it, or choose another output folder"


class OutdatedError(DecompositionError):
    """A case was finished from the same input, but with other settings. Its figures still hold for those."""


@dataclass(frozen=True)
class CaseRecord:
    request: dict[str, Any]
    rows: list[Row]

    @classmethod
    def of(
        cls, settings: dict[str, Any], fingerprint: Fingerprint, saved: dict[str, Any] | None, rows: list[Row]
    ) -> Self:
        """`saved` is what `saved_calibration` returned, or None if the calibration was given."""
        return cls({**settings, "fingerprint": dataclasses.asdict(fingerprint), "saved_calibration": saved}, rows)

    @classmethod
    def load(cls, result: Path) -> Self:
        """Read the record in a case's folder."""
        if not (result / CASE_FILE).exists():
            raise DecompositionError(f"{result} exists, and is not a batch's result; choose another output folder.")
        try:
            stored = json.loads((result / CASE_FILE).read_bytes())
            return cls(dict(stored["request"]), [dict(row) for row in stored["rows"]])
        except (ValueError, KeyError, TypeError) as error:
            raise DecompositionError(f"{result} has a damaged {CASE_FILE}; {_WAY_OUT}.") from error

    def save(self, result: Path) -> None:
        """Write the record into a case's folder."""
        (result / CASE_FILE).write_text(json.dumps(dataclasses.asdict(self)), encoding="utf-8")

    def require_current(self, case: Case, settings: dict[str, Any], result: Path) -> None:
        """Refuse unless running the case now would give the result that is there."""
        if changed := self._changed_input(case, result):
            raise DecompositionError(f"{result} was made with another {changed}; {_WAY_OUT}.")
        # Records of 0.1.0 and 0.2.0 have the version in their rows only.
        earlier: dict[str, Any] = {"version": str(self.rows[0].get("Software")).split()[-1]} | self.request
        differences = [name for name, value in settings.items() if digest(earlier.get(name)) != digest(value)]
        saved = earlier.get("saved_calibration")
        if saved and _recalled(saved["scanner"], tuple(saved["energies"])) != saved["digest"]:
            differences.append("saved calibration")
        if differences:
            raise OutdatedError(f"{result} was made with another {differences[0]}; {_WAY_OUT}.")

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
        return None if now.segmentation == segmentation else "segmentation"


def saved_calibration(header: Header, used: Calibration) -> dict[str, Any] | None:
    """Which of the user's saved calibrations a scan looks for, and what it finds today."""
    scanner = scanner_name(header)
    if not (scanner and used.energies):
        return None
    return {"scanner": scanner, "energies": used.energies, "digest": _recalled(scanner, used.energies)}


def _recalled(scanner: str, energies: tuple[str, str]) -> str | None:
    calibration = recall(scanner, energies)
    return digest(calibration.to_dict()) if calibration else None
