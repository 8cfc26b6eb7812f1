"""Circle and sphere ROIs: a segment, redrawn from two handles for its centre and its rim."""

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from ..core.arrays import Floats, Mask
from .observers import Observers
from .phase import Phase
from .result import volume_of
from .rois import Roi
from .segmentations import set_segment
from .segments import segment_ids
from .view_nodes import first_view
from .volumes import Node, ijk_to_ras, remove, transform_between

_SEGMENTATION = "MaterialDecomposition.Segmentation"
_SHAPE = "MaterialDecomposition.Shape"
_FIRST_RADIUS_MM = 5.0
_LARGEST_RADIUS_MM = 150.0
_HANDLE_SIZE_PERCENT = 1.2


class RoundRois:
    """Keeps every round ROI's segment in step with its handles, those of a reopened scene too."""

    def __init__(self) -> None:
        self._observers = Observers()
        self._busy = False
        self._make_roi: Callable[[Node | None], Roi | None] | None = None

    def place(self, make_roi: Callable[[Node | None], Roi | None], *, sphere: bool) -> None:
        """The next click in a slice view drops the ROI. `make_roi` gets that view, and gives an empty ROI to fill."""
        self.stop_placing()
        self._make_roi = make_roi
        handles = _new_handles(None, {"sphere": sphere})
        self.adopt()
        application = slicer.app.applicationLogic()
        application.GetSelectionNode().SetReferenceActivePlaceNodeClassName(handles.GetClassName())
        application.GetSelectionNode().SetActivePlaceNodeID(handles.GetID())
        application.GetInteractionNode().SetPlaceModePersistence(False)
        application.GetInteractionNode().SetCurrentInteractionMode(slicer.vtkMRMLInteractionNode.Place)

    def stop_placing(self) -> None:
        """Drop an ROI that still waits for its click."""
        for unplaced in [handles for handles in all_handles() if "segment" not in _shape(handles)]:
            slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
            remove(unplaced)

    def adopt(self) -> None:
        """Observe the handles in the scene, and remove those whose segment is gone."""
        for handles in all_handles():
            segment = _shape(handles).get("segment")
            if segment and segment not in segment_ids(handles.GetNodeReference(_SEGMENTATION)):
                remove(handles)
        self._observers.replace(((handles, handles.PointModifiedEvent) for handles in all_handles()), self._on_moved)

    def release(self) -> None:
        """Stop observing."""
        self._observers.clear()

    def _on_moved(self, handles: Node, _event: str) -> None:
        if self._busy or not handles.GetNumberOfDefinedControlPoints() or slicer.mrmlScene.IsBatchProcessing():
            return
        self._busy = True
        try:
            if "segment" not in _shape(handles) and self._make_roi:
                _begin(handles, self._make_roi)
            _follow_handles(handles)
        finally:
            self._busy = False


