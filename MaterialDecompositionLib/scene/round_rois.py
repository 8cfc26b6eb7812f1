"""Circle and sphere ROIs: a segment, redrawn from two handles for its centre and its rim."""

import itertools
import json
from typing import Any

import numpy as np
import slicer
import vtk

from ..core.arrays import Floats
from .segments import labelmap_from, segment_ids
from .views import red_view
from .volumes import Node, remove, transform_between

_SEGMENTATION = "MaterialDecomposition.Segmentation"
_SHAPE = "MaterialDecomposition.Shape"
_REFERENCE_GEOMETRY = "Reference image geometry"
_FIRST_RADIUS_MM = 5.0
_LARGEST_RADIUS_MM = 150.0

# None of them is among iodine's colours.
_COLOURS = ((0.2, 0.9, 1.0), (0.3, 1.0, 0.3), (0.4, 0.6, 1.0), (0.7, 1.0, 0.8), (0.0, 0.7, 0.6))


def new_segmentation(volume: Node, name: str = "ROIs") -> Node:
    """An empty one on the volume's grid, whose segments are shown as outlines."""
    segmentation = slicer.mrmlScene.AddNewNodeByClass(
        "vtkMRMLSegmentationNode", slicer.mrmlScene.GenerateUniqueName(name)
    )
    segmentation.CreateDefaultDisplayNodes()
    segmentation.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    segmentation.GetDisplayNode().SetOpacity2DFill(0)
    segmentation.GetDisplayNode().SetSliceIntersectionThickness(2)
    return segmentation


class RoundRois:
    """Keeps every round ROI's segment in step with its handles, those of a reopened scene too."""

    def __init__(self) -> None:
        self._observed: dict[Node, int] = {}
        self._busy = False

    def place(self, segmentation: Node, volume: Node, *, sphere: bool) -> Node:
        """The next click in a slice view drops the ROI."""
        if not segmentation.GetSegmentation().GetConversionParameter(_REFERENCE_GEOMETRY):
            segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
        for unplaced in [handles for handles in self._observed if not handles.GetNumberOfDefinedControlPoints()]:
            remove(unplaced)
        handles = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "ROI handles")
        handles.CreateDefaultDisplayNodes()
        handles.SetControlPointLabelFormat("")
        handles.SetMaximumNumberOfControlPoints(2)
        handles.GetDisplayNode().SetGlyphScale(1.0)
        handles.SetNodeReferenceID(_SEGMENTATION, segmentation.GetID())
        handles.SetAttribute(_SHAPE, json.dumps({"sphere": sphere}))
        self.adopt()
        application = slicer.app.applicationLogic()
        application.GetSelectionNode().SetReferenceActivePlaceNodeClassName(handles.GetClassName())
        application.GetSelectionNode().SetActivePlaceNodeID(handles.GetID())
        application.GetInteractionNode().SetPlaceModePersistence(False)
        application.GetInteractionNode().SetCurrentInteractionMode(slicer.vtkMRMLInteractionNode.Place)
        return handles

    def adopt(self) -> None:
        """Observe the handles in the scene, and remove those whose segment is gone."""
        present = [
            node for node in slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode") if node.GetAttribute(_SHAPE)
        ]
        for handles in self._observed.keys() - set(present):
            handles.RemoveObserver(self._observed.pop(handles))
        for handles in present:
            segmentation, segment = handles.GetNodeReference(_SEGMENTATION), _shape(handles).get("segment")
            if segmentation is None or (segment and segment not in segment_ids(segmentation)):
                remove(handles)
            elif handles not in self._observed:
                self._observed[handles] = handles.AddObserver(handles.PointModifiedEvent, self._on_moved)

    def release(self) -> None:
        while self._observed:
            handles, tag = self._observed.popitem()
            handles.RemoveObserver(tag)

    def _on_moved(self, handles: Node, _event: str) -> None:
        if not self._busy and handles.GetNumberOfDefinedControlPoints() and not slicer.mrmlScene.IsBatchProcessing():
            self._busy = True
            try:
                _follow_handles(handles)
            finally:
                self._busy = False


def _shape(handles: Node) -> dict[str, Any]:
    return json.loads(handles.GetAttribute(_SHAPE))


