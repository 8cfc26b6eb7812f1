"""What a report shows of one phase. It holds no volume, so a batch can keep it while it reads the next phase."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from PIL import Image

from ..measuring.curves import spectral_curve
from ..measuring.figures import OUTDATED
from ..motion.alignment import describe_alignment
from ..reading.dicom.header import Header
from ..reporting.charts import COLOURS, Curve
from ..reporting.fonts import one_line
from .anonymous import anonymous_labels, without_identifiers
from .key_images import KeyView
from .reading import PhaseReading, Roi

MOST_CURVES = len(COLOURS)

_CURVE_KEV = range(40, 141, 5)
_LEGEND_CHARACTERS = 17


@dataclass(frozen=True)
class Summary:
    """The words, pictures and curves of one phase. They name the patient only if it was made with identifiers."""

    label: str
    """What the key images call the phase."""
    patient: list[str]
    study: list[str]
    scan: list[str]
    method: str
    rois: list[Roi]
    key_images: list[tuple[KeyView, Image.Image]]
    curves: list[Curve]


def summaries(
    readings: Sequence[PhaseReading],
    key_images: Sequence[tuple[KeyView, Image.Image]],
    *,
    identifiers: bool,
    on_step: Callable[[], None] = lambda: None,
) -> list[Summary]:
    """Return a summary of each reading, from key images that are drawn already.

    `on_step` is called between the slow steps.
    """
    labels, found = anonymous_labels(readings), []
    for index, reading in enumerate(readings if identifiers else without_identifiers(readings)):
        header = reading.source.header if reading.source and identifiers else None
        in_full = "" if reading.phase == labels[index] else reading.phase
        found.append(
            Summary(
                labels[index],
                patient=_patient(header) if header else [],
                study=_study(header) if header else [],
                scan=[in_full, *_scan(reading), *(_series(header) if header else ())],
                method=method_of(reading, identifiers=identifiers),
                rois=reading.rois,
                key_images=[(view, image) for view, image in key_images if view.reading == index],
                curves=_curves(reading, on_step),
            )
        )
    return found


def method_of(reading: PhaseReading, *, identifiers: bool) -> str:
    """Return how the figures were made, in a few sentences."""
    measurement, provenance = reading.measurement, reading.provenance
    calibration = measurement.calibration
    if not identifiers and not calibration.is_from_physics:
        # A calibration file says in its user's own words where it comes from.
        calibration = replace(calibration, source="phantom" if calibration.is_from_phantom else "given numbers")
    weights = f" with weights {provenance['weights']}" if provenance.get("weights") else ""
    sentences = [
        f"{measurement.method.label}{weights}. Calibration: {calibration.describe()}.",
        f"Beware: {OUTDATED}." if measurement.is_outdated else "",
        "" if measurement.method.only_measures else "This method gives no uncertainty and no detection limit.",
        describe_alignment(provenance["alignment"]) if provenance.get("alignment") else "",
    ]
    return " ".join(filter(None, sentences))


def _patient(header: Header) -> list[str]:
    name = " / ".join(", ".join(filter(None, form.split("^"))) for form in header.text("PatientName").split("="))
    born = _stated("born", _date(header, "PatientBirthDate"))
    return [name, _stated("ID", header.text("PatientID")), born, _stated("sex", header.text("PatientSex"))]


def _study(header: Header) -> list[str]:
    accession = _stated("accession number", header.text("AccessionNumber"))
    return [_date(header, "StudyDate"), header.text("StudyDescription"), accession, header.text("InstitutionName")]


def _series(header: Header) -> list[str]:
    date = _date(header, "AcquisitionDate") or _date(header, "StudyDate")
    return [_stated("series", header.text("SeriesNumber")), header.text("SeriesDescription"), date]


def _scan(reading: PhaseReading) -> list[str]:
    layout, energies = reading.measurement.layout, reading.measurement.calibration.energies
    scanner = map(reading.source.header.text, ("Manufacturer", "ManufacturerModelName")) if reading.source else ()
    slices = f"{layout.count} slices {layout.slice_mm:.3g} mm apart" if layout.count > 1 else "one slice"
    return [" ".join(scanner).strip(), " and ".join(energies or ()), slices]


def _stated(term: str, value: str) -> str:
    return f"{term} {value}" if value else ""


def _date(header: Header, keyword: str) -> str:
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", header.text(keyword))


def _curves(reading: PhaseReading, on_step: Callable[[], None]) -> list[Curve]:
    def curve(roi: Roi) -> Curve:
        on_step()
        name = f"{roi.number}: {one_line(roi.name)}"
        name = name if len(name) <= _LEGEND_CHARACTERS else f"{name[: _LEGEND_CHARACTERS - 1]}…"
        return Curve(name, _CURVE_KEV, spectral_curve(roi.region, reading.measurement, _CURVE_KEV))

    rois = [roi for roi in reading.rois if roi.has_reading][:MOST_CURVES]
    has_own_colours = all(roi.number <= MOST_CURVES for roi in rois)
    return [replace(curve(roi), colour=roi.number - 1 if has_own_colours else None) for roi in rois]
