"""A map as a DICOM Parametric Map (PS3.3 A.75), which Slicer loads with its unit."""

import copy
from pathlib import Path
from typing import Any

import highdicom
import numpy as np
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.uid import CTImageStorage, generate_uid

from ...core.grid import Grid, voxels
from ...core.quantities import Quantity
from ...reading.dicom.series import Series
from .header import derived_header, value_mapping


def write_parametric_map(
    folder: Path, image: sitk.Image, quantity: Quantity, provenance: dict[str, Any], source: Series, number: int
) -> None:
    """Frames ascend along their normal, because dcmqi stacks them in file order whatever their positions."""
    if np.linalg.det(Grid.of(image).steps) < 0:
        image = image[:, :, ::-1]
    grid, volume = Grid.of(image), voxels(image).astype(np.float32, copy=False)
    orientation = np.reshape(grid.direction, (3, 3)).T[:2].ravel().tolist()
    positions = [grid.points(np.array([0, 0, index])).tolist() for index in range(len(volume))]

    # highdicom reads the patient and study from a source image, and needs more of it than real files have.
    header = derived_header(source, quantity, provenance, number)
    reference = copy.deepcopy(header)
    # It would also print a name that it finds unusual, so the real one is put in afterwards.
    reference.PatientName = None
    reference.SOPClassUID, reference.SOPInstanceUID = CTImageStorage, generate_uid(prefix=None)
    # Where the source lies at the maps' own positions, it would look there for frames to refer to.
    reference.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    reference.ImagePositionPatient = [round(coordinate) + 1 for coordinate in np.max(positions, axis=0).tolist()]
    reference.Columns, reference.Rows = grid.size[:2]
    dataset = highdicom.pm.ParametricMap(
        [reference],
        volume,
        series_instance_uid=header.SeriesInstanceUID,
        series_number=header.SeriesNumber,
        sop_instance_uid=generate_uid(prefix=None),
        instance_number=1,
        manufacturer=header.Manufacturer,
        manufacturer_model_name=header.ManufacturerModelName,
        software_versions=header.SoftwareVersions,
        device_serial_number="none",
        contains_recognizable_visual_features=True,
        real_world_value_mappings=[value_mapping(quantity, slope=1.0, value_range=(-1e6, 1e6))],
        window_center=float(np.mean(quantity.window)),
        window_width=max(float(np.ptp(quantity.window)), 1),
        pixel_measures=highdicom.PixelMeasuresSequence(grid.spacing[1::-1], grid.spacing[2], grid.spacing[2]),
        plane_orientation=highdicom.PlaneOrientationSequence("PATIENT", orientation),
        plane_positions=[highdicom.PlanePositionSequence("PATIENT", position) for position in positions],
    )
    for keyword in ("SourceImageSequence", "ReferencedSeriesSequence"):
        delattr(dataset, keyword)
    for keyword in ("SpecificCharacterSet", "PatientName", "SeriesDescription", "ImageComments"):
        dataset.add(header[keyword])
    # dcmqi crashes without this sequence.
    anatomy = Dataset()
    anatomy.AnatomicRegionSequence = [highdicom.sr.CodedConcept("123037004", "SCT", "Body structure")]
    anatomy.FrameLaterality = "U"
    dataset.SharedFunctionalGroupsSequence[0].FrameAnatomySequence = [anatomy]
    folder.mkdir()
    dataset.save_as(folder / "map.dcm", enforce_file_format=True)
