"""One energy's volume, with what its headers say."""

import gzip
import math
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import SimpleITK as sitk
from pydicom.datadict import tag_for_keyword

from ..core.errors import DecompositionError
from ..core.limits import require_room
from .dicom.classify import Classification, classify
from .dicom.files import looks_like_dicom
from .dicom.header import Header, header_of
from .dicom.series import Series, find_series
from .dicom.stack import stack
from .paths import files_under, itk_path

# SimpleITK keeps these as text when it reads DICOM, and NRRD and MetaImage files carry them on.
_CARRIED_TAGS = (
    *("SeriesDescription", "ImageComments", "ImageType", "Modality", "RescaleType", "Manufacturer"),
    *("KVP", "FilterType", "FilterMaterial", "ConvolutionKernel", "SliceThickness", "PatientID", "StudyDate"),
    *("AcquisitionTime", "AcquisitionNumber", "ContrastBolusAgent"),
)
_OWN_QUANTITY = "MaterialDecomposition.Quantity"


@dataclass(frozen=True)
class Scan:
    """One energy's volume in HU, with its classification and where it came from."""

    image: sitk.Image
    classification: Classification
    series: Series | None = None
    carried: Header = field(default_factory=lambda: header_of({}))
    """The attributes of a volume that has no series."""
    path: Path | None = None
    """The volume file that it was read from."""
    same_object: bool = False
    """Whether the user has said that it and its partner show one phantom."""

    @property
    def header(self) -> Header:
        """The attributes of its series' first frame, or those that its volume file carried."""
        return self.series.header if self.series else self.carried

    @property
    def headers(self) -> list[Header]:
        """The attributes of every frame. A volume without a series has just one set."""
        return self.series.headers if self.series else [self.carried]

    @property
    def name(self) -> str:
        """The series' description, which may be empty."""
        return self.header.text("SeriesDescription")

    @property
    def files(self) -> list[Path]:
        """The files that it was read from, which no output may replace."""
        if self.series:
            return [frame.path for frame in self.series.frames]
        return [self.path] if self.path else []


Source: TypeAlias = Scan | Series | sitk.Image | str | PathLike[str]


def read_scan(source: Source) -> Scan:
    """Return the scan in an image, a volume file, a DICOM file, a folder of one series, or a study's series."""
    if isinstance(source, Scan):
        return source
    if isinstance(source, Series):
        source.classification.require_usable(repr(source.name))
        return Scan(stack(source), source.classification, source)
    if isinstance(source, sitk.Image):
        return _from_image(source, None)
    if not isinstance(source, str | PathLike):
        raise DecompositionError(f"A volume is given as a path or a SimpleITK image, not as {type(source).__name__}.")
    path = Path(source)
    if not path.exists():
        raise DecompositionError(f"{path} does not exist.")
    if path.is_dir() or looks_like_dicom(path):
        return read_scan(_only_series(path))
    return _from_image(read_volume(path), path)


def read_volume(path: Path) -> sitk.Image:
    """Return the image in a volume file. Refuses one that is unreadable, truncated or too large."""
    reader = sitk.ImageFileReader()
    reader.SetFileName(itk_path(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        raise DecompositionError(f"{path} is not a readable NRRD, NIfTI, MetaImage or DICOM file.") from error
    require_room(reader.GetSize(), input_bytes_per_voxel=4)
    try:
        if reader.HasMetaDataKey("vox_offset"):
            _require_whole_nifti(path, reader)
        image: sitk.Image = reader.Execute()
    except (RuntimeError, EOFError, gzip.BadGzipFile) as error:
        raise DecompositionError(f"{path} is truncated or damaged.") from error
    return image


def _require_whole_nifti(path: Path, reader: sitk.ImageFileReader) -> None:
    """ITK fills a truncated file up with zeros, which would pass for water."""
    length = (
        float(reader.GetMetaData("vox_offset")) + math.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix")) / 8
    )
    if ".nii" in path.name.lower():
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            file.seek(int(length) - 1)
            if not file.read(1):
                raise EOFError


def _only_series(path: Path) -> Series:
    found = find_series(files_under(path) if path.is_dir() else [path])
    usable = [series for series in found if series.classification.usable] or found[:1]
    if not usable:
        raise DecompositionError(f"{path} holds no DICOM images.")
    if len(usable) > 1:
        raise DecompositionError(
            f"{path} holds {len(usable)} series; give it alone as the study, to have the pair found."
        )
    return usable[0]


def _from_image(image: sitk.Image, path: Path | None) -> Scan:
    name, texts = str(path or "The image"), {}
    for keyword in _CARRIED_TAGS:
        tag = tag_for_keyword(keyword) or 0
        if image.HasMetaDataKey(key := f"{tag >> 16:04x}|{tag & 0xFFFF:04x}"):
            texts[keyword] = image.GetMetaData(key).strip()
    if image.HasMetaDataKey(_OWN_QUANTITY):
        texts["SeriesDescription"] = image.GetMetaData(_OWN_QUANTITY)
    header = header_of(texts)
    classification = classify(header)
    classification.require_usable(name)
    if image.GetDimension() == 4 and image.GetSize()[3] == 1:
        image = image[:, :, :, 0]
    if image.GetDimension() == 2:
        image = sitk.JoinSeries(image)
    if image.GetDimension() != 3 or image.GetNumberOfComponentsPerPixel() != 1:
        raise DecompositionError(f"{name} has several values a voxel; give each energy as a volume of its own.")
    return Scan(image, classification, carried=header, path=path)
