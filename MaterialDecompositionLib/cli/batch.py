"""Decompose many studies, and table their ROIs in one CSV. Run it again to resume."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from ..core.errors import DecompositionError
from .options import add_decomposition

# A study's name may hold "=", but not "=0.42;", which is a list with the wrong separator.
_HAEMATOCRIT = re.compile(r"(?!.*=\s*[\d.]+[;\s].*=)(?P<study>.+?)\s*=\s*(?P<fraction>\d*\.?\d+)")


def add_options(parser: ArgumentParser) -> None:
    """Take the studies, their ROIs, and what to make of each. Every option is named as `batch` names it."""
    parser.add_argument(
        "studies", type=Path, nargs="+", metavar="STUDY", help="a DICOM folder, or one with low.nrrd and high.nrrd"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="several processes may share it")
    parser.add_argument(
        "--segmentations", type=Path, metavar="DIR", help="holds STUDY.seg.nrrd for some or all studies"
    )
    parser.add_argument(
        "--phase",
        action="append",
        default=[],
        metavar="NAME",
        help="take this phase alone; may be repeated (default: all)",
    )
    parser.add_argument(
        "--drawn-on", metavar="PHASE", help="the phase that the segmentations were drawn on, and are carried from"
    )
    parser.add_argument(
        "--bone",
        type=Path,
        metavar="DIR",
        help="holds bone masks for some or all studies, named like the segmentations",
    )
    add_decomposition(parser)
    parser.add_argument(
        "--reference", metavar="SEGMENT", help="iodine is also given as a share of this one's; for ecv, it is the blood"
    )
    parser.add_argument(
        "--haematocrit", type=haematocrits, metavar="STUDY=FRACTION,...", help="each study's, for the map ecv"
    )
    parser.add_argument(
        "--report",
        action="store_true",
        help="add report.html to each case; with DICOM, also measurements.dcm and rois.dcm",
    )
    parser.add_argument("--identifiers", action="store_true", help="let the report name the patient and the study")


def haematocrits(text: str) -> dict[str, float]:
    """Return each study's haematocrit by its name.

    >>> haematocrits("a=0.42,b=0.38")
    {'a': 0.42, 'b': 0.38}
    """
    found: dict[str, float] = {}
    for part in text.split(","):
        match = _HAEMATOCRIT.fullmatch(part.strip())
        if not match:
            raise ArgumentTypeError(f"{part!r} is not STUDY=FRACTION; write a=0.42,b=0.38, with decimal points")
        if match["study"] in found:
            raise ArgumentTypeError(f"the study {match['study']!r} is given twice")
        found[match["study"]] = float(match["fraction"])
    return found


def run(options: Namespace) -> None:
    """Run the batch to its end, and then fail if any case did."""
    from ..batching.run import batch
    from ..batching.table import TABLE_FILE

    outcomes = batch(**{name: value for name, value in vars(options).items() if name != "run"})
    print(f"Wrote {options.out / TABLE_FILE}")
    if failed := [outcome.case for outcome in outcomes if outcome.status == "failed"]:
        raise DecompositionError(f"{len(failed)} of {len(outcomes)} cases failed: {', '.join(failed)}.")
