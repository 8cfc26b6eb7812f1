"""ROIs as a binary DICOM Segmentation (PS3.3 A.51)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code

from ...core.arrays import Mask
from ...core.grid import Grid
from ...reading.dicom.series import Series
from ...reading.regions import Region
from ..progress import Report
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


def segmentation(header: Dataset, source: Series, grid: Grid, segments: Sequence[Segment], report: Report) -> Dataset:
    """Return the segments, numbered from 1, with a frame for each slice that each of them has a voxel in.

    Readers assume perpendicular axes, so each slice of a tilted scan moves by whole pixels onto an upright grid.
    """
    upright = grid.upright()
    sources = Sources(source, upright)
    dataset = _without_frames(header, upright, segments)
    groups, packed, left_over, used = [], [], np.zeros(0, bool), set()
    for number, segment in enumerate(segments, 1):
        for index, mask in _frames(segment.region, grid, upright):
            report((number - 1) / len(segments))
            groups.append(_groups(number, index, upright, sources))
            used.add(index)
            # Frames follow each other bit by bit, with no padding between them.
            bits = np.concatenate([left_over, mask.ravel()])
            whole, left_over = np.split(bits, [len(bits) - len(bits) % 8])
            packed.append(np.packbits(whole, bitorder="little").tobytes())
    dataset.PixelData = b"".join([*packed, np.packbits(left_over, bitorder="little").tobytes()])
    ranks = {index: rank for rank, index in enumerate(sorted(used), 1)}
    for content in (group.FrameContentSequence[0] for group in groups):
        content.DimensionIndexValues = [content.DimensionIndexValues[0], ranks[content.DimensionIndexValues[1]]]
    dataset.PerFrameFunctionalGroupsSequence, dataset.NumberOfFrames = groups, len(groups)
    refer_to_series(dataset, sources.frames)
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
    dataset.Columns, dataset.Rows = grid.size[:2]
    dataset.SegmentsOverlap = "UNDEFINED" if len(segments) > 1 else "NO"
    shared = dataset.SharedFunctionalGroupsSequence[0]
    shared.PixelMeasuresSequence = highdicom.PixelMeasuresSequence(
        pixel_spacing_mm(grid), grid.spacing[2], grid.spacing[2]
    )
    shared.PlaneOrientationSequence = highdicom.PlaneOrientationSequence("PATIENT", orientation(grid))
    return dataset


def _frames(region: Region, grid: Grid, upright: Grid) -> Iterator[tuple[int, Mask]]:
    """Each of the upright grid's slices that the region has a voxel in, ascending, with its mask."""
    first = np.array([part.start for part in region.box[::-1]])
    layers = np.flatnonzero(region.mask.any(axis=(1, 2)))
    corners = np.rint(upright.indices(grid.points(first + np.outer(layers, (0, 0, 1))))).astype(int)
    height, width = region.mask.shape[1:]
    columns, rows, _ = upright.size
    for order in np.argsort(corners[:, 2]):
        column, row, index = corners[order].tolist()
        mask = np.zeros((rows, columns), bool)
        mask[row : row + height, column : column + width] = region.mask[layers[order]]
        yield index, mask


def _groups(number: int, index: int, grid: Grid, sources: Sources) -> Dataset:
    groups, content, segment = Dataset(), Dataset(), Dataset()
    content.DimensionIndexValues, segment.ReferencedSegmentNumber = [number, index], number
    groups.FrameContentSequence, groups.SegmentIdentificationSequence = [content], [segment]
    position = grid.points(np.array([0, 0, index])).tolist()
    groups.PlanePositionSequence = highdicom.PlanePositionSequence("PATIENT", position)
    groups.DerivationImageSequence = sources.derivation(index, _DERIVATION)
    return groups
