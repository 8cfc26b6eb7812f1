"""A stand-in for the Segment Editor, on the real logic that the desktop's widget drives."""

import numpy as np
import slicer
import vtk
from PySide6 import QtWidgets
from vtk.util import numpy_support

from .widgets import stored

BRUSH_RADIUS_MM = 5


class qMRMLSegmentEditorWidget(QtWidgets.QWidget):
    """Its one effect is Paint."""

    segmentationNodeSelectorVisible = stored(bool, "_a", True)
    sourceVolumeNodeSelectorVisible = stored(bool, "_b", True)
    autoShowSourceVolumeNode = stored(bool, "_c", True)
    switchToSegmentationsButtonVisible = stored(bool, "_d", True)
    maximumNumberOfUndoStates = stored(int, "_e", 0)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._logic, self._node, self._observed = slicer.vtkSlicerSegmentEditorLogic(), None, []
        self._has_keys = False

    def setMRMLScene(self, scene):
        self._logic.SetMRMLScene(scene)

    def setMRMLSegmentEditorNode(self, node):
        self._node = node
        self._logic.SetSegmentEditorNode(node)

    def segmentationNode(self):
        return self._node.GetSegmentationNode()

    def setSegmentationNode(self, node):
        self._logic.SetSegmentationNode(node)

    def sourceVolumeNode(self):
        return self._node.GetSourceVolumeNode()

    def setSourceVolumeNode(self, node):
        self._logic.SetSourceVolumeNode(node)

    def setCurrentSegmentID(self, segment_id):
        self._node.SetSelectedSegmentID(segment_id)

    def setActiveEffect(self, effect):
        assert effect is None
        self.removeViewObservations()

    def setActiveEffectByName(self, name):
        assert name == "Paint" and self.sourceVolumeNode() and self._node.GetSelectedSegmentID()
        self.removeViewObservations()
        manager = slicer.app.layoutManager()
        for view in map(manager.sliceWidget, manager.sliceViewNames()):
            interactor = view.interactorStyle().GetInteractor()
            tag = interactor.AddObserver("LeftButtonPressEvent", lambda *_, view=view: self._paint(view), 1.0)
            self._observed.append((interactor, tag))

    def removeViewObservations(self):
        while self._observed:
            interactor, tag = self._observed.pop()
            interactor.RemoveObserver(tag)

    def installKeyboardShortcuts(self):
        self._has_keys = True

    def uninstallKeyboardShortcuts(self):
        self._has_keys = False

    def _paint(self, view):
        """A disc in the view's plane. Like the real effect, it passes over a transform that is not linear."""
        if not self._logic.IsSegmentationDisplayableInView(view.mrmlSliceNode()):
            return
        segmentation, to_ras = (
            self.segmentationNode(),
            slicer.util.arrayFromVTKMatrix(view.mrmlSliceNode().GetXYToRAS()),
        )
        cursor = (to_ras @ (*view.interactorStyle().GetInteractor().GetEventPosition(), 0, 1))[:3]
        self._logic.UpdateReferenceGeometryImage()
        self._logic.ResetModifierLabelmapToDefault()
        stroke, to_own, to_world = self._logic.GetModifierLabelmap(), vtk.vtkMatrix4x4(), vtk.vtkMatrix4x4()
        stroke.GetImageToWorldMatrix(to_own)
        parent = segmentation.GetParentTransformNode()
        if parent and parent.IsTransformToWorldLinear():
            parent.GetMatrixTransformToWorld(to_world)
        matrix = slicer.util.arrayFromVTKMatrix(to_world) @ slicer.util.arrayFromVTKMatrix(to_own)
        indices = np.indices(stroke.GetDimensions()).T.reshape(-1, 3) + stroke.GetExtent()[::2]
        offsets = indices @ matrix[:3, :3].T + matrix[:3, 3] - cursor
        normal = to_ras[:3, 2] / np.linalg.norm(to_ras[:3, 2])
        in_plane = np.abs(offsets @ normal - 1e-3) <= np.abs(normal @ matrix[:3, :3]).max() / 2
        scalars = numpy_support.vtk_to_numpy(stroke.GetPointData().GetScalars())
        scalars[:] = in_plane & (np.linalg.norm(offsets, axis=1) <= BRUSH_RADIUS_MM)
        stroke.Modified()
        self._logic.ModifySegmentByLabelmap(
            segmentation, self._node.GetSelectedSegmentID(), stroke, self._logic.ModificationModeAdd, True, False
        )
