"""What the objects that highdicom builds have in common."""

import copy
from typing import Any

from pydicom import Dataset
from pydicom.uid import CTImageStorage, generate_uid

_OF_PIXELS = ("ImageComments", "LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod")


def template_image(header: Dataset, rows: int, columns: int) -> Dataset:
    """Return what highdicom copies the patient and the study from.

    It needs more of a source image than real files have.

    It is no real image, so `finish` removes every reference to it.
    """
    image = copy.deepcopy(header)
    # highdicom would print a name that it finds unusual.
    image.PatientName = image.ReferringPhysicianName = None
    image.SOPClassUID, image.SOPInstanceUID, image.Modality = CTImageStorage, generate_uid(prefix=None), "CT"
    image.ImageOrientationPatient, image.ImagePositionPatient = [1, 0, 0, 0, 1, 0], [0, 0, 0]
    image.PixelSpacing, image.SliceThickness, image.Rows, image.Columns = [1, 1], 1, rows, columns
    del image.Manufacturer
    # It would also fail on a lossy source that states no ratio.
    image.LossyImageCompression = "00"
    return image


def identity(header: Dataset) -> dict[str, Any]:
    """Return the arguments by which highdicom names a new object, the only one of its series, and its maker."""
    return {
        "series_instance_uid": header.SeriesInstanceUID,
        "series_number": header.SeriesNumber,
        "sop_instance_uid": generate_uid(prefix=None),
        "instance_number": 1,
        "manufacturer": header.Manufacturer,
        "manufacturer_model_name": header.ManufacturerModelName,
        "software_versions": header.SoftwareVersions,
        "device_serial_number": "none",
    }


def finish(dataset: Dataset, header: Dataset) -> None:
    """Put in what the template left out, and take out the references to the template."""
    named = ("PatientName", "ReferringPhysicianName", "SeriesDescription")
    for keyword in ("SpecificCharacterSet", *named, "SeriesDate", "SeriesTime"):
        dataset.add(header[keyword])
    if "LossyImageCompression" in dataset:
        for keyword in filter(header.__contains__, _OF_PIXELS):
            dataset.add(header[keyword])
    for keyword in ("SourceImageSequence", "ReferencedSeriesSequence"):
        dataset.pop(keyword, None)
