"""A map as a derived CT series, which any PACS shows (PS3.3 A.3 and C.8.2)."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid
from pydicom.valuerep import format_number_as_ds

from ...core.arrays import Floats
from ...core.grid import Grid, voxels
from ...core.quantities import Quantity
from ...reading.dicom.series import Series
from ..progress import Report
from .encoding import pre_encoded
from .geometry import orientation, pixel_spacing_mm
from .header import series_header, value_mapping
from .naming import SeriesNames
from .sources import Sources, refer_to_images

_LARGEST_STORED = 32767


def write_ct_series(
    folder: Path,
    image: sitk.Image,
    quantity: Quantity,
    provenance: dict[str, Any],
    names: SeriesNames,
    report: Report,
) -> None:
    """Write a new folder with a 16-bit file for each slice, each of which refers to its source images."""
    grid, volume = Grid.of(image), voxels(image)
    # One slope for the series, made coarser where the usual one would clip.
    slope = quantity.step
    largest = max(float(volume.max()), -float(volume.min()))
    while largest / slope > _LARGEST_STORED:
        slope *= 2

    source, sources = names.source, Sources(names.source, grid)
    dataset = series_header(names, quantity, provenance)
    dataset.SOPClassUID = CTImageStorage
    dataset.Modality = "CT"
    dataset.ImageType = ["DERIVED", "SECONDARY", "AXIAL", _image_kind(quantity)]
    dataset.KVP = None
    dataset.AcquisitionNumber = source.header.get("AcquisitionNumber")
    _describe_acquisition(dataset, source, quantity)

    dataset.ImageOrientationPatient = _decimals(np.array(orientation(grid)))
    dataset.PixelSpacing = _decimals(np.array(pixel_spacing_mm(grid)))
    dataset.SliceThickness = source.header.get("SliceThickness")
    dataset.Columns, dataset.Rows = grid.size[:2]
    dataset.SamplesPerPixel, dataset.PhotometricInterpretation = 1, "MONOCHROME2"
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = 16, 16, 15, 1
    dataset.RescaleSlope, dataset.RescaleIntercept = format_number_as_ds(float(slope)), 0
    dataset.RescaleType = quantity.rescale_type or {"mg/mL": "MGML", "HU": "HU", "%": "PCT"}.get(quantity.unit, "US")
    dataset.WindowCenter, dataset.WindowWidth = _decimals(np.array([np.mean(quantity.window), np.ptp(quantity.window)]))
    dataset.VOILUTFunction = "LINEAR_EXACT"
    mapping = value_mapping(quantity, slope=float(slope), value_range=(-_LARGEST_STORED - 1, _LARGEST_STORED))
    for keyword in ("RealWorldValueFirstValueMapped", "RealWorldValueLastValueMapped"):
        mapping[keyword].VR = "SS"
    dataset.RealWorldValueMappingSequence = [mapping]

    dataset = pre_encoded(dataset)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    folder.mkdir()
    for index, values in enumerate(volume):
        dataset.SOPInstanceUID = dataset.file_meta.MediaStorageSOPInstanceUID = generate_uid(prefix=None)
        dataset.InstanceNumber = index + 1
        dataset.ImagePositionPatient = _decimals(grid.points(np.array([0, 0, index])))
        refer_to_images(dataset, sources.images(index), sources.of_slice(index))
        dataset.add_new("PixelData", "OW", np.rint(values / slope).astype("<i2").tobytes())
        dataset.save_as(folder / f"{index + 1:05d}.dcm", enforce_file_format=True)
        report((index + 1) / len(volume))


def _image_kind(quantity: Quantity) -> str:
    if quantity.image_type:
        return quantity.image_type
    if quantity.kev:
        return "VMI"
    return "MAT_SPECIFIC" if quantity.unit == "mg/mL" else "MAT_VALUE_BASED"


def _describe_acquisition(dataset: Dataset, source: Series, quantity: Quantity) -> None:
    """Multi-energy CT Acquisition = YES demands the whole acquisition sequence, so it is copied, never invented."""
    acquisition = source.header.get("MultienergyCTAcquisitionSequence")
    if acquisition:
        dataset.MultienergyCTAcquisition = "YES"
        dataset.MultienergyCTAcquisitionSequence = copy.deepcopy(acquisition)
        if quantity.kev:
            characteristics = Dataset()
            characteristics.MonoenergeticEnergyEquivalent = quantity.kev
            dataset.MultienergyCTCharacteristicsSequence = [characteristics]


def _decimals(values: Floats) -> list[str]:
    return [format_number_as_ds(round(float(value), 9)) for value in values]
