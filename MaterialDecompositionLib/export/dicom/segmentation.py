"""ROIs as a binary DICOM Segmentation (PS3.3 A.51)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code

from ...core.arrays import Mask
from ...core.grid import Grid
from ...reading.dicom.series import Series
from ...reading.regions import Region
from ..progress import Report
from .encoding import pre_encoded, save_frames
from .geometry import orientation, pixel_spacing_mm
from .objects import finish, identity, template_image
from .sources import Sources, refer_to_series
from .text import long_string, long_text

_CATEGORY = Code("309825002", "SCT", "Spatial and Relational Concept")
_TYPE = Code("C85402", "NCIt", "Imaging Region of Interest")
_DERIVATION = Code("113076", "DCM", "Segmentation")


@dataclass(frozen=True)
class Segment:
    """A region with at least one voxel. The tracking ID and UID tie it to its measurements."""

    region: Region
    tracking_id: str
    tracking_uid: str
    colour: tuple[float, float, float]


@dataclass(frozen=True, slots=True)
class _Frame:
    """The part of one segment in one slice. Its mask begins at this row and column."""

    segment: int
    index: int
    row: int
    column: int
    mask: Mask


def write_segments(
    path: Path, header: Dataset, source: Series, grid: Grid, segments: Sequence[Segment], report: Report
) -> Dataset:
    """Write the segments, numbered from 1, with a frame for each slice that each of them has a voxel in.

    Returns the object without its frames. Readers assume perpendicular axes, so each slice of a tilted scan moves by
    whole pixels onto an upright grid.
    """
    upright = grid.upright()
    sources = Sources(source, upright)
    frames = [frame for number, one in enumerate(segments, 1) for frame in _frames(number, one.region, grid, upright)]
    dataset = _without_frames(header, upright, segments)
    dataset.NumberOfFrames = len(frames)
    refer_to_series(dataset, sources.frames)

    def reported(*, half: int) -> Iterator[_Frame]:
        for done, frame in enumerate(frames):
            report((half + done / len(frames)) / 2)
            yield frame

    ranks = {index: rank for rank, index in enumerate(sorted({frame.index for frame in frames}), 1)}
    save_frames(path, dataset, _groups(reported(half=0), ranks, sources), _packed(reported(half=1), upright))
    return dataset


def _without_frames(header: Dataset, grid: Grid, segments: Sequence[Segment]) -> Dataset:
    """highdicom takes all segments as one array, gigabytes for a body's organs, so it gets one pixel of each."""
    descriptions = [
        highdicom.seg.SegmentDescription(
            number,
            long_string(segment.tracking_id),
            _CATEGORY,
            _TYPE,
            "MANUAL",
            tracking_uid=segment.tracking_uid,
            tracking_id=long_text(segment.tracking_id),
            display_color=highdicom.color.CIELabColor.from_rgb(*(round(255 * part) for part in segment.colour)),
        )
        for number, segment in enumerate(segments, 1)
    ]
    dataset = highdicom.seg.Segmentation(
        [template_image(header, 1, 1)],
        np.ones((1, 1, 1, len(segments)), np.uint8),
        "BINARY",
        descriptions,
        content_label="ROIS",
        content_description=header.SeriesDescription,
        **identity(header),
    )
    finish(dataset, header)
    del dataset.PerFrameFunctionalGroupsSequence, dataset.PixelData
    dataset.Columns, dataset.Rows = grid.size[:2]
    dataset.SegmentsOverlap = "UNDEFINED" if len(segments) > 1 else "NO"
    shared = dataset.SharedFunctionalGroupsSequence[0]
    shared.PixelMeasuresSequence = highdicom.PixelMeasuresSequence(
        pixel_spacing_mm(grid), grid.spacing[2], grid.spacing[2]
    )
    shared.PlaneOrientationSequence = highdicom.PlaneOrientationSequence("PATIENT", orientation(grid))
    return dataset


def _frames(number: int, region: Region, grid: Grid, upright: Grid) -> Iterator[_Frame]:
    """One for each of the upright grid's slices that the region has a voxel in, ascending."""
    first = np.array([part.start for part in region.box[::-1]])
    layers = np.flatnonzero(region.mask.any(axis=(1, 2)))
    corners = np.rint(upright.indices(grid.points(first + np.outer(layers, (0, 0, 1))))).astype(int)
    for order in np.argsort(corners[:, 2]):
        column, row, index = corners[order].tolist()
        yield _Frame(number, index, row, column, region.mask[layers[order]])


def _groups(frames: Iterable[_Frame], ranks: Mapping[int, int], sources: Sources) -> Iterator[Dataset]:
    """Each frame's functional groups, which hold only until the next are asked for. `ranks` numbers the slices."""
    of_slice = cache(lambda index: pre_encoded(sources.groups(index, _DERIVATION)))
    for frame in frames:
        groups, content, segment = of_slice(frame.index), Dataset(), Dataset()
        content.DimensionIndexValues = [frame.segment, ranks[frame.index]]
        segment.ReferencedSegmentNumber = frame.segment
        groups.FrameContentSequence, groups.SegmentIdentificationSequence = [content], [segment]
        yield groups


def _packed(frames: Iterable[_Frame], grid: Grid) -> Iterator[bytes]:
    """Frames follow each other bit by bit, with no padding between them."""
    columns, rows, _ = grid.size
    left_over = np.zeros(0, bool)
    for frame in frames:
        mask, (height, width) = np.zeros((rows, columns), bool), frame.mask.shape
        mask[frame.row : frame.row + height, frame.column : frame.column + width] = frame.mask
        bits = np.concatenate([left_over, mask.ravel()])
        whole, left_over = np.split(bits, [len(bits) - len(bits) % 8])
        yield np.packbits(whole, bitorder="little").tobytes()
    yield np.packbits(left_over, bitorder="little").tobytes()
