"""The report for the referrer, on one printable page."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from PIL import Image

from ..core.quantities import IODINE, MIXED, VIRTUAL_NON_CONTRAST, Quantity
from ..measuring.curves import spectral_curve
from ..measuring.figures import OUTDATED
from ..motion.alignment import describe_alignment
from ..reading.dicom.header import Header
from ..reporting.charts import COLOURS, Curve
from ..reporting.fonts import one_line
from ..reporting.page import Page
from ..reporting.sheet import Line, Sheet
from .anonymous import anonymous_labels, without_identifiers
from .canvas import without_legend
from .key_images import NOTES, KeyView, default_key_views, key_image
from .reading import PhaseReading, Roi, require_one_patient

_CURVE_KEV = range(40, 141, 5)
_LEGEND_CHARACTERS = 17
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
    """The page, which `save` writes as one HTML file. Without `views` it has the default key images.

    It names the patient, the study and the series only with `identifiers`.
    """
    require_one_patient(readings)
    views = default_key_views(readings) if views is None else views
    return report_with(readings, [(view, key_image(readings, view)) for view in views], identifiers=identifiers)


def report_with(
    readings: Sequence[PhaseReading],
    key_images: Sequence[tuple[KeyView, Image.Image]],
    *,
    identifiers: bool,
    on_step: Callable[[], None] = lambda: None,
) -> Page:
    """The report, from key images that are drawn already. `on_step` is called between its slow steps."""
    labels = anonymous_labels(readings)
    facts = _patient(readings) if identifiers else {"Patient": ["not identified in this form"]}
    for reading, label in zip(readings, labels, strict=True):
        in_full = [reading.phase] if identifiers and reading.phase != label else []
        facts[label or "Scan"] = [*in_full, *_scan(reading, identifiers=identifiers)]
    # Below its heading, the page calls each phase what the key images do.
    relabelled = [replace(reading, phase=label) for reading, label in zip(readings, labels, strict=True)]
    readings = relabelled if identifiers else without_identifiers(readings)

    page = Sheet("Spectral CT measurements")
    page.facts(facts)
    if key_images:
        lines = sum(1 + bool(readout.warning) for reading in readings for readout in reading.readouts)
        captioned = [(without_legend(image), _caption(readings, view)) for view, image in key_images]
        page.pictures(captioned, is_crowded=lines > _MOST_UNCROWDED_LINES)
        page.text(" ".join(dict.fromkeys(note for _, image in key_images for note in image.info[NOTES])))

    page.heading("Measurements")
    if any(reading.regions for reading in readings):
        _table(page, readings)
        page.text(_HOW_TO_READ)
    else:
        page.text("No ROI was measured.")
    curves = {reading.phase: drawn for reading in readings if (drawn := _curves(reading, on_step))}
    if curves:
        cut = any(sum(roi.has_reading for roi in reading.rois) > len(COLOURS) for reading in readings)
        page.heading(f"Spectral curves of the first {len(COLOURS)} ROIs" if cut else "Spectral curves")
        page.charts("Energy [keV]", "CT number [HU]", curves)

    page.heading("Method and calibration")
    methods = {reading.phase: method_of(reading, identifiers=identifiers) for reading in readings}
    if len(set(methods.values())) == 1:
        page.text(methods[readings[0].phase])
    else:
        page.facts({phase: [method] for phase, method in methods.items()})
    return page


def method_of(reading: PhaseReading, *, identifiers: bool) -> str:
    """How the figures were made, in a few sentences."""
    measurement, provenance = reading.measurement, reading.provenance
    calibration = measurement.calibration
    if not identifiers and not calibration.is_from_physics:
        # A calibration file says in its user's own words where it comes from.
        is_phantom = calibration.source.startswith("phantom")
        calibration = replace(calibration, source="phantom" if is_phantom else "given numbers")
    weights = f" with weights {provenance['weights']}" if provenance.get("weights") else ""
    sentences = [
        f"{measurement.method.label}{weights}. Calibration: {calibration.describe()}.",
        f"Beware: {OUTDATED}." if measurement.is_outdated else "",
        "" if measurement.method.only_measures else "This method gives no uncertainty and no detection limit.",
        describe_alignment(provenance["alignment"]) if provenance.get("alignment") else "",
    ]
    return " ".join(filter(None, sentences))


def _patient(readings: Sequence[PhaseReading]) -> dict[str, list[str]]:
    headers = [reading.source.header for reading in readings if reading.source]
    if not headers:
        return {"Patient": ["not known, since the images did not come as DICOM"]}
    first = headers[0]
    name = " / ".join(", ".join(filter(None, form.split("^"))) for form in first.text("PatientName").split("="))
    patient = [name, _stated("ID", first.text("PatientID")), _stated("born", _date(first, "PatientBirthDate"))]
    studies = [
        part
        for header in {header.text("StudyInstanceUID"): header for header in headers}.values()
        for part in (
            _date(header, "StudyDate"),
            header.text("StudyDescription"),
            _stated("accession number", header.text("AccessionNumber")),
            header.text("InstitutionName"),
        )
    ]
    return {"Patient": [*patient, _stated("sex", first.text("PatientSex"))], "Study": studies}


def _scan(reading: PhaseReading, *, identifiers: bool) -> list[str]:
    layout, energies = reading.measurement.layout, reading.measurement.calibration.energies
    parts = [
        " and ".join(energies or ()),
        f"{layout.count} slices {layout.slice_mm:.3g} mm apart" if layout.count > 1 else "one slice",
    ]
    if reading.source is None:
        return parts
    header = reading.source.header
    parts.insert(0, f"{header.text('Manufacturer')} {header.text('ManufacturerModelName')}".strip())
    if identifiers:
        parts += [_stated("series", header.text("SeriesNumber")), header.text("SeriesDescription")]
        parts.append(_date(header, "AcquisitionDate") or _date(header, "StudyDate"))
    return parts


def _stated(term: str, value: str) -> str:
    return f"{term} {value}" if value else ""


def _date(header: Header, keyword: str) -> str:
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", header.text(keyword))


def _caption(readings: Sequence[PhaseReading], view: KeyView) -> str:
    return ", ".join(filter(None, (view.request.quantity.label, readings[view.reading].phase, view.plane.lower())))


def _table(page: Sheet, readings: Sequence[PhaseReading]) -> None:
    """Each ROI's phases stand together."""
    rois = sorted(((roi, one.phase) for one in readings for roi in one.rois), key=lambda one: one[0].number)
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


def _curves(reading: PhaseReading, on_step: Callable[[], None]) -> list[Curve]:
    def curve(roi: Roi) -> Curve:
        on_step()
        name = f"{roi.number}: {one_line(roi.name)}"
        name = name if len(name) <= _LEGEND_CHARACTERS else f"{name[: _LEGEND_CHARACTERS - 1]}…"
        return Curve(name, _CURVE_KEV, spectral_curve(roi.region, reading.measurement, _CURVE_KEV))

    rois = [roi for roi in reading.rois if roi.has_reading][: len(COLOURS)]
    has_own_colours = all(roi.number <= len(COLOURS) for roi in rois)
    return [replace(curve(roi), colour=roi.number - 1 if has_own_colours else None) for roi in rois]
