"""Turns results and ROIs in the scene into what a report and an export are made from, and hands that to the PACS."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..maps.table import Request
from ..referral.key_images import KeyView
from ..referral.package import write_referral
from ..referral.reading import PhaseReading
from .bone import follow
from .key_views import KeptView
from .measurements import measurement_of
from .outlines import named
from .result import Result
from .source import source_finder
from .statistics import Measured
from .steps import Steps, with_progress


def reading_maker(
    result: Result,
    label: str,
    measured: Sequence[Measured],
    kept: Sequence[tuple[KeptView, Request]] = (),
    index: int = 0,
) -> Callable[[], tuple[PhaseReading, list[KeyView]]]:
    """Does now what needs MRML. What it returns gives, in any thread, the reading in the patient's own coordinates.

    That also gives the `kept` views, as those of an export's reading number `index`.
    """
    follow(result)
    measurement, provenance = measurement_of(result), result.provenance
    regions = [named(one.outline, one.roi) for one in measured]
    colours = [one.roi.segment.GetColor() for one in measured]
    find_source = source_finder(result)

    def make() -> tuple[PhaseReading, list[KeyView]]:
        source = find_source()
        placed = list(map(source.placed_region, regions))
        readouts = [one.readout for one in measured]
        made = PhaseReading(label, source.placed(measurement), provenance, source.series, placed, readouts, colours)
        return made, [view.key_view(index, asked, source) for view, asked in kept]

    return make


def writing(folder: Path, readings: Sequence[PhaseReading], **options: Any) -> Steps[list[Path]]:
    """`options` are those of `write_referral`. Closing the steps leaves nothing behind."""
    return with_progress(lambda report: write_referral(folder, readings, progress=report, **options), writes_files=True)


def adding_to_database(readings: Sequence[PhaseReading], **options: Any) -> Steps[int]:
    """Put the export into Slicer's DICOM database, whose Send reaches the PACS. Returns the number of files."""
    from DICOMLib import DICOMUtils

    with tempfile.TemporaryDirectory(dir=slicer.app.temporaryPath) as folder:
        files = yield from writing(Path(folder), readings, **{"format": "dicom", **options})
        for other in set(Path(folder).rglob("*.*")) - set(files):
            other.unlink()
        if not (files and DICOMUtils.importDicom(folder, copyFiles=True)):
            raise DecompositionError(_("Nothing was added to the DICOM database; choose a DICOM format and a map."))
    return len(files)
