"""Writes the simulated exam as DICOM, in two forms that Slicer's loader treats in its own way."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

from ..core.arrays import Floats
from ..core.grid import Grid, voxels
from ..simulation.sample import SampleExam

PATIENT_ID = "SELF-TEST"
TILTED_PHASE = "Venous"
"""Its slices are sheared as by gantry tilt, and unevenly spaced, so Slicer loads them under a grid transform."""
SEQUENCE_PHASE = "Arterial"
"""Its two series differ in Series Time, so Slicer may load them as one volume sequence."""

_TIMES = {SEQUENCE_PHASE: "101500", TILTED_PHASE: "101540"}
_SHEAR = 0.2
_STRETCH, _STRETCH_FROM_MM = 0.4, 12.0


def write_study(exam: SampleExam, folder: Path) -> dict[str, list[str]]:
    """Returns each phase's two Series Instance UIDs."""
    shared = {"StudyInstanceUID": generate_uid(), "FrameOfReferenceUID": generate_uid()}
    uids: dict[str, list[str]] = {phase: [generate_uid(), generate_uid()] for phase in exam.phases}
    for count, (phase, pair) in enumerate(exam.phases.items()):
        for side, (image, energy) in enumerate(zip(pair, exam.energies, strict=True)):
            series = {
                "SeriesInstanceUID": uids[phase][side],
                "SeriesNumber": str(2 * count + side + 1),
                "SeriesDescription": f"Simulated abdomen {phase} {energy}",
                "SeriesTime": str(int(_TIMES[phase]) + side) if phase == SEQUENCE_PHASE else _TIMES[phase],
            }
            _write_series(image, phase, shared | series, folder)
    return uids


def as_written(point_lps: Floats, phase: str) -> Floats:
    """Where a point of the exam lies in the files."""
    if phase != TILTED_PHASE:
        return point_lps
    x, y, z = point_lps
    z += _STRETCH * max(z - _STRETCH_FROM_MM, 0)
    return np.array([x, y + _SHEAR * z, z])


def _write_series(image: sitk.Image, phase: str, attributes: dict[str, str], folder: Path) -> None:
    grid = Grid.of(image)
    for index, hu in enumerate(voxels(image)):
        position = as_written(grid.points(np.array([0, 0, index])), phase)
        dataset = Dataset()
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        dataset.SOPClassUID, dataset.Modality, dataset.ImageType = (
            CTImageStorage,
            "CT",
            ["ORIGINAL", "PRIMARY", "AXIAL"],
        )
        dataset.PatientName, dataset.PatientID, dataset.PatientPosition = "Simulated^Abdomen", PATIENT_ID, "HFS"
        dataset.StudyDate, dataset.StudyTime, dataset.AcquisitionTime = "20270101", "101000", _TIMES[phase]
        dataset.InstanceNumber, dataset.RescaleSlope, dataset.RescaleIntercept = index + 1, 1, 0
        dataset.ImagePositionPatient, dataset.ImageOrientationPatient = position.round(4).tolist(), [1, 0, 0, 0, 1, 0]
        dataset.PixelSpacing, dataset.SliceThickness = np.round(grid.spacing[:2], 6).tolist(), grid.spacing[2]
        for keyword, value in attributes.items():
            setattr(dataset, keyword, value)
        dataset.set_pixel_data(np.rint(hu).astype(np.int16), "MONOCHROME2", 16)
        dataset.save_as(folder / f"{dataset.SOPInstanceUID}.dcm", enforce_file_format=True)
