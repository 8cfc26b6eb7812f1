"""The two DICOM files that hold a phase's measurements."""

from pathlib import Path

from ..export.dicom.naming import SeriesNames
from ..export.progress import Report
from .reading import PhaseReading

MEASUREMENTS_FILE, ROIS_FILE = "measurements.dcm", "rois.dcm"


def measurement_files(reading: PhaseReading) -> list[str]:
    """Return the names of the files that `write_measurements` writes of this reading, which has none without ROIs."""
    has_masks = any(roi.is_placed for roi in reading.rois)
    return [MEASUREMENTS_FILE, *([ROIS_FILE] if has_masks else [])] if reading.regions else []


def write_measurements(
    reading: PhaseReading, names: SeriesNames, measurements: Path, rois: Path | None = None, *, report: Report
) -> None:
    """Write the Structured Report and, if an ROI has a voxel, the Segmentation that it refers to."""
    # highdicom takes a second to import.
    from .structured_report import write_objects

    write_objects(reading, names, measurements, rois, report)
