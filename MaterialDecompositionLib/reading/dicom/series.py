"""Sorts DICOM files into series of one energy each."""

import math
import struct
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pydicom.errors import BytesLengthException

from ...core.errors import DecompositionError
from .classify import Classification, classify
from .files import looks_like_dicom, read_dataset
from .header import Header, frame_headers
from .passes import Frame, split_passes

_CT_STORAGE = "1.2.840.10008.5.1.4.1.1.2"
_ORIENTATION_TOLERANCE = 0.001
"""In direction cosines: a quarter of a millimetre at the edge of a 50 cm field."""


@dataclass(frozen=True)
class Series:
    """Frames of one energy, size and orientation, the earliest first."""

    frames: tuple[Frame, ...]
    classification: Classification
    damaged: tuple[Path, ...] = ()
    """Files cut off within their headers, which may be slices of this series."""

    @property
    def header(self) -> Header:
        """The attributes of its first frame."""
        return self.frames[0].header

    @property
    def name(self) -> str:
        """The series' description or, without one, its number."""
        return self.header.text("SeriesDescription") or f"series {self.header.text('SeriesNumber')}".strip()

    @property
    def headers(self) -> list[Header]:
        """The attributes of every frame."""
        return [frame.header for frame in self.frames]

    @property
    def slice_count(self) -> int:
        """The number of its frames."""
        return len(self.frames)


def find_series(paths: Iterable[Path]) -> list[Series]:
    """Return the series in these files, in the order of their numbers.

    Files that are not DICOM images are passed over, and so are second copies of an image.
    """
    groups: defaultdict[tuple[Hashable, Classification], list[Frame]] = defaultdict(list)
    damaged: list[tuple[Path, str]] = []
    seen = set()
    for path in filter(looks_like_dicom, paths):
        try:
            dataset = read_dataset(path, defer_size="64 KB")
            if "PixelData" not in dataset:
                kind = dataset.file_meta.get("MediaStorageSOPClassUID") or dataset.get("SOPClassUID", _CT_STORAGE)
                if kind.startswith(_CT_STORAGE):
                    damaged.append((path, Header(dataset).text("SeriesInstanceUID")))
                continue
            for index, header in enumerate(frame_headers(dataset)):
                frame, key = Frame(path, index, header), (_identity(header, path), classify(header))
                if (copy := (key, header.text("SOPInstanceUID") or path, index, frame.position)) not in seen:
                    seen.add(copy)
                    groups[key].append(frame)
        except (EOFError, OSError, ValueError, struct.error, zlib.error, BytesLengthException, NotImplementedError):
            damaged.append((path, ""))
    found = [
        Series(tuple(sorted(frames, key=_chronology)), classification, _damaged_among(frames, damaged))
        for (_, classification), group in groups.items()
        for parallel in _by_orientation(group)
        for frames in split_passes(parallel)
    ]
    if damaged and not found:
        raise DecompositionError(f"{damaged[0][0]} is truncated or damaged.")
    return sorted(
        found, key=lambda series: (series.header.get("SeriesNumber", 0), series.name, str(series.classification))
    )


def _chronology(frame: Frame) -> tuple[float, tuple[float, ...]]:
    return frame.time_s, frame.position


def _identity(header: Header, path: Path) -> Hashable:
    tags = ("PatientID", "SeriesNumber", "SeriesDescription", "Rows", "Columns", "ConvolutionKernel")
    return (header.text("SeriesInstanceUID") or path.parent, *map(header.text, tags))


def _by_orientation(frames: list[Frame]) -> list[list[Frame]]:
    groups: dict[tuple[float, ...], list[Frame]] = {}
    for frame in frames:
        own = frame.orientation
        alike = (other for other in groups if len(other) == len(own) and math.dist(other, own) < _ORIENTATION_TOLERANCE)
        groups.setdefault(next(alike, own), []).append(frame)
    return list(groups.values())


def _damaged_among(frames: list[Frame], damaged: list[tuple[Path, str]]) -> tuple[Path, ...]:
    uid, folders = frames[0].header.text("SeriesInstanceUID"), {frame.path.parent for frame in frames}
    return tuple(path for path, its_uid in damaged if (uid.startswith(its_uid) if its_uid else path.parent in folders))