def _follow_handles(handles: Node) -> None:
    shape, segmentation = _shape(handles), handles.GetNodeReference(_SEGMENTATION)
    if "segment" not in shape:
        shape |= _begin(handles, segmentation, sphere=shape["sphere"])
    elif handles.GetNumberOfDefinedControlPoints() < 2 or shape["segment"] not in segment_ids(segmentation):
        return
    centre, rim = slicer.util.arrayFromMarkupsControlPoints(handles)
    if "points" in shape:
        earlier_centre, earlier_rim = np.array(shape["points"])
        if np.allclose(rim, earlier_rim, atol=1e-3):
            if np.allclose(centre, earlier_centre, atol=1e-3):
                return
            rim = rim + centre - earlier_centre
            handles.SetNthControlPointPosition(1, *rim)
    handles.SetAttribute(_SHAPE, json.dumps(shape | {"points": [centre.tolist(), rim.tolist()]}))
    centre, rim = slicer.util.arrayFromMarkupsControlPoints(handles, world=True)
    _draw(segmentation, shape["segment"], centre, rim, None if shape["sphere"] else np.array(shape["normal"]))


def _begin(handles: Node, segmentation: Node, *, sphere: bool) -> dict[str, Any]:
    """Add the segment, and the rim's handle in the view that was clicked."""
    crosshair = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
    view = (crosshair and crosshair.GetCursorPositionXYZ([0.0, 0.0, 0.0])) or red_view()
    axes = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, :3] if view else np.eye(3)
    centre = slicer.util.arrayFromMarkupsControlPoints(handles, world=True)[0]
    # Under the segmentation's transform, the handles stay on their segment if that moves.
    handles.SetAndObserveTransformNodeID(segmentation.GetTransformNodeID())
    handles.SetNthControlPointPositionWorld(0, *centre)
    handles.AddControlPointWorld(vtk.vtkVector3d(*(centre + _FIRST_RADIUS_MM * axes[:, 0])))
    handles.SetFixedNumberOfControlPoints(True)

    segments = segmentation.GetSegmentation()
    names = (f"{'Sphere' if sphere else 'Circle'} {number}" for number in itertools.count(1))
    name = next(name for name in names if not segments.GetSegmentIdBySegmentName(name))
    colour = _COLOURS[segments.GetNumberOfSegments() % len(_COLOURS)]
    handles.SetName(f"{name} handles")
    handles.GetDisplayNode().SetSelectedColor(*colour)
    return {"segment": segments.AddEmptySegment("", name, colour), "normal": axes[:, 2].tolist()}


def _draw(segmentation: Node, segment_id: str, centre: Floats, rim: Floats, normal: Floats | None) -> None:
    """The voxels whose centres lie in the sphere, or in the disc one voxel thick; all in world coordinates."""
    geometry, matrix = slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
    text = segmentation.GetSegmentation().GetConversionParameter(_REFERENCE_GEOMETRY)
    slicer.vtkSegmentationConverter.DeserializeImageGeometry(text, geometry, False)
    geometry.GetImageToWorldMatrix(matrix)
    to_world = transform_between(segmentation, None)
    to_world.PreMultiply()
    to_world.Concatenate(matrix)
    middle = np.array(to_world.GetInverse().TransformPoint(centre))
    steps = np.array([to_world.TransformPoint(middle + step) - centre for step in np.eye(3)]).T

    radius_mm = min(float(np.linalg.norm(rim - centre)), _LARGEST_RADIUS_MM)
    to_voxels = np.linalg.inv(steps)
    if normal is not None:
        to_voxels = to_voxels - np.outer(to_voxels @ normal, normal)
    reach = radius_mm * np.linalg.norm(to_voxels, axis=1) + 1
    first, last = np.floor(middle - reach).astype(int), np.ceil(middle + reach).astype(int)
    k, j, i = np.ogrid[tuple(slice(start, end + 1) for start, end in zip(first[::-1], last[::-1], strict=True))]
    indices = [(index - at).astype(np.float32) for index, at in zip((i, j, k), middle, strict=True)]
    offsets = [sum(step * index for step, index in zip(row.tolist(), indices, strict=True) if step) for row in steps]
    squared = sum(offset**2 for offset in offsets)
    if normal is None:
        mask = squared <= radius_mm**2
    else:
        height = sum(part * offset for part, offset in zip(normal.tolist(), offsets, strict=True))
        half = np.abs(normal @ steps).max() / 2
        mask = (squared - height**2 <= radius_mm**2) & (height > 1e-4 - half) & (height <= 1e-4 + half)
    labelmap = labelmap_from(np.asarray(mask), first, matrix)
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(labelmap, segmentation, segment_id)
