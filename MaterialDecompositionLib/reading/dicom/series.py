"""Sorts DICOM files into series of one energy each."""

import struct
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

import pydicom
from pydicom.errors import BytesLengthException
from pydicom.misc import is_dicom

from ...core.atomic import DRAFT_PREFIX
from ...core.errors import DecompositionError
from .classify import Classification, classify
from .header import Header, frame_headers

_CT_STORAGE = "1.2.840.10008.5.1.4.1.1.2"


@dataclass(frozen=True)
class Frame:
    path: Path
    index: int
    header: Header

    @property
    def position(self) -> tuple[float, ...]:
        return tuple(float(value) for value in self.header.get("ImagePositionPatient", ()))


@dataclass(frozen=True)
class Series:
    """Frames of one energy, size and orientation, the earliest first."""

    frames: tuple[Frame, ...]
    classification: Classification
    damaged: tuple[Path, ...] = ()
    """Files cut off within their headers, which may be slices of this series."""

    @property
    def header(self) -> Header:
        return self.frames[0].header

    @property
    def name(self) -> str:
        return self.header.text("SeriesDescription") or f"series {self.header.text('SeriesNumber')}".strip()


def acquisition_time(header: Header) -> str:
    return header.text("AcquisitionTime") or header.text("AcquisitionDateTime")[8:]


def files_under(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part.startswith(DRAFT_PREFIX) for part in path.relative_to(folder).parts)
    )


def find_series(paths: Iterable[Path]) -> list[Series]:
    """Files that are not DICOM images are passed over, and so are second copies of an image."""
    groups: defaultdict[tuple[Hashable, Classification], list[Frame]] = defaultdict(list)
    damaged: list[tuple[Path, str]] = []
    seen = set()
    for path in filter(is_dicom, paths):
        try:
            dataset = pydicom.dcmread(path, defer_size="64 KB")
            if "PixelData" not in dataset:
                if dataset.file_meta.get("MediaStorageSOPClassUID", _CT_STORAGE).startswith(_CT_STORAGE):
                    damaged.append((path, Header(dataset).text("SeriesInstanceUID")))
                continue
            for index, header in enumerate(frame_headers(dataset)):
                frame, key = Frame(path, index, header), (_identity(header, path), classify(header))
                if (copy := (key, header.text("SOPInstanceUID") or path, index, frame.position)) not in seen:
                    seen.add(copy)
                    groups[key].append(frame)
        except (EOFError, OSError, ValueError, struct.error, BytesLengthException, NotImplementedError):
            damaged.append((path, ""))
    found = [
        Series(tuple(sorted(frames, key=_chronology)), classification, _damaged_among(frames, damaged))
        for (_, classification), group in groups.items()
        for frames in _acquisitions(group)
    ]
    if damaged and not found:
        raise DecompositionError(f"{damaged[0][0]} is truncated or damaged.")
    return sorted(
        found, key=lambda series: (series.header.get("SeriesNumber", 0), series.name, str(series.classification))
    )


def _chronology(frame: Frame) -> tuple[str, tuple[float, ...]]:
    return acquisition_time(frame.header), frame.position


def _identity(header: Header, path: Path) -> Hashable:
    orientation = tuple(round(float(value), 3) for value in header.get("ImageOrientationPatient", ()))
    tags = ("PatientID", "SeriesNumber", "SeriesDescription", "Rows", "Columns")
    return (header.text("SeriesInstanceUID") or path.parent, orientation, *map(header.text, tags))


def _acquisitions(frames: list[Frame]) -> list[list[Frame]]:
    """Split frames that repeat positions, if a tag tells the passes apart. Axial scans number each rotation anew."""

    def repeats(some: list[Frame]) -> bool:
        return len({frame.position for frame in some}) < len(some)

    if repeats(frames):
        for keyword in ("AcquisitionNumber", "ImageType", "TemporalPositionIndex", "AcquisitionTime"):
            passes = _split(frames, keyword)
            if not any(map(repeats, passes)) and all(repeats(passes[0] + other) for other in passes[1:]):
                return passes
    return [frames]


def _split(frames: list[Frame], keyword: str) -> list[list[Frame]]:
    groups = defaultdict(list)
    for frame in frames:
        groups[frame.header.text(keyword)].append(frame)
    return [groups[name] for name in sorted(groups)]


def _damaged_among(frames: list[Frame], damaged: list[tuple[Path, str]]) -> tuple[Path, ...]:
    uid, folders = frames[0].header.text("SeriesInstanceUID"), {frame.path.parent for frame in frames}
    return tuple(path for path, its_uid in damaged if (uid.startswith(its_uid) if its_uid else path.parent in folders))
