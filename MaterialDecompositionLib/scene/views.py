"""The four linked slice views."""

from typing import Any

import numpy as np
import slicer

from ..maps.table import row_named
from ..reporting.colours import iodine_colours
from .inputs import QUANTITY_ATTRIBUTE
from .result import Result
from .volumes import Node, ijk_to_ras, transform_between

VIEWS = ("Red", "Yellow", "Green", "Slice4")
"""Those of Slicer's two-over-two layout."""

_COLOURS = "MaterialDecomposition iodine"
_FAINTEST_OVERLAY_MG_ML = 0.5


def red_view() -> Node | None:
    return slicer.mrmlScene.GetSingletonNode(VIEWS[0], "vtkMRMLSliceNode")


def viewed_voxel(volume: Node) -> tuple[float, ...]:
    """The voxel in the middle of the red view; if there is none, the volume's middle one."""
    size = np.array(volume.GetImageData().GetDimensions())
    if view := red_view():
        middle = transform_between(None, volume).TransformPoint(view.GetSliceToRAS().MultiplyPoint((0, 0, 0, 1))[:3])
        voxel = np.linalg.solve(slicer.util.arrayFromVTKMatrix(ijk_to_ras(volume)), (*middle, 1))[:3]
        if ((voxel > -1) & (voxel < size)).all():
            return tuple(voxel.tolist())
    return tuple((size // 2).tolist())


def show_maps(result: Result, fourth: Node | None = None) -> None:
    """Iodine in colour over the CT, HA, soft tissue, and `fourth` or else mass conservation."""
    manager = slicer.app.layoutManager()
    if manager is None:
        return
    manager.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutTwoOverTwoView)
    logics = [manager.sliceWidget(view).sliceLogic() for view in VIEWS]
    red, voxel = logics[0], np.round(viewed_voxel(result.iodine))
    was_showing = result.low is not None and red.GetSliceCompositeNode().GetBackgroundVolumeID() == result.low.GetID()
    backgrounds = (result.low, result.ha, result.soft_tissue, fourth or result.mass_conservation)
    for logic, background in zip(logics, backgrounds, strict=True):
        composite = logic.GetSliceCompositeNode()
        composite.SetBackgroundVolumeID(background and background.GetID())
        composite.SetForegroundVolumeID(result.iodine.GetID() if logic is red else None)
        composite.SetForegroundOpacity(0.6)
        composite.SetLinkedControl(True)
        composite.SetHotLinkedControl(True)
    for node in filter(None, (result.iodine, *backgrounds[1:])):
        _style(node, result)
    for other in Result.all():
        if other != result and other.bone and other.bone is not result.bone:
            other.bone.SetDisplayVisibility(False)
    if not was_showing:
        red.FitSliceToAll()
        point = transform_between(result.iodine, None).TransformPoint(
            ijk_to_ras(result.iodine).MultiplyPoint((*voxel, 1))[:3]
        )
        red.GetSliceNode().JumpSliceByOffsetting(*point)
    for logic in logics[1:]:
        _follow(logic.GetSliceNode(), red.GetSliceNode())


def _follow(view: Node, leader: Node) -> None:
    view.GetSliceToRAS().DeepCopy(leader.GetSliceToRAS())
    width, height, _ = view.GetDimensions()
    mm_per_px = leader.GetFieldOfView()[0] / leader.GetDimensions()[0]
    view.SetFieldOfView(width * mm_per_px, height * mm_per_px, leader.GetFieldOfView()[2])
    view.SetXYZOrigin(*leader.GetXYZOrigin())
    view.UpdateMatrices()


def _style(node: Node, result: Result) -> None:
    """Once, so that the user's own changes stay."""
    colours = slicer.modules.colors.logic()
    is_new = colours.GetNumberOfColorLegendDisplayNodes(node) == 0
    legend = colours.AddDefaultColorLegendDisplayNode(node)
    legend.SetTitleText(node.GetName().split(f" {result.method.label}")[0])
    if not is_new:
        return
    display = node.GetDisplayNode()
    legend.SetSaveWithScene(node.GetSaveWithScene())
    legend.SetLabelFormat("%.1f" if display.GetWindow() <= 10 else "%.0f")
    legend.SetNumberOfLabels(3)
    legend.SetOrientation(legend.Horizontal)
    legend.SetSize(0.085, 0.6)
    legend.SetPosition(0.5, 0.03)
    legend.GetLabelTextProperty().SetFontFamilyToArial()
    if row_named(node.GetAttribute(QUANTITY_ATTRIBUTE)).quantity.colours == "iodine":
        display.SetAndObserveColorNodeID(_iodine_colours().GetID())
    if node is result.iodine:
        display.SetThreshold(_FAINTEST_OVERLAY_MG_ML, 1e6)
        display.ApplyThresholdOn()


def _iodine_colours() -> Any:
    node = slicer.mrmlScene.GetFirstNode(_COLOURS, "vtkMRMLColorTableNode")
    if node is None:
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLColorTableNode", _COLOURS)
        node.SetTypeToUser()
        node.SetNumberOfColors(256)
        node.GetLookupTable().SetTableRange(0, 255)
        was_modifying = node.StartModify()
        for index, colour in enumerate(iodine_colours().tolist()):
            node.SetColor(index, str(index), *colour, 1.0)
        node.EndModify(was_modifying)
    return node
