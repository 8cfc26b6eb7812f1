"""A case's report.html, and each phase's measurements as DICOM."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..export.dicom.naming import SeriesNames
from ..export.formats import FORMATS
from ..referral.key_images import MOST_DEFAULT_VIEWS, default_key_views, key_image
from ..referral.measurements import measurement_files, write_measurements
from ..referral.reading import PhaseReading
from ..referral.report import REPORT_FILE, page_of
from ..referral.summary import Summary, summaries


class CaseReport:
    """Gathers one page from a case's phases, of which only one is in memory at a time."""

    def __init__(self, settings: dict[str, Any], *, phases: int) -> None:
        self._settings, self._views_each = settings, max(MOST_DEFAULT_VIEWS // phases, 1)
        self._summaries: list[Summary] = []
        self._order: dict[str, int] = {}

    def add(self, reading: PhaseReading, folder: Path) -> None:
        """Take a phase in. In the DICOM formats, its measurements go into its `folder`."""
        settings, reading = self._settings, self._in_order(reading)
        if reading.source and not FORMATS[settings["format"]] and (files := measurement_files(reading)):
            names = SeriesNames(reading.source, reading.measurement.method.name, reading.phase)
            write_measurements(reading, names, *(folder / name for name in files), report=lambda share: None)
        drawn = [(view, key_image([reading], view)) for view in default_key_views([reading])[: self._views_each]]
        self._summaries += summaries([reading], drawn, identifiers=bool(settings["identifiers"]))

    def save(self, folder: Path, failed: list[str]) -> None:
        """Write report.html into the folder. `failed` names the phases that are missing from it."""
        page_of(self._summaries, failed).save(folder / REPORT_FILE)

    def _in_order(self, reading: PhaseReading) -> PhaseReading:
        """An ROI keeps its number in a phase where it was drawn anew, and so comes last."""
        ranks = [self._order.setdefault(region.name, len(self._order)) for region in reading.regions]
        order = sorted(range(len(ranks)), key=ranks.__getitem__)
        regions, readouts = [reading.regions[index] for index in order], [reading.readouts[index] for index in order]
        return replace(reading, regions=regions, readouts=readouts)
