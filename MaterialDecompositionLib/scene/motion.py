"""Keeps the motion that alignment removed with its result, as a volume of displacements in LPS millimetres."""

import slicer
import vtk
from vtk.util import numpy_support

from ..motion.field import Field
from .inputs import QUANTITY_ATTRIBUTE
from .result import MOTION, Result
from .volumes import array_of, grid_of, place, put_beside


def keep_motion(result: Result, field: Field) -> None:
    """It is saved with the scene, and removed with the result."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLVectorVolumeNode", f"{result.record.GetName()} motion")
    node.SetAttribute(QUANTITY_ATTRIBUTE, MOTION)
    place(node, field.grid)
    image = vtk.vtkImageData()
    image.SetDimensions(field.grid.size)
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(field.displacements_mm.reshape(-1, 3), deep=True))
    node.SetAndObserveImageData(image)
    put_beside(node, result.iodine)
    result.record.SetNodeReferenceID(MOTION, node.GetID())


def motion_of(result: Result) -> Field | None:
    """In the coordinates of the result's volumes. None if nothing was registered."""
    node = result.record.GetNodeReference(MOTION)
    return Field(array_of(node.GetImageData()).copy(), grid_of(node)) if node else None
