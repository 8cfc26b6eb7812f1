"""Segments as regions of a volume, resampled as Slicer's Segment Statistics does."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import slicer
import vtk
from scipy import ndimage

from ..core.arrays import Array, Mask
from ..reading.regions import Region
from .placing import Stacking, nearest, stacking, to_labelmap
from .volumes import Node, array_of, grid_of, ijk_to_ras, placement, transform_between

LABELMAP = "Binary labelmap"

_SAMPLED_VOXELS = 500
_RESAMPLE = slicer.vtkOrientedImageDataResample
_NOTHING = Region.empty("")


def segment_ids(segmentation: Node | None) -> list[str]:
    """In the order of the segmentation's list."""
    return list(segmentation.GetSegmentation().GetSegmentIDs()) if segmentation else []


def edit_events() -> tuple[int, ...]:
    """Those by which a segmentation node says that a segment has changed or moved."""
    kinds = slicer.vtkSegmentation
    edits = kinds.SourceRepresentationModified, kinds.SegmentAdded, kinds.SegmentRemoved, kinds.SegmentModified
    return *edits, slicer.vtkMRMLTransformableNode.TransformModifiedEvent


def segment_state(segmentation: Node, segment_id: str, volume: Node) -> Hashable:
    """Differs from its earlier value once the segment's region in this volume may have changed."""
    segment = segmentation.GetSegmentation().GetSegment(segment_id)
    if segment.GetRepresentation(LABELMAP) is None:
        segmentation.CreateBinaryLabelmapRepresentation()
    layer = segment.GetRepresentation(LABELMAP)
    return layer and layer.GetMTime(), segment.GetLabelValue(), placement(segmentation, volume), grid_of(volume)


def segment_regions(segmentation: Node, ids: Sequence[str], volume: Node) -> Iterator[Region]:
    """Each segment on the volume's grid. A layer that many segments share is searched once."""
    layers: dict[Any, _Layer] = {}
    for segment in map(segmentation.GetSegmentation().GetSegment, ids):
        if segment.GetRepresentation(LABELMAP) is None:
            segmentation.CreateBinaryLabelmapRepresentation()
        image = segment.GetRepresentation(LABELMAP)
        is_empty = image is None or image.IsEmpty() or image.GetPointData().GetScalars() is None
        layer = layers.setdefault(image, _Layer(image, segmentation, volume))
        yield replace(_NOTHING if is_empty else layer.region(segment.GetLabelValue()), name=segment.GetName())


def labelmap_from(mask: Array, first: Array, image_to_world: Any) -> Any:
    """`first` is the (column, row, slice) of the mask's first voxel."""
    labelmap = slicer.vtkOrientedImageData()
    labelmap.SetImageToWorldMatrix(image_to_world)
    labelmap.SetExtent(*np.column_stack([first, first + mask.shape[::-1] - 1]).ravel().tolist())
    labelmap.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    array_of(labelmap)[..., 0] = mask
    return labelmap


class _Layer:
    """A labelmap that holds one segment or several, as seen from a volume."""

    def __init__(self, image: Any, segmentation: Node, volume: Node) -> None:
        self._image, self._segmentation, self._volume = image, segmentation, volume
        self._size = np.array(volume.GetImageData().GetDimensions())

    def region(self, label: int) -> Region:
        """Only the box around the segment is looked at, which is what keeps this quick on a large volume."""
        box = self._boxes[label - 1] if label <= len(self._boxes) else None
        if box is None:
            return _NOTHING
        mask = array_of(self._image)[..., 0][box] == label
        first = np.add(self._image.GetExtent()[::2], [span.start for span in box[::-1]])
        found = self._stacked(mask, first, self._stacking) if self._stacking else self._resampled(mask, first)
        return replace(found, outside_share=self._outside_share(mask, first))

    @cached_property
    def _boxes(self) -> list[tuple[slice, ...] | None]:
        labels = array_of(self._image)[..., 0]
        return ndimage.find_objects(labels if labels.dtype.kind in "iu" else labels.astype(np.int32))

    @cached_property
    def _stacking(self) -> Stacking | None:
        return stacking(self._volume, self._segmentation, self._image)

    @cached_property
    def _to_voxels(self) -> Any:
        return to_labelmap(self._volume, self._segmentation, self._image).GetInverse()

    def _stacked(self, mask: Mask, first: Array, stacked: Stacking) -> Region:
        heights = nearest(stacked.heights) - first[2]
        slices = np.flatnonzero((heights >= 0) & (heights < len(mask)))
        corner = first[:2] - stacked.shift_px
        start, end = np.maximum(corner, 0), np.minimum(corner + mask.shape[:0:-1], self._size[:2])
        if not slices.size or (end <= start).any():
            return _NOTHING
        columns, rows = map(slice, (start - corner).tolist(), (end - corner).tolist())
        box = (slice(int(slices[0]), int(slices[-1]) + 1), *map(slice, start[::-1].tolist(), end[::-1].tolist()))
        return Region("", box, mask[heights[slices], rows, columns])

    def _resampled(self, mask: Mask, corner: Array) -> Region:
        matrix = vtk.vtkMatrix4x4()
        self._image.GetImageToWorldMatrix(matrix)
        # A margin of background, so that resampling rounds at the segment's edge as it does inside a layer.
        labelmap = labelmap_from(np.pad(mask, 1), corner - 1, matrix)
        # A lattice rather than the corners, because a transform may bend the box.
        ends = np.reshape(labelmap.GetExtent(), (3, 2))
        lattice = np.stack(np.meshgrid(*(np.linspace(first - 1, last + 1, 5) for first, last in ends)), axis=-1)
        reached = self._in_volume(lattice.reshape(-1, 3))
        first = np.maximum(np.floor(reached.min(axis=0)) - 1, 0).astype(int)
        last = np.minimum(np.ceil(reached.max(axis=0)) + 1, self._size - 1).astype(int)
        if (last < first).any():
            return _NOTHING
        reference, resampled = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageData()
        reference.SetExtent(*np.column_stack([first, last]).ravel().tolist())
        reference.SetGeometryFromImageToWorldMatrix(ijk_to_ras(self._volume))
        to_volume = transform_between(self._segmentation, self._volume)
        _RESAMPLE.ResampleOrientedImageToReferenceOrientedImage(labelmap, reference, resampled, False, False, to_volume)
        if resampled.IsEmpty():
            return _NOTHING
        box = tuple(slice(start, end + 1) for start, end in np.reshape(resampled.GetExtent(), (3, 2))[::-1].tolist())
        return Region("", box, array_of(resampled)[..., 0] > 0)

    def _outside_share(self, mask: Mask, first: Array) -> float:
        """Judged on a sample of the segment's voxels."""
        inside = np.flatnonzero(mask)
        sample = np.column_stack(np.unravel_index(inside[:: len(inside) // _SAMPLED_VOXELS + 1], mask.shape)[::-1])
        places = self._in_volume(sample + first)
        return float(((places < -0.5) | (places >= self._size - 0.5)).any(axis=1).mean())

    def _in_volume(self, voxels: Array) -> Array:
        return np.array([self._to_voxels.TransformPoint(point) for point in voxels.tolist()])
