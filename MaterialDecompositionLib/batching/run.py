"""Runs a batch. All its state is in the output folder, so it can be killed, resumed and shared."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..core.errors import DecompositionError
from ..decomposition.job import decompose
from ..export.formats import require_format
from ..measuring.figures import Row, measure
from ..measuring.spreadsheet import save_csv
from ..methods.loading import load_method
from ..physics.calibration import Calibration
from ..reading.regions import read_regions
from .cases import Case, PathText, cases_from
from .lock import exclusive

TABLE_FILE = "results.csv"
_CASE_FILE = "case.json"
_STATE = ".batch"


@dataclass(frozen=True)
class Outcome:
    case: str
    status: Literal["done", "done before", "running elsewhere", "failed"]
    reason: str = ""


def print_progress(outcome: Outcome, number: int, total: int) -> None:
    print(
        f"[{number}/{total}] {outcome.case}: {outcome.status}. {outcome.reason}".rstrip(), file=sys.stderr, flush=True
    )


def batch(
    studies: Iterable[Case | PathText],
    out: PathText,
    *,
    segmentations: PathText | None = None,
    method: str | None = None,
    calibration: Calibration | PathText | None = None,
    energies: Sequence[str] | None = None,
    weights: PathText | None = None,
    format: str = "nrrd",
    progress: Callable[[Outcome, int, int], None] = print_progress,
) -> list[Outcome]:
    """Decompose each study into `out`/its name, and table every case in `out`/results.csv.

    A failed case is reported and tried again by the next run. `segmentations` is a folder with
    a NAME.seg.nrrd for some or all of the studies.
    """
    cases, folder = cases_from(studies, segmentations), Path(out)
    require_format(format)
    loaded = load_method(method, weights)
    if calibration is not None and not isinstance(calibration, Calibration):
        calibration = Calibration.load(calibration)
    options = {
        "method": loaded.method.name,
        "calibration": calibration,
        "energies": energies,
        "weights": loaded.weights,
    }
    settings = {
        **options,
        "calibration": calibration.to_dict() if calibration else None,
        "weights": loaded.weights.fingerprint if loaded.weights else None,
        "format": format,
    }
    (folder / _STATE).mkdir(parents=True, exist_ok=True)
    outcomes = []
    try:
        for case in cases:
            outcomes.append(_attempt(case, folder, options, settings))
            progress(outcomes[-1], len(outcomes), len(cases))
    finally:
        _write_table(folder)
    return outcomes


def _attempt(case: Case, folder: Path, options: dict[str, Any], settings: dict[str, Any]) -> Outcome:
    failure, draft = (folder / _STATE / f"{case.name}.{suffix}" for suffix in ("failed", "draft"))
    with exclusive(folder / _STATE / f"{case.name}.lock") as won:
        if not won:
            return Outcome(case.name, "running elsewhere")
        try:
            request = _request(case, settings)
            failure.unlink(missing_ok=True)
            if (folder / case.name).exists():
                _require_same_request(folder / case.name, request)
                return Outcome(case.name, "done before")
            shutil.rmtree(draft, ignore_errors=True)
            rows = _decompose(case, draft / "result", options, settings["format"])
            (draft / "result" / _CASE_FILE).write_text(json.dumps({"request": request, "rows": rows}), encoding="utf-8")
            (draft / "result").rename(folder / case.name)
            return Outcome(case.name, "done")
        except Exception as error:  # Whatever one study holds, the others still run.
            reason = str(error) or type(error).__name__
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            failure.write_text(reason, encoding="utf-8", errors="replace")
        return Outcome(case.name, "failed", reason)


def _decompose(case: Case, draft: Path, options: dict[str, Any], format: str) -> list[Row]:
    maps = decompose(case.low, case.high, **options)
    regions = read_regions(case.segmentation, maps.pair.grid) if case.segmentation else []
    maps.save(draft, format=format)
    made_by: Row = {
        "Calibration": maps.calibration.describe(),
        "Weights": maps.provenance["weights"],
        "Software": maps.provenance["software"],
    }
    rows = [figures.row() for figures in measure(maps, regions)] or [{"Method": maps.provenance["method"]}]
    return [row | made_by for row in rows]


def _request(case: Case, settings: dict[str, Any]) -> dict[str, Any]:
    """What decides a case's result. Paths may name the patient, so only their digest is kept."""
    paths = [str(Path(path).resolve()) for path in (case.low, case.high) if path]
    request = {
        **settings,
        "input": hashlib.sha256(json.dumps(paths).encode()).hexdigest(),
        "segmentation": case.segmentation and hashlib.sha256(Path(case.segmentation).read_bytes()).hexdigest(),
    }
    return dict(json.loads(json.dumps(request)))


def _require_same_request(result: Path, request: dict[str, Any]) -> None:
    if not (result / _CASE_FILE).exists():
        raise DecompositionError(f"{result} exists, and is not a batch's result; choose another output folder.")
    earlier = json.loads((result / _CASE_FILE).read_bytes())["request"]
    if changed := [name for name, value in request.items() if earlier.get(name) != value]:
        raise DecompositionError(
            f"{result} was made with another {changed[0]}; delete it, or choose another output folder."
        )


def _write_table(folder: Path) -> None:
    """From every case in the folder, whichever process ran it."""
    with exclusive(folder / _STATE / ".table.lock", wait_s=600):
        rows: list[Row] = [
            {"Case": path.parent.name, "Status": "done", "Error": "", **row}
            for path in folder.glob(f"*/{_CASE_FILE}")
            for row in json.loads(path.read_bytes())["rows"]
        ]
        for path in (folder / _STATE).glob("*.failed"):
            with suppress(FileNotFoundError):
                rows.append({"Case": path.stem, "Status": "failed", "Error": path.read_text(encoding="utf-8")})
        save_csv(sorted(rows, key=lambda row: str(row["Case"])), folder / TABLE_FILE, overwrite=True)
