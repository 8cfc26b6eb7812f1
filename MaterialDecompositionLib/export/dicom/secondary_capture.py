"""A picture as a DICOM Secondary Capture image (PS3.3 A.8.1), which any PACS shows."""

import copy
from collections.abc import Sequence

import numpy as np
from PIL import Image
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage, generate_uid

from ...reading.dicom.passes import Frame
from .sources import refer_to_images, source_image
from .text import long_text

_COMMENT_BYTES = 10240


def secondary_capture(
    header: Dataset,
    picture: Image.Image,
    *,
    number: int,
    orientation: Sequence[str],
    comment: str,
    sources: Sequence[Frame],
) -> Dataset:
    """Return image `number` of the header's series.

    `orientation` holds the sides of the patient at its right and bottom.
    """
    dataset = copy.deepcopy(header)
    del dataset.FrameOfReferenceUID, dataset.PositionReferenceIndicator, dataset.PatientPosition
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.Modality, dataset.ConversionType = SecondaryCaptureImageStorage, "OT", "WSD"
    dataset.SOPInstanceUID = generate_uid(prefix=None)
    dataset.ImageType, dataset.InstanceNumber = ["DERIVED", "SECONDARY"], number
    dataset.PatientOrientation = [{"S": "H", "I": "F"}.get(letter, letter) for letter in orientation]
    # This attribute speaks only of text that identifies the patient.
    dataset.BurnedInAnnotation = "NO"
    dataset.ImageComments = long_text(comment).encode()[:_COMMENT_BYTES].decode(errors="ignore")
    refer_to_images(dataset, list(map(source_image, sources)), sources)
    dataset.set_pixel_data(np.asarray(picture), "RGB", 8, generate_instance_uid=False)
    return dataset
