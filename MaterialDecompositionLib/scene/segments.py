"""Segments as regions of a volume, resampled as Slicer's Segment Statistics does."""

from dataclasses import replace
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from ..core.arrays import Array
from ..reading.regions import NOWHERE, Region
from .volumes import Node, ijk_to_ras, transform_between

LABELMAP = "Binary labelmap"

_SAMPLED_VOXELS = 500
_RESAMPLE = slicer.vtkOrientedImageDataResample


def segment_ids(segmentation: Node | None) -> list[str]:
    return list(segmentation.GetSegmentation().GetSegmentIDs()) if segmentation else []


def edit_events() -> tuple[int, ...]:
    """Those by which a segmentation node says that a segment has changed or moved."""
    kinds = slicer.vtkSegmentation
    edits = kinds.SourceRepresentationModified, kinds.SegmentAdded, kinds.SegmentRemoved, kinds.SegmentModified
    return *edits, slicer.vtkMRMLTransformableNode.TransformModifiedEvent


def segment_region(segmentation: Node, segment_id: str, volume: Node) -> Region:
    """Only the box around the segment is resampled, which is what keeps this quick on a large volume."""
    segment = segmentation.GetSegmentation().GetSegment(segment_id)
    nothing = Region(segment.GetName(), NOWHERE, np.zeros((0, 0, 0), bool))
    if segment.GetRepresentation(LABELMAP) is None:
        segmentation.CreateBinaryLabelmapRepresentation()
    labelmap = _cropped(segment)
    if labelmap is None:
        return nothing

    to_volume, voxel_to_volume = transform_between(segmentation, volume), vtk.vtkGeneralTransform()
    own_matrix, ras_to_ijk = vtk.vtkMatrix4x4(), vtk.vtkMatrix4x4()
    labelmap.GetImageToWorldMatrix(own_matrix)
    volume.GetRASToIJKMatrix(ras_to_ijk)
    for part in (ras_to_ijk, to_volume, own_matrix):
        voxel_to_volume.Concatenate(part)
    # A lattice rather than the corners, because a transform may bend the box.
    ends = np.reshape(labelmap.GetExtent(), (3, 2))
    lattice = np.stack(np.meshgrid(*(np.linspace(first - 1, last + 1, 5) for first, last in ends)), axis=-1)
    outside = _outside_share(labelmap, voxel_to_volume, volume)
    nothing = replace(nothing, outside_share=outside)
    reached = np.array([voxel_to_volume.TransformPoint(point) for point in lattice.reshape(-1, 3).tolist()])
    first = np.maximum(np.floor(reached.min(axis=0)) - 1, 0).astype(int)
    last = np.minimum(np.ceil(reached.max(axis=0)) + 1, np.array(volume.GetImageData().GetDimensions()) - 1).astype(int)
    if (last < first).any():
        return nothing

    reference, resampled = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageData()
    reference.SetExtent(*np.column_stack([first, last]).ravel().tolist())
    reference.SetGeometryFromImageToWorldMatrix(ijk_to_ras(volume))
    _RESAMPLE.ResampleOrientedImageToReferenceOrientedImage(labelmap, reference, resampled, False, False, to_volume)
    if resampled.IsEmpty():
        return nothing
    box = tuple(slice(start, end + 1) for start, end in np.reshape(resampled.GetExtent(), (3, 2))[::-1].tolist())
    return Region(segment.GetName(), box, _array(resampled) > 0, outside)


def labelmap_from(mask: Array, first: Array, image_to_world: Any) -> Any:
    """`first` is the (column, row, slice) of the mask's first voxel."""
    labelmap = slicer.vtkOrientedImageData()
    labelmap.SetImageToWorldMatrix(image_to_world)
    labelmap.SetExtent(*np.column_stack([first, first + mask.shape[::-1] - 1]).ravel().tolist())
    labelmap.GetPointData().SetScalars(numpy_support.numpy_to_vtk(mask.astype(np.uint8).ravel(), deep=True))
    return labelmap


def _outside_share(labelmap: Any, voxel_to_volume: Any, volume: Node) -> float:
    """Judged on a sample of the segment's voxels."""
    mask = _array(labelmap)
    inside = np.flatnonzero(mask)
    sample = np.column_stack(np.unravel_index(inside[:: len(inside) // _SAMPLED_VOXELS + 1], mask.shape)[::-1])
    places = np.array(
        [voxel_to_volume.TransformPoint(point) for point in (sample + labelmap.GetExtent()[::2]).tolist()]
    )
    return float(
        ((places < -0.5) | (places >= np.array(volume.GetImageData().GetDimensions()) - 0.5)).any(axis=1).mean()
    )


def _cropped(segment: Any) -> Any:
    """The segment alone, out of the layer that it may share with others. None if it is empty."""
    layer = segment.GetRepresentation(LABELMAP)
    if layer is None or layer.IsEmpty() or layer.GetPointData().GetScalars() is None:
        return None
    mask = _array(layer) == segment.GetLabelValue()
    first = np.array(layer.GetExtent()[::2])
    for axis, others in enumerate(((1, 2), (0, 2), (0, 1))):
        held = np.flatnonzero(mask.any(axis=others))
        if not held.size:
            return None
        mask = mask[(slice(None),) * axis + (slice(held[0], held[-1] + 1),)]
        first[2 - axis] += held[0]
    matrix = vtk.vtkMatrix4x4()
    layer.GetImageToWorldMatrix(matrix)
    # A margin of background, so that resampling rounds at the segment's edge as it does inside a layer.
    return labelmap_from(np.pad(mask, 1), first - 1, matrix)


def _array(image: Any) -> Array:
    return numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
