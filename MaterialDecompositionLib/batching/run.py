"""Runs a batch. All its state is in the output folder, so it can be killed, resumed and shared."""

import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..core.atomic import new_entries
from ..core.errors import (
    Advice,
    DecompositionError,
    UnknownEnergiesError,
    UnlabelledSeriesError,
    UnpairedError,
    Wording,
    explain,
)
from ..core.version import VERSION
from ..decomposition.job import decompose
from ..decomposition.result import Maps
from ..export.formats import require_format
from ..export.record import is_whole, own_entries
from ..maps.table import ALL, requests, row_named
from ..measuring.figures import NORMALISED, Row, figures_of, normalised, with_blood
from ..methods.loading import load_method
from ..methods.table import Method
from ..physics.calibration import Calibration
from ..reading.regions import Region, read_regions
from .case_record import CASE_FILE, CaseRecord, OutdatedError, saved_calibration
from .cases import Case, PathText, as_given, cases_from
from .fingerprint import Fingerprint
from .lock import exclusive
from .privacy import without_paths
from .table import STATE_FOLDER, Table

_ALONE = "decompose this study on its own, and name two of its series"
_WORDING: Wording = {
    UnknownEnergiesError: Advice("run it in a batch that is given its energies or a calibration"),
    UnlabelledSeriesError: Advice(f"{_ALONE} and their energies"),
    UnpairedError: Advice(_ALONE, "series {low} and {high}"),
}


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
    maps: Iterable[str] = (),
    reference: str | None = None,
    haematocrit: Mapping[str, float] | None = None,
    progress: Callable[[Outcome, int, int], None] = print_progress,
) -> list[Outcome]:
    """Decompose each study into `out`/its name, and table every case in `out`/results.csv.

    A failed case is reported and tried again by the next run. `segmentations` is a folder with
    a NAME.seg.nrrd for some or all of the studies. `maps` names those to write and table beyond the standard ones.
    `reference` names the segment that iodine is divided by. For the map "ecv" it is the blood, and `haematocrit`
    holds each case's by its name. The other options are those of `decompose`.
    """
    cases, folder = cases_from(studies, segmentations), as_given(out)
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
        "maps": _checked_names(maps, loaded.method) or None,
        "reference": reference,
        "version": VERSION,
    }
    table = Table(folder)
    table.claim()
    outcomes = []
    try:
        for case in cases:
            outcomes.append(
                _attempt(case, table, options, settings | {"haematocrit": (haematocrit or {}).get(case.name)})
            )
            progress(outcomes[-1], len(outcomes), len(cases))
    finally:
        table.write()
    return outcomes


def _checked_names(maps: Iterable[str], method: Method) -> list[str]:
    names = [maps] if isinstance(maps, str) else list(maps)
    requests(method, [name for name in names if name == ALL or None not in row_named(name).parameters.values()])
    return names


def _attempt(case: Case, table: Table, options: dict[str, Any], settings: dict[str, Any]) -> Outcome:
    state, result = table.folder / STATE_FOLDER, table.folder / case.name
    draft = state / f"{case.name}.draft"
    with exclusive(state / f"{case.name}.lock") as won:
        if not won:
            return Outcome(case.name, "running elsewhere")
        try:
            shutil.rmtree(draft, ignore_errors=True)
            if result.exists():
                CaseRecord.load(result).require_current(case, settings, result)
                if is_whole(result):
                    table.clear_failure(case.name)
                    return Outcome(case.name, "done before")
            _decompose(case, draft / "result", options, settings, out=table.folder)
            _put_in_place(draft / "result", result)
            table.clear_failure(case.name)
            return Outcome(case.name, "done")
        except Exception as error:  # Whatever one study holds, the others still run.
            reason = explain(error, _WORDING)
            shareable = (isinstance(error, OSError) and error.strerror) or without_paths(reason, case, table.folder)
            table.note_failure(case.name, shareable, outdated=isinstance(error, OutdatedError))
            return Outcome(case.name, "failed", reason)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _decompose(case: Case, draft: Path, options: dict[str, Any], settings: dict[str, Any], *, out: Path) -> None:
    # Taken first, so that an input that changes during the run does not pass for the one that was read.
    fingerprint = Fingerprint.of(case, out)
    maps = decompose(as_given(case.low), as_given(case.high) if case.high else None, **options)
    regions = read_regions(as_given(case.segmentation), maps.measurement.grid) if case.segmentation else []
    rows, parameters = _measure(maps, regions, settings)
    maps.save(draft, format=settings["format"], maps=settings["maps"] or (), **parameters)
    made_by: Row = {
        "Calibration": maps.calibration.describe(),
        "Weights": maps.provenance["weights"],
        "Software": maps.provenance["software"],
    }
    rows = rows or [{"Method": maps.provenance["method"]}]
    assert maps.pair is not None
    is_given = options["calibration"] or (options["weights"] and options["weights"].calibration)
    saved = None if is_given else saved_calibration(maps.pair.low.header, maps.calibration)
    CaseRecord.of(settings, fingerprint, saved, [row | made_by for row in rows]).save(draft)


def _measure(maps: Maps, regions: list[Region], settings: dict[str, Any]) -> tuple[list[Row], dict[str, Any]]:
    """The regions' rows, and the maps' parameters."""
    parameters = {} if settings["haematocrit"] is None else {"haematocrit": settings["haematocrit"]}
    if not regions:
        return [], parameters
    measurement, reference = maps.with_standard_maps(), None
    if name := settings["reference"]:
        named = [region for region in regions if region.name == name]
        if len(named) != 1:
            raise DecompositionError(f"{len(named)} segments are named {name!r}, and the reference must be one.")
        reference = figures_of(named[0], measurement)
    parameters = with_blood(parameters, reference)
    figures = [figures_of(region, measurement, settings["maps"] or (), parameters) for region in regions]
    return [one.row() | ({NORMALISED: normalised(one, reference)} if reference else {}) for one in figures], parameters


def _put_in_place(draft: Path, result: Path) -> None:
    """A result that has lost a map is replaced, and whatever else its folder holds is kept."""
    if not result.exists():
        draft.rename(result)
        return
    with new_entries(result, replacing=[*own_entries(result), CASE_FILE], overwrite=True) as new:
        for path in list(draft.iterdir()):
            path.rename(new / path.name)
