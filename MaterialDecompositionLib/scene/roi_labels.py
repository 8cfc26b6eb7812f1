"""Writes each ROI's name and iodine beside it, and the diameter of the one that is selected."""

from collections.abc import Sequence

import slicer
import vtk
from slicer.i18n import tr as _

from .round_rois import diameter_mm
from .statistics import Measured
from .volumes import Node, remove, world_point

_ROW = "MaterialDecomposition.Labels"
_MOST_LABELS = 20
"""With more ROIs than this, only the selected one is labelled."""
_TEXT_SIZE_PERCENT = 2.3


def show_labels(row: int, measured: Sequence[Measured], selected: str, view_ids: list[str]) -> None:
    """In place of this row of views' earlier ones. They are not saved, since they would not follow later changes."""
    labelled = [one for one in measured if len(measured) <= _MOST_LABELS or one.roi.key == selected]
    places = [(one, one.outline.centre_and_top[1]) for one in labelled if one.outline.centre_and_top]
    node = next((one for one in _nodes() if one.GetAttribute(_ROW) == str(row)), None)
    if node is None and not places:
        return
    node = node or _new_node(row)
    node.GetDisplayNode().SetViewNodeIDs(view_ids)
    was_modifying = node.StartModify()
    node.RemoveAllControlPoints()
    for one, voxel in places:
        point = vtk.vtkVector3d(*world_point(one.result.iodine, voxel.tolist()))
        diameter = diameter_mm(one.roi) if one.roi.key == selected else None
        name = one.readout.figures.segment + (f" {diameter:.0f} mm" if diameter else "")
        node.AddControlPointWorld(point, f"{name}\n{one.readout.iodine.text}")
    node.EndModify(was_modifying)


def remove_labels() -> None:
    """Those of every row."""
    for node in _nodes():
        remove(node)


def _nodes() -> list[Node]:
    return [node for node in slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode") if node.GetAttribute(_ROW)]


def _new_node(row: int) -> Node:
    node = slicer.vtkMRMLMarkupsFiducialNode()
    node.SetName(_("ROI labels"))
    node.SetAttribute(_ROW, str(row))
    node.SetHideFromEditors(True)
    node.SetSaveWithScene(False)
    node.SetLocked(True)
    slicer.mrmlScene.AddNode(node)
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetSaveWithScene(False)
    display.SetGlyphType(display.Vertex2D)
    display.SetGlyphScale(0.1)
    display.SetTextScale(_TEXT_SIZE_PERCENT)
    display.SetSelectedColor(1, 1, 1)
    display.SetVisibility3D(False)
    display.GetTextProperty().SetBackgroundOpacity(0.4)
    display.GetTextProperty().SetBackgroundColor(0, 0, 0)
    return node
