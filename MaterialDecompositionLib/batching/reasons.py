"""Why a case failed: in full for whoever runs the batch, and without paths or series' names for its table."""

import copy
from dataclasses import replace
from pathlib import Path

from ..core import errors
from ..core.errors import Advice, ChoiceError, SeriesError, Wording, explain
from ..reading.paths import files_under
from .cases import Case, as_given, by_phase

_ALONE = "decompose this study on its own, and name two of its series"
_SERIES = "series {low} and {high}"
_WORDING: Wording = {
    errors.UnknownEnergiesError: Advice("run it in a batch that is given its energies or a calibration"),
    errors.UnlabelledSeriesError: Advice(f"{_ALONE} and their energies"),
    errors.UnpairedError: Advice(_ALONE, _SERIES),
    errors.SeveralExamsError: Advice("give each exam a folder of its own", _SERIES),
    errors.UnknownPhaseError: Advice("", '"{phase}"'),
    errors.UnknownRoiPhaseError: Advice(
        "say which phase it was drawn on, with --drawn-on or by naming the file STUDY/PHASE.seg.nrrd", '"{phase}"'
    ),
}


def full_reason(error: Exception) -> str:
    """Return the error's sentence, with the advice that suits a batch."""
    return explain(error, _WORDING)


def shareable_reason(error: Exception, case: Case, out: Path) -> str:
    """Return the error's sentence without paths and series' names, either of which may hold a patient's name."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, ChoiceError):
        error = copy.copy(error)
        error.choices = tuple(replace(choice, description="") for choice in error.choices)
    reason = _without_paths(
        error.worded("a series") if isinstance(error, SeriesError) else full_reason(error), case, out
    )
    return reason[:1].upper() + reason[1:]


def _without_paths(reason: str, case: Case, out: Path) -> str:
    """The reason, with each path of the case replaced by what it is."""
    names = {out: "the output folder", out / case.name: "the case's result"}
    if (out / case.name).is_dir():
        names |= dict.fromkeys(files_under(out / case.name), "a file of the case's result")
    roles = [(case.low, "the low volume"), (case.high, "the high volume")] if case.high else [(case.low, "the study")]
    for drawn, role in ((case.segmentation, "the segmentation"), (case.bone, "the bone mask")):
        roles += [(path, role) for path in by_phase(drawn).values()]
    for given, role in roles:
        root = as_given(given)
        if root.is_dir():
            names |= dict.fromkeys(files_under(root), f"a file of {role}")
        names |= {root.resolve(): role, root: role}
    for path in sorted(names, key=lambda path: -len(str(path))):
        reason = reason.replace(str(path), names[path])
    return reason
