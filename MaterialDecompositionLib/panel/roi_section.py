"""Drawing ROIs: circles, spheres and the embedded Segment Editor."""

import slicer

from ..scene.result import BONE_ATTRIBUTE, Result
from ..scene.round_rois import RoundRois, new_segmentation
from ..scene.segments import edit_events
from ..scene.volumes import Node
from .section import Section

_EDITOR_TAG = "MaterialDecomposition"


class RoiSection(Section):
    def connect(self) -> None:
        ui = self.ui
        self._round_rois = RoundRois()
        self._observed: list[tuple[Node, int]] = []
        ui.segmentationSelector.setMRMLScene(slicer.mrmlScene)
        ui.segmentEditor.setMRMLSegmentEditorNode(_editor_node())
        ui.segmentEditor.setMRMLScene(slicer.mrmlScene)
        self.on(
            ui.segmentationSelector,
            "nodeActivated(vtkMRMLNode*)",
            lambda node: setattr(self.settings, "segmentation", node),
        )
        self.on(ui.circleButton, "clicked()", lambda: self._place(sphere=False))
        self.on(ui.sphereButton, "clicked()", lambda: self._place(sphere=True))
        self.on(
            ui.editorSection,
            "contentsCollapsed(bool)",
            lambda closed: self.put_tools_down() if closed else self._ensure_segmentation(),
        )

    def refresh(self) -> None:
        ui, settings, volume = self.ui, self.settings, self._volume()
        if settings.segmentation is None:
            settings.segmentation = _first_that_is_no_mask()
        segmentation, result = settings.segmentation, settings.current_result
        ui.segmentationSelector.setCurrentNode(segmentation)
        for widget in (ui.circleButton, ui.sphereButton, ui.editorSection):
            widget.enabled = volume is not None
        ui.segmentEditor.setMRMLSegmentEditorNode(_editor_node())
        # A closed editor has no segmentation, so that it does no work and asks no questions.
        edited = result.bone if result and settings.editing_bone else segmentation
        if ui.editorSection.collapsed:
            edited = None
        ui.editorSection.text = (
            "Editing the bone mask" if settings.editing_bone else "Free-hand ROIs, names and colours"
        )
        if ui.segmentEditor.segmentationNode() is not edited:
            ui.segmentEditor.setSegmentationNode(edited)
        if edited and ui.segmentEditor.sourceVolumeNode() is not volume:
            ui.segmentEditor.setSourceVolumeNode(volume)
        self._round_rois.adopt()
        self._observe(segmentation)

    def put_tools_down(self) -> None:
        self.ui.segmentEditor.setActiveEffect(None)
        self.ui.segmentEditor.removeViewObservations()

    def release(self) -> None:
        self.ui.segmentEditor.setSegmentationNode(None)
        self.put_tools_down()
        self._round_rois.release()
        self._unobserve()

    def _volume(self) -> Node | None:
        """The one that ROIs are drawn on."""
        result = self.settings.current_result
        return (result.low or result.iodine) if result else self.settings.low

    def _ensure_segmentation(self) -> None:
        if self.settings.segmentation is None and self._volume():
            self.settings.segmentation = new_segmentation(self._volume())

    def _place(self, *, sphere: bool) -> None:
        self.settings.editing_bone = ""
        self._ensure_segmentation()
        self.put_tools_down()
        self._round_rois.place(self.settings.segmentation, self._volume(), sphere=sphere)

    def _observe(self, segmentation: Node | None) -> None:
        """Whatever changes the table's figures."""
        self._unobserve()
        if segmentation is None:
            return
        watched = [(segmentation, event) for event in (*edit_events(), slicer.vtkSegmentation.SegmentsOrderModified)]
        for result in Result.all():
            watched.append((result.iodine, slicer.vtkMRMLTransformableNode.TransformModifiedEvent))
            watched += [(result.bone, event) for event in edit_events() if result.bone]
        self._observed = [(node, node.AddObserver(event, self.context.schedule_refresh)) for node, event in watched]

    def _unobserve(self) -> None:
        while self._observed:
            node, tag = self._observed.pop()
            node.RemoveObserver(tag)


def _first_that_is_no_mask() -> Node | None:
    masks = [result.bone for result in Result.all()]
    found = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return next((node for node in found if node not in masks and not node.GetAttribute(BONE_ATTRIBUTE)), None)


def _editor_node() -> Node:
    scene = slicer.mrmlScene
    node = scene.GetSingletonNode(_EDITOR_TAG, "vtkMRMLSegmentEditorNode")
    if node is None:
        node = slicer.vtkMRMLSegmentEditorNode()
        node.SetSingletonTag(_EDITOR_TAG)
        # Painting one ROI must not eat into another.
        node.SetOverwriteMode(node.OverwriteNone)
        node = scene.AddNode(node)
    return node
