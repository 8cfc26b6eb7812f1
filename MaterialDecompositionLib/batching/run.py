"""Runs a batch. All its state is in the output folder, so it can be killed, resumed and shared."""

import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..core.errors import DecompositionError
from ..core.version import VERSION
from ..decomposition.result import named
from ..export.formats import require_format
from ..maps.table import ALL, requests, row_named
from ..methods.loading import load_method
from ..methods.table import Method
from ..physics.calibration import Calibration
from .case_record import CaseRecord, OutdatedError
from .cases import Case, PathText, as_given, by_phase, cases_from
from .lock import exclusive
from .making import CaseMaker
from .parts import parts_of
from .reasons import full_reason, shareable_reason
from .table import STATE_FOLDER, Table


@dataclass(frozen=True)
class Outcome:
    """How one case of a batch ended and, if it failed, why."""

    case: str
    status: Literal["done", "done before", "running elsewhere", "failed"]
    reason: str = ""


def print_progress(outcome: Outcome, number: int, total: int) -> None:
    """Print one line on standard error for the case that has just ended, which is `number` of `total`."""
    print(
        f"[{number}/{total}] {outcome.case}: {outcome.status}. {outcome.reason}".rstrip(), file=sys.stderr, flush=True
    )


def batch(
    studies: Iterable[Case | PathText],
    out: PathText,
    *,
    segmentations: PathText | None = None,
    phase: str | Iterable[str] = (),
    drawn_on: str | None = None,
    bone: PathText | None = None,
    method: str | None = None,
    calibration: Calibration | PathText | None = None,
    energies: Sequence[str] | None = None,
    weights: PathText | None = None,
    format: str = "nrrd",
    maps: Iterable[str] = (),
    kev: Iterable[float] = (),
    reference: str | None = None,
    haematocrit: Mapping[str, float] | None = None,
    report: bool = False,
    identifiers: bool = False,
    progress: Callable[[Outcome, int, int], None] = print_progress,
) -> list[Outcome]:
    """Decompose each of `studies` into `out`/its name, table them in `out`/results.csv, and return their outcomes.

    A study is a DICOM folder, a folder with volumes named low and high, or a `Case`. Every phase is taken, or those
    named in `phase`. What fails is reported, and tried again by the next run. `progress` gets each outcome, its number
    and the number of cases.

    `segmentations` is a folder with a NAME.seg.nrrd for some or all of the studies. Its ROIs are carried from the phase
    that `drawn_on` names to the others; a NAME/PHASE.seg.nrrd names its own phase. `bone` is a folder of bone masks,
    named likewise, each of which serves only the phase that it was drawn on.

    `maps` and `kev` name the images to write and table beyond the standard ones, and `format` is that of `Maps.save`.
    `reference` names the segment that iodine is divided by, in the same phase. For the map "ecv" it is the blood, and
    `haematocrit` holds each case's by its name.

    `report` adds a report.html to each case and, in the DICOM formats, each phase's measurements.dcm and rois.dcm. The
    page names the patient only with `identifiers`. `method`, `calibration`, `energies` and `weights` are those of
    `decompose`.
    """
    cases, folder = cases_from(studies, segmentations, bone), as_given(out)
    require_format(format)
    if identifiers and not report:
        raise DecompositionError("Only a report can hold identifiers, and none was asked for.")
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
        "maps": _checked_names(named(maps, vnc=False, kev=kev), loaded.method) or None,
        "phase": sorted(name.casefold() for name in ([phase] if isinstance(phase, str) else phase)) or None,
        "drawn_on": drawn_on.casefold() if drawn_on else None,
        "reference": reference,
        "report": report or None,
        "identifiers": identifiers or None,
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


def _checked_names(names: list[str], method: Method) -> list[str]:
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
            earlier = CaseRecord.load(result) if result.exists() else None
            if earlier:
                settings = _without_needless_phase(settings, case, earlier)
                earlier.require_current(case, settings, result)
                if earlier.is_finished(result):
                    table.clear_failure(case.name)
                    return Outcome(case.name, "done before")
            failures = CaseMaker(case, result, options, settings, earlier).make(draft / "result")
            table.clear_failure(case.name)
            reasons = [f"{label}: {reason}" for label, reason in failures.items()]
            return Outcome(case.name, "failed" if failures else "done", " ".join(reasons))
        except Exception as error:  # Whatever one study holds, the others still run.
            shareable = shareable_reason(error, case, table.folder)
            table.note_failure(case.name, shareable, outdated=isinstance(error, OutdatedError))
            return Outcome(case.name, "failed", full_reason(error))
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _without_needless_phase(settings: dict[str, Any], case: Case, earlier: CaseRecord) -> dict[str, Any]:
    """A case that was finished without `drawn_on` stays so when others need it, unless its study contradicts it."""
    if earlier.request.get("drawn_on") or not settings["drawn_on"] or len(by_phase(case.segmentation)) > 1:
        return settings
    if case.segmentation or case.bone:
        parts_of(case, settings["phase"] or [], settings["drawn_on"])
    return settings | {"drawn_on": None}
