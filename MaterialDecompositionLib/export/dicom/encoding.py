"""Turns data sets into bytes, without holding a whole object in memory or encoding the same attributes twice."""

import io
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset
from pydicom.filebase import DicomIO
from pydicom.filereader import read_dataset
from pydicom.filewriter import write_dataset, write_sequence_item
from pydicom.tag import Tag
from pydicom.uid import ExplicitVRLittleEndian

from ...core.errors import DecompositionError

_MOST_VALUE_BYTES = 2**32 - 2
"""An attribute's length is even and has 32 bits (PS3.5 7.1.2)."""
_LENGTH = struct.Struct("<I")
_TAG_AND_VR = struct.Struct("<HH2s2x")


def pre_encoded(dataset: Dataset) -> Dataset:
    """Return a copy that holds its attributes as bytes, and so is written several times as fast."""
    buffer = io.BytesIO()
    write_dataset(_explicit_little_endian(buffer), dataset)
    buffer.seek(0)
    return read_dataset(buffer, is_implicit_VR=False, is_little_endian=True)


def save_frames(path: Path, dataset: Dataset, groups: Iterable[Dataset], pixels: Iterable[bytes]) -> None:
    """Write a multi-frame object, with one frame in memory at a time.

    `dataset` holds all but its last two attributes, which are each frame's functional `groups` and the `pixels`. Those
    are bits or float32, as its Bits Allocated says, and come in pieces of any size.
    """
    pixel_bytes = dataset.NumberOfFrames * dataset.Rows * dataset.Columns * dataset.BitsAllocated / 8
    if pixel_bytes > _MOST_VALUE_BYTES:
        raise DecompositionError(
            f"{dataset.SeriesDescription} needs {pixel_bytes / 2**30:.1f} GiB as one DICOM file, which holds less than "
            "4 GiB; choose another format."
        )
    keyword, vr = {1: ("PixelData", "OB"), 32: ("FloatPixelData", "OF")}[dataset.BitsAllocated]
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    with path.open("wb") as file:
        dataset.save_as(file, enforce_file_format=True)
        with _attribute(file, "PerFrameFunctionalGroupsSequence", "SQ"):
            for item in groups:
                write_sequence_item(_explicit_little_endian(file), item, [dataset.SpecificCharacterSet])
        with _attribute(file, keyword, vr):
            file.writelines(pixels)


@contextmanager
def _attribute(file: BinaryIO, keyword: str, vr: str) -> Iterator[None]:
    """Make what is written meanwhile this attribute's value (PS3.5 Table 7.1-1)."""
    tag = Tag(keyword)
    file.write(_TAG_AND_VR.pack(tag.group, tag.element, vr.encode()) + _LENGTH.pack(0))
    start = file.tell()
    yield
    if (file.tell() - start) % 2:
        file.write(b"\0")
    end = file.tell()
    file.seek(start - _LENGTH.size)
    file.write(_LENGTH.pack(end - start))
    file.seek(end)


def _explicit_little_endian(file: BinaryIO) -> DicomIO:
    wrapped = DicomIO(file)
    wrapped.is_implicit_VR, wrapped.is_little_endian = False, True
    return wrapped