def all_handles() -> list[Node]:
    """Each round ROI's node."""
    return [node for node in slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode") if node.GetAttribute(_SHAPE)]


def handles_of(roi: Roi) -> Node | None:
    """None for an ROI that is not round."""
    return next((handles for handles in all_handles() if _belongs_to(handles, roi)), None)


def diameter_mm(roi: Roi) -> float | None:
    """None for an ROI that is not round."""
    if (handles := handles_of(roi)) is None or handles.GetNumberOfDefinedControlPoints() < 2:
        return None
    return 2 * min(math.dist(*slicer.util.arrayFromMarkupsControlPoints(handles, world=True)), _LARGEST_RADIUS_MM)


def show_handles(rois: list[tuple[Roi, list[str]]]) -> None:
    """Show the handles of these ROIs alone, each in the views with those IDs, or in all."""
    for handles in all_handles():
        if "segment" in _shape(handles):
            roi, views = next(((roi, views) for roi, views in rois if _belongs_to(handles, roi)), (None, []))
            display = handles.GetDisplayNode()
            display.SetVisibility(roi is not None)
            if roi:
                display.SetSelectedColor(*roi.segment.GetColor())
                display.SetViewNodeIDs(views)


def copy_handles(source: Roi, target: Roi, shift_mm: Floats | None) -> None:
    """Give a carried ROI the handles of its original, moved by so much. With no shift, it has none."""
    remove(handles_of(target))
    if (original := handles_of(source)) and shift_mm is not None:
        handles = _new_handles(target.segmentation, _shape(original) | {"segment": target.segment_id})
        handles.SetDisplayVisibility(False)
        _set_points(handles, *(slicer.util.arrayFromMarkupsControlPoints(original, world=True) + shift_mm))


def follow_segmentation(handles: Node) -> None:
    """Put the handles under their segmentation's transform, and leave them where they are."""
    segmentation = handles.GetNodeReference(_SEGMENTATION)
    if segmentation and handles.GetTransformNodeID() != segmentation.GetTransformNodeID():
        _set_points(handles, *slicer.util.arrayFromMarkupsControlPoints(handles, world=True))


def _shape(handles: Node) -> dict[str, Any]:
    return json.loads(handles.GetAttribute(_SHAPE))


def _note(handles: Node, **entries: Any) -> None:
    handles.SetAttribute(_SHAPE, json.dumps(_shape(handles) | entries))


def _belongs_to(handles: Node, roi: Roi) -> bool:
    return (
        handles.GetNodeReference(_SEGMENTATION) is roi.segmentation and _shape(handles).get("segment") == roi.segment_id
    )


def _new_handles(segmentation: Node | None, shape: dict[str, Any]) -> Node:
    handles = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", _("ROI handles"))
    handles.CreateDefaultDisplayNodes()
    handles.SetControlPointLabelFormat("")
    handles.SetMaximumNumberOfControlPoints(2)
    handles.GetDisplayNode().SetGlyphScale(_HANDLE_SIZE_PERCENT)
    handles.SetNodeReferenceID(_SEGMENTATION, segmentation and segmentation.GetID())
    handles.SetAttribute(_SHAPE, json.dumps(shape))
    return handles


def _set_points(handles: Node, centre: Floats, rim: Floats) -> None:
    """In world coordinates. The segment is not redrawn."""
    was_modifying = handles.StartModify()
    # Under the segmentation's transform, the handles stay on their segment if that moves.
    handles.SetAndObserveTransformNodeID(handles.GetNodeReference(_SEGMENTATION).GetTransformNodeID())
    while handles.GetNumberOfControlPoints() < 2:
        handles.AddControlPointWorld(vtk.vtkVector3d(*rim))
    for index, point in enumerate((centre, rim)):
        handles.SetNthControlPointPositionWorld(index, *point)
    handles.SetFixedNumberOfControlPoints(True)
    _note(handles, points=slicer.util.arrayFromMarkupsControlPoints(handles).tolist())
    handles.EndModify(was_modifying)


def _begin(handles: Node, make_roi: Callable[[Node | None], Roi | None]) -> None:
    """Add the rim's handle in the view that was clicked."""
    crosshair = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
    view = (crosshair and crosshair.GetCursorPositionXYZ([0.0, 0.0, 0.0])) or first_view()
    axes = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, :3] if view else np.eye(3)
    centre = slicer.util.arrayFromMarkupsControlPoints(handles, world=True)[0]
    if (roi := make_roi(view)) is None:
        return
    handles.SetNodeReferenceID(_SEGMENTATION, roi.segmentation.GetID())
    _set_points(handles, centre, centre + _FIRST_RADIUS_MM * axes[:, 0])
    _note(handles, segment=roi.segment_id, normal=axes[:, 2].tolist(), points=None)


def _follow_handles(handles: Node) -> None:
    shape, segmentation = _shape(handles), handles.GetNodeReference(_SEGMENTATION)
    phase = segmentation and Phase.owning(segmentation)
    volume = phase and volume_of(phase)
    if (
        not volume
        or handles.GetNumberOfDefinedControlPoints() < 2
        or shape.get("segment") not in segment_ids(segmentation)
    ):
        return
    centre, rim = slicer.util.arrayFromMarkupsControlPoints(handles)
    if shape.get("points"):
        earlier_centre, earlier_rim = np.array(shape["points"])
        if np.allclose(rim, earlier_rim, atol=1e-3):
            if np.allclose(centre, earlier_centre, atol=1e-3):
                return
            rim = rim + centre - earlier_centre
            handles.SetNthControlPointPosition(1, *rim)
    _note(handles, points=[centre.tolist(), rim.tolist()])
    centre, rim = slicer.util.arrayFromMarkupsControlPoints(handles, world=True)
    radius_mm = min(math.dist(rim, centre), _LARGEST_RADIUS_MM)
    mask, first = _voxels_within(volume, centre, radius_mm, None if shape["sphere"] else np.array(shape["normal"]))
    set_segment(segmentation, shape["segment"], mask, first, volume)


def _voxels_within(volume: Node, centre: Floats, radius_mm: float, normal: Floats | None) -> tuple[Mask, Floats]:
    """Those whose centres lie in the sphere, or in the disc one voxel thick; and the place of the mask's first."""
    to_world = transform_between(volume, None)
    to_world.PreMultiply()
    to_world.Concatenate(ijk_to_ras(volume))
    middle = np.array(to_world.GetInverse().TransformPoint(centre))
    steps = np.array([to_world.TransformPoint(middle + step) - centre for step in np.eye(3)]).T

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
        return np.asarray(squared <= radius_mm**2), first
    height = sum(part * offset for part, offset in zip(normal.tolist(), offsets, strict=True))
    half = np.abs(normal @ steps).max() / 2
    return np.asarray((squared - height**2 <= radius_mm**2) & (height > 1e-4 - half) & (height <= 1e-4 + half)), first
