"""Keeps paths, which may hold a patient's name, out of a table that gets passed around."""

from pathlib import Path

from ..reading.paths import files_under
from .cases import Case, as_given


def without_paths(reason: str, case: Case, out: Path) -> str:
    """The reason, with each path of the case replaced by what it is."""
    names = {out: "the output folder", out / case.name: "the case's result"}
    if (out / case.name).is_dir():
        names |= dict.fromkeys(files_under(out / case.name), "a file of the case's result")
    roles = ("the low volume", "the high volume") if case.high else ("the study", "")
    for given, role in zip((case.low, case.high, case.segmentation), (*roles, "the segmentation"), strict=True):
        if given:
            root = as_given(given)
            if root.is_dir():
                names |= dict.fromkeys(files_under(root), f"a file of {role}")
            names |= {root.resolve(): role, root: role}
    for path in sorted(names, key=lambda path: -len(str(path))):
        reason = reason.replace(str(path), names[path])
    return reason[:1].upper() + reason[1:]
