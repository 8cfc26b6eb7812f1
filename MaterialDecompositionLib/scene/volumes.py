"""Between volume nodes and the library's grids and images."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util import numpy_support

from ..core.arrays import Array, Floats
from ..core.errors import DecompositionError
from ..core.grid import Grid

Node = Any
"""Slicer's classes have no annotations."""

_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def ijk_to_ras(node: Node) -> Any:
    """The VTK matrix from a volume's voxels to its own coordinates."""
    matrix = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    return matrix


def placement(*nodes: Node | None) -> Hashable:
    """Differs from its earlier value once a transform has moved any of the nodes."""
    parents = (node.GetParentTransformNode() for node in nodes if node)
    return tuple((parent, parent and parent.GetTransformToWorldMTime()) for parent in parents)


def transform_between(source: Node | None, target: Node | None) -> Any:
    """From one node's own coordinates to another's; None stands for the world."""
    transform = vtk.vtkGeneralTransform()
    parents = (node.GetParentTransformNode() if node else None for node in (source, target))
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(*parents, transform)
    return transform


def grid_of(node: Node, *, seen_from: Node | None = None) -> Grid:
    """In the node's own coordinates, before its parent transform, or in those of another node."""
    matrix = _RAS_TO_LPS @ slicer.util.arrayFromVTKMatrix(ijk_to_ras(node))
    grid = Grid.from_steps(node.GetImageData().GetDimensions(), matrix[:3, 3], matrix[:3, :3])
    if seen_from is None or seen_from.GetTransformNodeID() == node.GetTransformNodeID():
        return grid
    # Two tilted series each have a grid transform of their own, and those cancel.
    transform, flip = transform_between(node, seen_from), _RAS_TO_LPS[:3, :3]
    indices = np.random.default_rng(0).random((64, 3)) * np.maximum(np.array(grid.size) - 1, 0.4)
    moved = np.array([transform.TransformPoint(point) for point in grid.points(indices) @ flip]) @ flip
    if np.abs(moved - grid.points(indices)).max() < 0.02 * min(grid.spacing):
        return grid
    design = np.column_stack([indices, np.ones(len(indices))])
    affine = np.linalg.lstsq(design, moved)[0]
    if np.abs(design @ affine - moved).max() > 0.1 * min(grid.spacing):
        raise DecompositionError(
            _("The volumes lie under different non-linear transforms; harden them in the Data module.")
        )
    return Grid.from_steps(grid.size, affine[3], affine[:3].T)


def image_from(array: Array, grid: Grid) -> sitk.Image:
    """A copy of the array as an image on this grid."""
    return grid.place(sitk.GetImageFromArray(array))


def place(node: Node, grid: Grid) -> None:
    """Give a volume this grid's position, spacing and directions."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = grid.steps, grid.origin
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(_RAS_TO_LPS @ matrix))


def add_volume(name: str, array: Array, grid: Grid) -> Node:
    """A new volume node with a unique name, which shares the array."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", slicer.mrmlScene.GenerateUniqueName(name))
    place(node, grid)
    node.CreateDefaultDisplayNodes()
    # An automatic window would scan the whole volume at every redraw.
    node.GetDisplayNode().AutoWindowLevelOff()
    node.GetDisplayNode().SetWindowLevel(400, 40)
    share_voxels(node, array)
    return node


def share_voxels(node: Node, array: Array) -> None:
    """The node shows the array itself, which a worker thread may go on filling."""
    node.SetAndObserveImageData(vtk_image(array))


def vtk_image(array: Array) -> Any:
    """One that shares a (slice, row, column) array."""
    image = vtk.vtkImageData()
    image.SetDimensions(*array.shape[::-1])
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(array.reshape(-1)))
    return image


def array_of(image: Any) -> Array:
    """A VTK image's own memory, by (slice, row, column, component)."""
    return numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(*image.GetDimensions()[::-1], -1)


def world_point(volume: Node, voxel: Sequence[float]) -> Floats:
    """Where a (column, row, slice) of the volume is shown, in RAS."""
    own = ijk_to_ras(volume).MultiplyPoint((*voxel, 1))[:3]
    return np.array(transform_between(volume, None).TransformPoint(own))


def own_point(volume: Node, world_ras: Sequence[float] | Floats) -> Floats:
    """A point of the world in the coordinates of the volume's grid, which are LPS."""
    return _RAS_TO_LPS[:3, :3] @ transform_between(None, volume).TransformPoint(*world_ras)


def put_beside(node: Node, sibling: Node) -> None:
    """Into the same study."""
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    if sibling_item := hierarchy.GetItemByDataNode(sibling):
        hierarchy.CreateItem(hierarchy.GetItemParent(sibling_item), node)


def remove(node: Node | None) -> None:
    """With its display and storage nodes."""
    if node is None or not slicer.mrmlScene.IsNodePresent(node):
        return
    helpers = []
    if node.IsA("vtkMRMLDisplayableNode"):
        helpers = [*map(node.GetNthDisplayNode, range(node.GetNumberOfDisplayNodes())), node.GetStorageNode()]
    slicer.mrmlScene.RemoveNode(node)
    for helper in helpers:
        remove(helper)
