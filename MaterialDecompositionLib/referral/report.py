"""The report for the referrer, on one printable page."""

from collections.abc import Sequence

from ..core.quantities import IODINE, MIXED, VIRTUAL_NON_CONTRAST, Quantity
from ..reporting.fonts import one_line
from ..reporting.page import Page
from ..reporting.sheet import Line, Sheet
from .canvas import without_legend
from .key_images import NOTES, KeyView, default_key_views, key_image
from .reading import PhaseReading, require_one_patient
from .summary import MOST_CURVES, Summary, summaries

REPORT_FILE = "report.html"

_MOST_UNCROWDED_LINES = 12
_MOST_MAP_COLUMNS = 6
"""Further maps stand in a line below each row, since a wider table would be cut off in print."""
_SHORT_HEADINGS = {MIXED: "Mixed [HU]", VIRTUAL_NON_CONTRAST: "VNC [HU]"}
_HOW_TO_READ = (
    "Figures are means over each ROI's valid voxels. After ± stands one standard deviation of the estimate, and "
    "after < the detection limit. Mixed is the CT number as at 120 kV, and VNC the virtual non-contrast one."
)


def report(
    readings: Sequence[PhaseReading], views: Sequence[KeyView] | None = None, *, identifiers: bool = False
) -> Page:
    """Return the page for one patient's `readings`, which its `save` writes as one HTML file.

    Without `views` it has the default key images. It names the patient, the study and the series only with
    `identifiers`.
    """
    require_one_patient(readings)
    views = default_key_views(readings) if views is None else views
    return page_of(summaries(readings, [(view, key_image(readings, view)) for view in views], identifiers=identifiers))


def page_of(phases: Sequence[Summary], failed: Sequence[str] = ()) -> Page:
    """Return the report of one patient's phases. `failed` names those that should have been among them."""
    page = Sheet("Spectral CT measurements")
    studies = dict.fromkeys(tuple(phase.study) for phase in phases)
    page.facts(
        [
            ("Patient", next((phase.patient for phase in phases if any(phase.patient)), ["not identified"])),
            *(("Study", study) for study in studies),
            *((phase.label or "Scan", phase.scan) for phase in phases),
            *((label, ["could not be decomposed, and is missing from this report"]) for label in failed),
        ]
    )
    _pictures(page, phases)

    page.heading("Measurements")
    if any(phase.rois for phase in phases):
        _table(page, phases)
        page.text(_HOW_TO_READ)
    else:
        page.text("No ROI was measured.")
    if curves := [(phase.label, phase.curves) for phase in phases if phase.curves]:
        is_cut = any(sum(roi.has_reading for roi in phase.rois) > MOST_CURVES for phase in phases)
        page.heading(f"Spectral curves of the first {MOST_CURVES} ROIs" if is_cut else "Spectral curves")
        page.charts("Energy [keV]", "CT number [HU]", curves)

    page.heading("Method and calibration")
    if len({phase.method for phase in phases}) == 1:
        page.text(phases[0].method)
    else:
        page.facts([(phase.label, [phase.method]) for phase in phases])
    return page


def _pictures(page: Sheet, phases: Sequence[Summary]) -> None:
    captioned, notes = [], []
    for phase in phases:
        for view, image in phase.key_images:
            caption = ", ".join(filter(None, (view.request.quantity.label, phase.label, view.plane.lower())))
            captioned.append((without_legend(image), caption))
            notes += image.info[NOTES]
    if captioned:
        lines = sum(2 if roi.readout.warning else 1 for phase in phases for roi in phase.rois)
        page.pictures(captioned, is_crowded=lines > _MOST_UNCROWDED_LINES)
        page.text(" ".join(dict.fromkeys(notes)))


def _table(page: Sheet, phases: Sequence[Summary]) -> None:
    """Each ROI's phases stand together."""
    rois = sorted(((roi, one.label) for one in phases for roi in one.rois), key=lambda one: one[0].number)
    columns = list(dict.fromkeys(quantity for roi, _ in rois for quantity in roi.quantities))[:_MOST_MAP_COLUMNS]
    has_reference = any(roi.readout.reference for roi, _ in rois)

    def in_order(of_maps: list[str], percent: str, volume: str) -> list[str]:
        if has_reference:
            of_maps.insert(columns.index(IODINE) + 1, percent)
        return [*of_maps, volume]

    groups: dict[tuple[int, str], list[Line]] = {}
    for roi, phase in rois:
        readout = roi.readout
        percent = "reference" if roi.is_reference else readout.percent.text
        figures = in_order([readout.cell(quantity).text for quantity in columns], percent, roi.volume_text)
        others = "; ".join(roi.stated(one) for one in roi.quantities if one not in columns and roi.has_reading)
        warning = readout.warning and f"{'Warning' if roi.has_reading else 'No reading'}: {readout.warning}."
        groups.setdefault((roi.number, one_line(roi.name)), []).append(Line(phase, figures, others, warning))
    header = in_order(list(map(_heading, columns)), "Of reference [%]", "Volume [mL]")
    phase_column = ["Phase"] if any(phase for _, phase in rois) else []
    page.grouped_table(["ROI", *phase_column, *header], [(*roi, lines) for roi, lines in groups.items()])


def _heading(quantity: Quantity) -> str:
    if quantity.kev:
        return f"{quantity.kev:g} keV [HU]"
    return f"{quantity.label} [mL]" if quantity.dtype == "uint8" else _SHORT_HEADINGS.get(quantity, quantity.heading)
