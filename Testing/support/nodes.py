"""Puts painted scans and segments into Slicer's scene."""

import numpy as np
import slicer

from MaterialDecompositionLib.core.grid import Grid
from MaterialDecompositionLib.scene.segmentations import new_segmentation
from MaterialDecompositionLib.scene.segments import labelmap_from
from MaterialDecompositionLib.scene.volumes import add_volume, ijk_to_ras
from Testing.harness.dicom import load_volume

from .dicom import save
from .painted import as_volume, painted_hu, point


def load(hu=None, names=("3: Abd 50keV", "4: Abd 100keV")):
    hu = painted_hu(noise_hu=8) if hu is None else hu
    return [add_volume(name, array.copy(), Grid.of(as_volume(array))) for array, name in zip(hu, names, strict=True)]


def import_dicom(folder, datasets):
    """Into Slicer's database, without loading them."""
    for path in save(folder, datasets):
        slicer.dicomDatabase.add(path)
    return datasets


def load_dicom(folder, datasets):
    return load_volume(import_dicom(folder, datasets))


def segment(volume, masks, segmentation=None):
    segmentation = segmentation or new_segmentation(volume)
    for name, mask in masks.items():
        labelmap = labelmap_from(
            np.broadcast_to(mask, slicer.util.arrayFromVolume(volume).shape), np.zeros(3, int), ijk_to_ras(volume)
        )
        segment_id = segmentation.GetSegmentation().AddEmptySegment("", name)
        slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(labelmap, segmentation, segment_id)
    return segmentation


def use(user, masks):
    """A segmentation from another module, chosen as the ROIs of the scan in the panel."""
    user.wait()
    segmentation = segment(user.panel.settings.low, masks)
    user.wait()
    user.choose("segmentationSelector", segmentation.GetName())
    return segmentation


def translation(*ras_mm):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    matrix = np.eye(4)
    matrix[:3, 3] = ras_mm
    node.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(matrix))
    return node


def ras(place, index=0):
    return tuple(np.multiply(point(place, index), (-1, -1, 1)).tolist())


def rows_of(table_node):
    table = table_node.GetTable()
    columns = [table.GetColumn(index) for index in range(table.GetNumberOfColumns())]
    return [{column.GetName(): column.GetValue(row) for column in columns} for row in range(table.GetNumberOfRows())]


def volume_names():
    return [node.GetName() for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")]
