"""The slice views that the module uses, and what lies in their middle."""

from typing import Any

import numpy as np
import slicer

from .volumes import Node, grid_of, own_point

PLANES = ("Axial", "Coronal", "Sagittal")

VIEW_NAMES = {
    1: (("Red", "Slice4", "Green", "Yellow"),),
    2: (("Red", "Yellow", "Green", "Slice4"), ("Slice5", "Slice6", "Slice7", "Slice8")),
}
"""By the number of phases: each phase's views in reading order, in Slicer's two-over-two or four-by-two layout."""
LAYOUTS = {
    1: slicer.vtkMRMLLayoutNode.SlicerLayoutTwoOverTwoView,
    2: slicer.vtkMRMLLayoutNode.SlicerLayoutFourByTwoSliceView,
}


def slice_node(name: str) -> Node:
    """None until a layout has made that view."""
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")


def composite_node(name: str) -> Node:
    """The one that holds a view's volumes."""
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceCompositeNode")


def first_view() -> Node | None:
    """The red one, which nearly every layout has."""
    return slice_node("Red")


def middle_of(view: Node) -> Any:
    """The point in the middle of a view, in world coordinates."""
    width, height, _ = view.GetDimensions()
    return np.array(view.GetXYToRAS().MultiplyPoint((width / 2, height / 2, 0, 1))[:3])


def voxel_in_view(volume: Node) -> tuple[float, ...] | None:
    """The voxel in the middle of the first view, if the volume reaches there."""
    if (view := first_view()) is None:
        return None
    grid = grid_of(volume)
    voxel = grid.indices(own_point(volume, middle_of(view)))
    return tuple(voxel.tolist()) if ((voxel > -1) & (voxel < grid.size)).all() else None


def viewed_voxel(volume: Node) -> tuple[float, ...]:
    """The voxel in the middle of the first view; if there is none, the volume's middle one."""
    return voxel_in_view(volume) or tuple(length // 2 for length in volume.GetImageData().GetDimensions())
