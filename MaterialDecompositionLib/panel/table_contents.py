"""What the table of the ROIs says, cell by cell."""

from collections.abc import Callable
from dataclasses import dataclass

from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..core.quantities import IODINE, MIXED, VIRTUAL_NON_CALCIUM, VIRTUAL_NON_CONTRAST, Quantity
from ..maps.table import MAPS
from ..measuring.readout import Cell, Readout
from ..scene.choosing import numbered
from ..scene.result import Result
from ..scene.rois import Colour, Roi, reference_among, rois_of
from ..scene.settings import Settings
from ..scene.statistics import Measured
from .measuring import Measuring
from .section import from_library

_WARNING = "⚠ "
_LONGEST_HEADING = 12


@dataclass(frozen=True)
class Entry:
    """One cell."""

    text: str
    tip: str = ""
    colour: Colour | None = None


@dataclass(frozen=True)
class Contents:
    """A row for each ROI or, with all methods, for each ROI and method."""

    headings: list[Entry]
    entries: list[list[Entry]]
    rows: list[tuple[Roi, Measured | None]]
    warnings: list[str]
    """Those of the selected ROI come first."""


@dataclass(frozen=True)
class _Column:
    heading: Entry
    entry: Callable[[Measured], Entry]


def contents(settings: Settings, measuring: Measuring) -> Contents:
    """An ROI that is still being measured has no figures, rather than its old ones."""
    results = [one for one in measuring.results if one.phase == settings.phase]
    compared = settings.shown_results[1:]
    figures = {(result, one.roi.key): one for result in (*results, *compared) for one in measuring.current(result)}
    rois = rois_of(settings.phase)
    reference = reference_among(rois, settings.phase)
    columns = _columns(settings, measuring, results, reference)
    if compared:
        columns.append(_compared_column(compared[0], figures, settings))
    rows = [(roi, figures.get((result, roi.key))) for roi in rois for result in results] or [
        (roi, None) for roi in rois
    ]
    entries = [
        [
            Entry(roi.name, roi.name, roi.segment.GetColor()),
            *(column.entry(one) if one else Entry("…", _("It has not been measured yet.")) for column in columns),
            Entry("★" if roi == reference else "☆", _("The reference: iodine is given as a share of this ROI's.")),
            Entry("✕", _("Delete")),
        ]
        for roi, one in rows
    ]
    headings = [Entry(_("ROI")), *(column.heading for column in columns), Entry(""), Entry("")]
    return Contents(headings, entries, rows, _warnings(list(figures.values()), settings, len(results) > 1))


def _columns(settings: Settings, measuring: Measuring, results: list[Result], reference: Roi | None) -> list[_Column]:
    if not results:
        return []
    columns = []
    if len(results) > 1:
        methods = dict(zip(results, numbered([one.method.label for one in results]), strict=True))
        columns.append(_Column(Entry(_("Method")), lambda one: Entry(methods[one.result])))
    for name in [name for name in settings.columns if name in MAPS]:
        columns.append(_map_column(name, measuring, results[0]))
        if MAPS[name].quantity is IODINE and reference:
            heading = Entry(
                f"%\n{_shortened(reference.name)}",
                _("Iodine as a share of {reference}").format(reference=reference.name),
            )
            columns.append(_Column(heading, lambda one: _entry(one.readout.percent)))
    return columns


def _map_column(name: str, measuring: Measuring, result: Result) -> _Column:
    try:
        quantity = measuring.request(result, name).quantity
    except DecompositionError as error:
        blank = _entry(Cell(why_blank=str(error)))
        return _Column(_heading(MAPS[name].quantity), lambda one: blank)

    def entry(one: Measured) -> Entry:
        cell, readout = one.readout.cell(quantity), one.readout
        mark = _WARNING if quantity is IODINE and readout.warning else ""
        return Entry(mark + cell.text, cell.why_blank or _details(readout, quantity))

    return _Column(_heading(quantity), entry)


def _compared_column(result: Result, figures: dict[tuple[Result, str], Measured], settings: Settings) -> _Column:
    def entry(one: Measured) -> Entry:
        if (other := figures.get((result, one.roi.key))) is None:
            return Entry("…", _("It has not been measured in this phase yet."))
        readout = other.readout
        percent = "" if readout.percent.why_blank else f" · {readout.percent.text} %"
        return Entry(f"{_WARNING if readout.warning else ''}{readout.iodine.text}{percent}", readout.sentence)

    label = settings.label_of(result.phase)
    tip = _("Iodine in {phase}, and its share of the reference there").format(phase=label)
    below = label.removeprefix(result.phase.label).lstrip(", ") or IODINE.unit
    return _Column(Entry(f"{_shortened(result.phase.label)}\n{below}", tip), entry)


def _heading(quantity: Quantity) -> Entry:
    short = {MIXED: _("CT"), VIRTUAL_NON_CONTRAST: _("VNC"), VIRTUAL_NON_CALCIUM: _("VNCa")}
    label = f"{quantity.kev:g} keV" if quantity.kev else short.get(quantity) or _shortened(from_library(quantity.label))
    return Entry(
        f"{label}\n{'mL' if quantity.dtype == 'uint8' else quantity.unit}".strip(), from_library(quantity.label)
    )


def _details(readout: Readout, quantity: Quantity) -> str:
    figures, statistics = readout.figures, readout.figures.maps[quantity]
    assert statistics is not None
    spread = _("Mean {mean:.4g}, SD {sd:.3g}, median {median:.4g}, from {minimum:.4g} to {maximum:.4g}")
    size = _("{voxels} voxels, {volume:.2f} mL; {invalid} invalid voxels are left out")
    lines = (
        readout.warning,
        spread.format(**vars(statistics)),
        size.format(voxels=figures.voxels, volume=figures.volume_ml, invalid=figures.invalid_voxels),
    )
    return "\n".join(filter(None, lines))


def _warnings(measured: list[Measured], settings: Settings, with_methods: bool) -> list[str]:
    lines = []
    for one in sorted(measured, key=lambda one: one.roi.key != settings.selected_roi):
        if one.readout.warning:
            phase = "" if one.result.phase == settings.phase else one.readout.phase
            subject = (one.readout.figures.segment, phase, one.result.method.label if with_methods else "")
            lines.append(f"{_WARNING}{', '.join(filter(None, subject))}: {one.readout.warning}.")
    return lines


def _entry(cell: Cell) -> Entry:
    return Entry(cell.text, cell.why_blank)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_HEADING else f"{text[: _LONGEST_HEADING - 1]}…"
