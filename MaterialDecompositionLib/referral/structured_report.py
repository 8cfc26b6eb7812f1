"""A phase's measurements as a DICOM Structured Report (PS3.16 TID 1500), and its ROIs as a Segmentation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from ..core.quantities import CODE_VALUE_CHARACTERS, IODINE, OWN_CODING_SCHEME, Quantity
from ..core.version import VERSION
from ..export.dicom.header import SUBSTANCE, series_header, unit_code
from ..export.dicom.naming import MEASUREMENTS, ROIS, SeriesNames
from ..export.dicom.objects import finish, identity, template_image
from ..export.dicom.segmentation import Segment, write_segments
from ..export.dicom.text import long_string, long_text
from ..export.progress import Report
from ..measuring.figures import normalised
from ..measuring.readout import Readout
from ..reading.dicom.header import OWN_MANUFACTURER
from .reading import PhaseReading, Roi
from .summary import method_of

_CT = Code("25045-6", "LN", "CT unspecified body region")
_DEVICE = sr.CodedConcept("121007", "DCM", "Device")
_COMMENT = Code("121106", "DCM", "Comment")
_IN_WORDS = Code("121050", "DCM", "Equivalent Meaning of Concept Name")
_MEAN = Code("373098007", "SCT", "Mean")
_VOLUME = Code("118565006", "SCT", "Volume")
_IODINE = Code("44588005", "SCT", "Iodine")
_UNCERTAINTY = Code("371884006", "SCT", "+/-, range of measurement uncertainty")
_CERTAINTY, _UNCERTAIN = Code("246103008", "SCT", "Certainty"), Code("64957009", "SCT", "Uncertain")
_OUT_OF_RANGE, _INDETERMINATE = (
    Code("114009", "DCM", "Value out of range"),
    Code("114011", "DCM", "Value indeterminate"),
)
_UNKNOWN = Code("114010", "DCM", "Value unknown")
_MAP = Code("map", OWN_CODING_SCHEME, "Map")
_LIMIT = Code("detection_limit", OWN_CODING_SCHEME, "Detection limit that the iodine lies below")
_IF_CALCIUM = Code("if_calcium", OWN_CODING_SCHEME, "Iodine if the ROI is calcium")
_IF_ENHANCING = Code("if_enhancing", OWN_CODING_SCHEME, "Iodine if the ROI enhances")
_OF_REFERENCE = Code("of_reference", OWN_CODING_SCHEME, "Iodine relative to the reference ROI")
_ML, _PERCENT = Code("ml", "UCUM", "mL"), Code("%", "UCUM", "%")


def write_objects(
    reading: PhaseReading, names: SeriesNames, path: Path, rois_path: Path | None, report: Report
) -> None:
    """Write the report of a reading with ROIs, and their segmentation, which has no path if no ROI has a voxel."""
    source, rois = names.source, reading.rois
    uids = _tracking_uids(rois, source.header.text("StudyInstanceUID"))
    placed = [roi for roi in rois if roi.is_placed]
    segments = [Segment(roi.region, roi.name, uids[roi.number], roi.colour) for roi in placed]
    masks = None
    if rois_path:
        header, grid = series_header(names, ROIS, reading.provenance), reading.measurement.grid
        masks = write_segments(rois_path, header, source, grid, segments, lambda share: report(share / 2))
    numbers = {roi.number: number for number, roi in enumerate(placed, 1)}

    groups: list[Any] = []
    for roi in rois:
        report((1 + len(groups) / len(rois)) / 2)
        segment = _segment(masks, numbers[roi.number], names) if masks and roi.is_placed else None
        groups.append(_group(reading, roi, uids[roi.number], segment))
    header = series_header(names, MEASUREMENTS, reading.provenance)
    _document(header, groups, masks).save_as(path, enforce_file_format=True)


def _tracking_uids(rois: Sequence[Roi], study_uid: str) -> dict[int, str]:
    """An ROI has the same one in every phase of a study. Two of one name have two."""
    seen, uids = Counter[str](), {}
    for roi in rois:
        seen[roi.name] += 1
        uids[roi.number] = str(generate_uid(entropy_srcs=[study_uid, long_text(roi.name), f" {seen[roi.name]}"]))
    return uids


def _segment(masks: Dataset, number: int, names: SeriesNames) -> Any:
    uid = names.source.header.text("SeriesInstanceUID")
    series: dict[str, Any] = {"source_series": sr.SourceSeriesForSegmentation(uid)} if uid else {"source_images": []}
    return sr.ReferencedSegment(masks.SOPClassUID, masks.SOPInstanceUID, number, **series)


def _document(header: Dataset, groups: list[Any], masks: Dataset | None) -> Dataset:
    device = sr.DeviceObserverIdentifyingAttributes(generate_uid(entropy_srcs=[OWN_MANUFACTURER]), OWN_MANUFACTURER)
    context = sr.ObservationContext(observer_device_context=sr.ObserverContext(_DEVICE, device))
    template = template_image(header, 1, 1)
    document = sr.ComprehensiveSR(
        [template, *([masks] if masks else [])],
        sr.MeasurementReport(context, _CT, groups[:1])[0],
        is_complete=True,
        **identity(header),
    )
    # highdicom copies each item once for every level above it, which takes long and cannot be stopped.
    document.ContentSequence[-1].ContentSequence.extend(group[0] for group in groups[1:])
    finish(document, header)
    scheme = CodingSchemeIdentificationItem(OWN_CODING_SCHEME, name=f"{OWN_MANUFACTURER}'s own codes")
    document.CodingSchemeIdentificationSequence = [scheme]
    if masks:
        (study,) = document.CurrentRequestedProcedureEvidenceSequence
        _, of_masks = study.ReferencedSeriesSequence
        study.ReferencedSeriesSequence = [*map(_as_evidence, masks.get("ReferencedSeriesSequence", ())), of_masks]
    else:
        del document.CurrentRequestedProcedureEvidenceSequence
    return document


def _as_evidence(series: Dataset) -> Dataset:
    evidence = Dataset()
    evidence.SeriesInstanceUID = series.SeriesInstanceUID
    evidence.ReferencedSOPSequence = list(series.ReferencedInstanceSequence)
    return evidence


def _group(reading: PhaseReading, roi: Roi, uid: str, segment: Any) -> Any:
    """TID 1411, or TID 1501 for an ROI that has no segment. Its comment is the sentence, with any warning."""
    readout, method = roi.readout, long_text(method_of(reading, identifiers=True))
    shared: dict[str, Any] = {
        "tracking_identifier": sr.TrackingIdentifier(uid, long_text(roi.name)),
        "time_point_context": sr.TimePointContext(long_text(reading.phase)) if reading.phase.strip() else None,
        "algorithm_id": sr.AlgorithmIdentification(OWN_MANUFACTURER, VERSION, [method]),
        "measurements": list(_measurements(roi)) if roi.has_reading else None,
        "qualitative_evaluations": [sr.QualitativeEvaluation(_IODINE, why)] if (why := _why_no_mean(readout)) else None,
    }
    group = (
        sr.VolumetricROIMeasurementsAndQualitativeEvaluations(referenced_segment=segment, **shared)
        if segment
        else sr.MeasurementsAndQualitativeEvaluations(**shared)
    )
    sentence = replace(readout, phase=reading.phase).sentence
    group[0].ContentSequence.append(sr.TextContentItem(_COMMENT, long_text(sentence), "CONTAINS"))
    return group


def _measurements(roi: Roi) -> Iterator[Any]:
    """Every figure of an ROI with a warning is marked as uncertain, and carries that warning."""
    readout, figures = roi.readout, roi.readout.figures
    found = []
    for quantity in roi.quantities:
        found += _iodine(readout) if quantity is IODINE else [_mean(readout, quantity)]
    found.append(_number(_VOLUME, roi.volume_ml, roi.volume_text, _ML, "Volume of the valid voxels"))
    for measurement in found:
        yield _warned(measurement, readout.warning)

    reference = readout.reference
    if (
        reference
        and not roi.is_reference
        and not readout.percent.why_blank
        and _is_settled(readout, Readout(reference))
    ):
        percent = 100 * (normalised(figures, reference) or 0)
        ratio = _number(
            _OF_REFERENCE, percent, readout.percent.text, _PERCENT, f"Iodine relative to {reference.segment}"
        )
        warnings = (readout.warning, reference.warning and f"in the reference, {reference.warning}")
        yield _warned(ratio, "; ".join(filter(None, warnings)))


def _is_settled(*readouts: Readout) -> bool:
    """Whether each has one figure for its iodine, of which nothing says that it is wrong."""
    figures = [readout.figures for readout in readouts]
    return not any(
        one.other_iodine is not None or one.unbiased_iodine is not None or one.is_outdated for one in figures
    )


def _why_no_mean(readout: Readout) -> Code | None:
    """Why the report holds no mean iodine, where a program that took it as it stands would be misled.

    The standard also allows a measurement without a value, but highdicom fails on reading one.
    """
    if readout.figures.mean(IODINE) is None:
        return _UNKNOWN
    if not _is_settled(readout):
        return _INDETERMINATE
    return None if readout.below_limit is None else _OUT_OF_RANGE


def _iodine(readout: Readout) -> list[Any]:
    """Its mean or, under other names, its two readings or its detection limit."""
    mean, other = readout.figures.mean(IODINE) or 0.0, readout.figures.other_iodine

    def instead(name: Code, value: float) -> Any:
        return _number(name, value, f"{value:z.1f}", unit_code(IODINE), name.meaning)

    if other is not None:
        return [instead(_IF_CALCIUM, min(mean, other)), instead(_IF_ENHANCING, max(mean, other))]
    if _why_no_mean(readout):
        return [] if readout.below_limit is None else [instead(_LIMIT, readout.below_limit)]
    iodine = _of_map(IODINE, mean, f"{mean:z.1f}")
    if readout.uncertainty is not None:
        spread = sr.NumContentItem(
            _UNCERTAINTY, readout.uncertainty, unit_code(IODINE), relationship_type="HAS PROPERTIES"
        )
        spread.MeasuredValueSequence[0].NumericValue = f"{readout.uncertainty:.1f}"
        iodine[0].ContentSequence.append(spread)
    return [iodine]


def _mean(readout: Readout, quantity: Quantity) -> Any:
    """Of a mask, the volume that it holds."""
    figures, text = readout.figures, readout.cell(quantity).text
    if quantity.dtype != "uint8":
        return _of_map(quantity, figures.mean(quantity) or 0.0, text)
    stem = quantity.key[: CODE_VALUE_CHARACTERS - len("_ml")]
    name = Code(f"{stem}_ml", OWN_CODING_SCHEME, long_string(f"{quantity.label} volume"))
    return _number(name, figures.held_ml(quantity) or 0.0, text, _ML, name.meaning)


def _of_map(quantity: Quantity, mean: float, text: str) -> Any:
    """The standard has one code for all CT numbers and one for all concentrations, so modifiers say which it is."""
    of_map = Code(quantity.key[:CODE_VALUE_CHARACTERS], OWN_CODING_SCHEME, long_string(quantity.label))
    # With the standard's codes alone, "Iodine with bone" would pass for the iodine.
    is_look_alike = quantity is not IODINE and quantity.material == IODINE.material
    name = of_map if is_look_alike else Code(*quantity.measure)
    measurement, modifiers = _number(name, mean, text, unit_code(quantity), f"{quantity.label}, mean"), [(_MAP, of_map)]
    if quantity.material and not is_look_alike:
        modifiers.append((SUBSTANCE, Code(quantity.material[0], "SCT", quantity.material[1])))
    modifiers.append((Code("121401", "DCM", "Derivation"), _MEAN))
    _modify(measurement, modifiers)
    return measurement


def _number(name: Code, value: float, text: str, unit: Code, in_words: str) -> Any:
    """A viewer shows `text`, rounded as everywhere else. A program finds all the digits in Floating Point Value."""
    measurement = sr.Measurement(name, float(value), unit)
    measurement[0].MeasuredValueSequence[0].NumericValue = text
    measurement[0].ContentSequence = [sr.TextContentItem(_IN_WORDS, long_text(in_words), "HAS CONCEPT MOD")]
    return measurement


def _warned(measurement: Any, warning: str) -> Any:
    if warning:
        _modify(measurement, [(_CERTAINTY, _UNCERTAIN)])
        (in_words,) = (item for item in measurement[0].ContentSequence if item.name == _IN_WORDS)
        in_words.TextValue += long_text(f" ({warning})")
    return measurement


def _modify(measurement: Any, modifiers: Sequence[tuple[Code, Code]]) -> None:
    items = [sr.CodeContentItem(name, value, "HAS CONCEPT MOD") for name, value in modifiers]
    measurement[0].ContentSequence = [*items, *measurement[0].ContentSequence]
