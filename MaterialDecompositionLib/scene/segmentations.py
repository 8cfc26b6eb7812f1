"""Makes segmentations that can be painted on, and writes segments into them."""

import math
from typing import Any

import numpy as np
import slicer
import vtk

from ..core.arrays import Array
from ..core.spans import box_of
from ..reading.regions import NOWHERE, Region
from .placing import Stacking, nearest, nearest_among, stacking
from .segments import LABELMAP, labelmap_from, segment_ids, segment_regions
from .steps import Steps, in_background
from .volumes import Node, ijk_to_ras, transform_between, world_point

_REFERENCE_GEOMETRY = "Reference image geometry"
_MOST_SLICES_PER_SLICE = 10


def new_segmentation(volume: Node, name: str = "ROIs") -> Node:
    """An empty one for this volume, whose segments are shown as outlines."""
    scene = slicer.mrmlScene
    segmentation = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", scene.GenerateUniqueName(name))
    segmentation.CreateDefaultDisplayNodes()
    segmentation.GetDisplayNode().SetOpacity2DFill(0)
    segmentation.GetDisplayNode().SetSliceIntersectionThickness(2)
    _place(segmentation, volume)
    return segmentation


def make_paintable(segmentation: Node, volume: Node) -> None:
    """Take a segmentation out from under the volume's non-linear transform. Its segments stay where they are."""
    if not is_bent(segmentation) or segmentation.GetParentTransformNode() is not volume.GetParentTransformNode():
        return
    ids, segments = segment_ids(segmentation), segmentation.GetSegmentation()
    regions = list(segment_regions(segmentation, ids, volume))
    _place(segmentation, volume)
    for segment_id in ids:
        segments.GetSegment(segment_id).AddRepresentation(LABELMAP, _geometry(segmentation, is_empty=True))
        segments.GetSegment(segment_id).SetLabelValue(1)
    for segment_id, region in zip(ids, regions, strict=True):
        set_region(segmentation, segment_id, region, volume)


def is_bent(node: Node) -> bool:
    """Whether it lies under a non-linear transform, which Paint, Erase and Scissors ignore."""
    parent = node.GetParentTransformNode()
    return parent is not None and not parent.IsTransformToWorldLinear()


def set_region(segmentation: Node, segment_id: str, region: Region, volume: Node) -> None:
    """Make the segment this region of the volume."""
    set_segment(segmentation, segment_id, region.mask, np.array([span.start for span in region.box[::-1]]), volume)


def set_segment(segmentation: Node, segment_id: str, mask: Array, first: Array, volume: Node) -> None:
    """Make the segment this mask on the volume's grid. `first` is the (column, row, slice) of its first voxel."""
    if not segmentation.GetSegmentation().GetConversionParameter(_REFERENCE_GEOMETRY):
        segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    geometry = _geometry(segmentation)
    if stacked := stacking(volume, segmentation, geometry):
        labelmap = _restacked(mask, first, stacked, geometry)
    else:
        labelmap = labelmap_from(np.pad(mask, 1), first - 1, ijk_to_ras(volume))
        slicer.vtkOrientedImageDataResample.TransformOrientedImage(labelmap, transform_between(volume, segmentation))
    if labelmap is None or not mask.any():
        segmentation.GetSegmentation().ClearSegment(segment_id)
    else:
        slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(labelmap, segmentation, segment_id)


def filling_segment(segmentation: Node, segment_id: str, mask: Array, volume: Node) -> Steps[None]:
    """Make a new segmentation's one empty segment this mask of the whole volume, which is copied in the background."""
    geometry = _geometry(segmentation)
    stacked = stacking(volume, segmentation, geometry)
    part, first = yield from in_background(lambda: _cropped(mask))
    if stacked is None:
        set_segment(segmentation, segment_id, part, first, volume)
    elif labelmap := (yield from in_background(lambda: _restacked(part, first, stacked, geometry))):
        # Slicer's own call for this would copy and search the labelmap several times.
        segmentation.GetSegmentation().GetSegment(segment_id).AddRepresentation(LABELMAP, labelmap)


def _cropped(mask: Array) -> tuple[Array, Array]:
    """The part of a mask that holds its voxels, and the (column, row, slice) at which that begins."""
    box = box_of(mask) if mask.any() else NOWHERE
    return mask[box], np.array([span.start for span in box[::-1]])


def _place(segmentation: Node, volume: Node) -> None:
    """On the volume's grid or, if a transform bends that, on a straight one with the volume's finest spacing."""
    segmentation.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    if not is_bent(volume):
        return
    columns, rows, count = volume.GetImageData().GetDimensions()
    corners = np.array([world_point(volume, (0, 0, k)) for k in range(max(count, 2))])
    length_mm, gaps_mm = math.dist(corners[0], corners[-1]), np.linalg.norm(np.diff(corners, axis=0), axis=1)
    steps = math.ceil(min(length_mm / gaps_mm.min() - 1e-3, _MOST_SLICES_PER_SLICE * count))
    matrix = np.eye(4)
    matrix[:3, 0] = (world_point(volume, (columns, 0, 0)) - corners[0]) / columns
    matrix[:3, 1] = (world_point(volume, (0, rows, 0)) - corners[0]) / rows
    matrix[:3, 2], matrix[:3, 3] = (corners[-1] - corners[0]) / steps, corners[0]
    geometry = slicer.vtkOrientedImageData()
    geometry.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(matrix))
    geometry.SetExtent(0, columns - 1, 0, rows - 1, 0, steps)
    segmentation.SetAndObserveTransformNodeID(None)
    text = slicer.vtkSegmentationConverter.SerializeImageGeometry(geometry)
    segmentation.GetSegmentation().SetConversionParameter(_REFERENCE_GEOMETRY, text)


def _geometry(segmentation: Node, *, is_empty: bool = False) -> Any:
    geometry = slicer.vtkOrientedImageData()
    text = segmentation.GetSegmentation().GetConversionParameter(_REFERENCE_GEOMETRY)
    slicer.vtkSegmentationConverter.DeserializeImageGeometry(text, geometry, False)
    if is_empty:
        geometry.SetExtent(0, -1, 0, -1, 0, -1)
    return geometry


def _restacked(mask: Array, first: Array, stacked: Stacking, geometry: Any) -> Any:
    """Each of the labelmap's slices is the volume's nearest one. None if the mask lies beyond them all."""
    lowest, highest = nearest(stacked.heights[[0, -1]]).tolist()
    heights = np.arange(lowest, highest + 1)
    sources = nearest_among(stacked.heights, heights) - first[2]
    kept = (sources >= 0) & (sources < len(mask))
    if not kept.any():
        return None
    matrix = vtk.vtkMatrix4x4()
    geometry.GetImageToWorldMatrix(matrix)
    return labelmap_from(mask[sources[kept]], np.append(first[:2] + stacked.shift_px, heights[kept][0]), matrix)
