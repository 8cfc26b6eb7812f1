"""A batch's results.csv, made from every case in the folder, whichever process ran it."""

import hashlib
import json
import os
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..core.atomic import new_file
from ..core.errors import DecompositionError
from ..measuring.across_phases import PHASE
from ..measuring.figures import Row
from ..measuring.spreadsheet import save_csv
from .case_record import CASE_FILE, CaseRecord
from .lock import exclusive

TABLE_FILE = "results.csv"
STATE_FOLDER = ".batch"

_LEADING: Row = dict.fromkeys(("Case", "Status", "Error", PHASE), "")
_LOCK_WAIT_S = 600
_UNRECORDED_START = '"Case","Status","Error"'.encode("utf-8-sig")
"""How a table of 0.1.0 or 0.2.0 begins. Those releases kept no digest of it."""


@dataclass(frozen=True)
class Table:
    """The results.csv in a batch's folder, with the notes on failed cases that it is made from."""

    folder: Path

    def claim(self) -> None:
        """Make the folder a batch's. Refuses if that would cost a table that the batch did not write."""
        if os.path.lexists(self._path) and not self._state.is_dir():
            raise self._foreign()
        self._state.mkdir(parents=True, exist_ok=True)
        with self._lock():
            self._own_digest()

    def note_failure(self, case: str, reason: str, *, outdated: bool) -> None:
        """Note why a case failed. An `outdated` one keeps its figures in the table; any other has only its reason."""
        note = {"Status": "outdated" if outdated else "failed", "Error": reason}
        with suppress(OSError), new_file(self._state / f"{case}.failed", overwrite=True) as draft:
            draft.write_text(json.dumps(note), encoding="utf-8")

    def clear_failure(self, case: str) -> None:
        """Forget that the case failed before."""
        (self._state / f"{case}.failed").unlink(missing_ok=True)

    def write(self) -> None:
        """Write the table anew. A case's rows share its status, except that of a phase that failed."""
        with self._lock():
            earlier = self._own_digest()
            cases = {path.parent.name for path in self.folder.glob(f"*/{CASE_FILE}")}
            cases |= {path.stem for path in self._state.glob("*.failed")}
            with new_file(self._path, overwrite=True) as draft:
                rows = [_LEADING | {"Case": case, **row} for case in sorted(cases) for row in self._rows(case)]
                save_csv(rows, draft)
                # Both digests are kept, so that the table is known on whichever side of the swap a run is killed.
                with new_file(self._digests, overwrite=True) as digests:
                    digests.write_text(f"{earlier}\n{_digest(draft)}\n", encoding="ascii")

    def _rows(self, case: str) -> list[Row]:
        status: Row = {"Status": "done", "Error": ""}
        try:
            status = json.loads((self._state / f"{case}.failed").read_bytes())
        except FileNotFoundError:
            pass
        except ValueError:
            # The notes of 0.1.0 and 0.2.0 are plain text, with full paths in it.
            status = {"Status": "failed", "Error": "Run this case again to see why."}
        if status["Status"] == "failed":
            return [status]
        try:
            return [status | row for row in CaseRecord.load(self.folder / case).rows]
        except DecompositionError:
            return [{"Status": "failed", "Error": f"Its {CASE_FILE} is missing or damaged."}]

    def _own_digest(self) -> str:
        """That of the table that is there, if any. Refuses one that is not as a batch left it."""
        if not os.path.lexists(self._path):
            return ""
        if self._path.is_file():
            found = _digest(self._path)
            if self._digests.exists():
                if found in self._digests.read_text(encoding="ascii").split():
                    return found
            elif self._path.read_bytes().startswith(_UNRECORDED_START):
                return found
        raise self._foreign()

    def _foreign(self) -> DecompositionError:
        return DecompositionError(
            f"{self._path} was not written by a batch here, or was edited since; move it, or choose another folder."
        )

    def _lock(self) -> AbstractContextManager[bool]:
        return exclusive(self._state / ".table.lock", wait_s=_LOCK_WAIT_S)

    @property
    def _path(self) -> Path:
        return self.folder / TABLE_FILE

    @property
    def _state(self) -> Path:
        return self.folder / STATE_FOLDER

    @property
    def _digests(self) -> Path:
        return self._state / ".table.sha256"


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
