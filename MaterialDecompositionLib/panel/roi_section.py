"""Drawing ROIs: circles, spheres and the embedded Segment Editor."""

import slicer
from slicer.i18n import tr as _

from ..scene.result import volume_of
from ..scene.rois import Roi, add_roi, is_drawn_elsewhere, own_segmentation, rois_of, use_as_rois
from ..scene.round_rois import RoundRois
from ..scene.volumes import Node
from .section import Section

_EDITOR_TAG = "MaterialDecomposition"
_IS_SET_UP = "MaterialDecomposition.IsSetUp"


class RoiSection(Section):
    """A new ROI belongs to the phase whose view it is drawn in."""

    def connect(self) -> None:
        ui = self.ui
        self._round_rois = RoundRois()
        self._has_keys = False
        self._selected_in_editor = ""
        ui.segmentationSelector.setMRMLScene(slicer.mrmlScene)
        ui.segmentEditor.setMRMLSegmentEditorNode(_editor_node())
        ui.segmentEditor.setMRMLScene(slicer.mrmlScene)
        self.on(ui.segmentationSelector, "nodeActivated(vtkMRMLNode*)", self._on_segmentation)
        self.on(ui.circleButton, "clicked()", lambda: self._place(_("Circle")))
        self.on(ui.sphereButton, "clicked()", lambda: self._place(_("Sphere"), sphere=True))
        self.on(ui.aortaButton, "clicked()", lambda: self._place(_("Aorta"), is_reference=True))
        self.on(ui.paintButton, "clicked()", self._on_paint)
        self.on(ui.editorSection, "contentsCollapsed(bool)", self._on_editor_toggled)

    def refresh(self) -> None:
        ui, settings = self.ui, self.settings
        can_draw = settings.phase is not None and volume_of(settings.phase) is not None
        for widget in (ui.circleButton, ui.sphereButton, ui.paintButton, ui.aortaButton, ui.editorSection):
            widget.enabled = can_draw
        ui.segmentationSelector.enabled = can_draw
        ui.segmentationSelector.setCurrentNode(settings.segmentation)
        ui.editorSection.text = _("Editing the bone mask") if settings.editing_bone else _("Segment Editor")
        self._set_up_editor(is_open=can_draw and not ui.editorSection.collapsed)
        self._round_rois.adopt()

    def leave(self) -> None:
        self._round_rois.stop_placing()
        self._put_tools_down()
        self._take_keys(False)

    def release(self) -> None:
        self.ui.segmentEditor.setSegmentationNode(None)
        self._put_tools_down()
        self._take_keys(False)
        self._round_rois.release()

    def _set_up_editor(self, *, is_open: bool) -> None:
        """A closed editor has no segmentation and no keys, so that it does no work and is in nobody's way."""
        editor, settings, result = self.ui.segmentEditor, self.settings, self.settings.current_result
        editor.setMRMLSegmentEditorNode(_editor_node())
        self._take_keys(is_open)
        selected = next((roi for roi in rois_of(settings.phase) if roi.key == settings.selected_roi), None)
        if result and settings.editing_bone:
            edited, selected = result.bone, None
        else:
            edited = selected.segmentation if selected else settings.segmentation
        if not is_open:
            edited = selected = None
        if editor.segmentationNode() is not edited:
            editor.setSegmentationNode(edited)
            self._selected_in_editor = ""
        if edited and settings.phase:
            source = settings.phase.low or volume_of(settings.phase)
            if editor.sourceVolumeNode() is not source:
                editor.setSourceVolumeNode(source)
        if selected and selected.key != self._selected_in_editor:
            editor.setCurrentSegmentID(selected.segment_id)
        self._selected_in_editor = selected.key if selected else ""

    def _take_keys(self, wanted: bool) -> None:
        if wanted and not self._has_keys:
            self.ui.segmentEditor.installKeyboardShortcuts()
        elif self._has_keys and not wanted:
            self.ui.segmentEditor.uninstallKeyboardShortcuts()
        self._has_keys = wanted

    def _put_tools_down(self) -> None:
        self.ui.segmentEditor.setActiveEffect(None)
        self.ui.segmentEditor.removeViewObservations()

    def _on_segmentation(self, segmentation: Node | None) -> None:
        if (phase := self.settings.phase) is None:
            return
        if segmentation:
            phase.require_own_patient(segmentation)
        question = _(
            "It was made on another scan, where the patient may have lain differently. Measure it here as it lies?"
        )
        if not (segmentation and is_drawn_elsewhere(phase, segmentation)) or slicer.util.confirmOkCancelDisplay(
            question
        ):
            use_as_rois(phase, segmentation)

    def _on_editor_toggled(self, is_closed: bool) -> None:
        if is_closed:
            self._put_tools_down()
        elif self.settings.phase and not self.settings.editing_bone:
            own_segmentation(self.settings.phase)

    def _on_paint(self) -> None:
        settings = self.settings
        assert settings.phase is not None
        self._round_rois.stop_placing()
        settings.editing_bone, settings.selected_roi = False, add_roi(settings.phase, _("ROI")).key
        self.ui.editorSection.collapsed = False
        self._set_up_editor(is_open=True)
        self.ui.segmentEditor.setActiveEffectByName("Paint")

    def _place(self, kind: str, *, sphere: bool = False, is_reference: bool = False) -> None:
        settings = self.settings

        def make_roi(view: Node | None) -> Roi | None:
            screen = self.context.screen
            is_compared = view is not None and len(screen.names) > 1 and view.GetLayoutName() in screen.names[1]
            if (phase := settings.compared if is_compared else settings.phase) is None:
                return None
            roi = add_roi(phase, kind, is_numbered=not is_reference)
            settings.selected_roi = roi.key
            if is_reference:
                settings.choose_reference(roi.key)
            self.context.schedule_refresh()
            return roi

        settings.editing_bone = False
        self._put_tools_down()
        self._round_rois.place(make_roi, sphere=sphere)


def _editor_node() -> Node:
    scene = slicer.mrmlScene
    node = scene.GetSingletonNode(_EDITOR_TAG, "vtkMRMLSegmentEditorNode")
    if node is None:
        node = slicer.vtkMRMLSegmentEditorNode()
        node.SetSingletonTag(_EDITOR_TAG)
        node = scene.AddNode(node)
    # Painting one ROI must not eat into another. Closing the scene resets the node, this mark included.
    if not node.GetAttribute(_IS_SET_UP):
        node.SetAttribute(_IS_SET_UP, "1")
        node.SetOverwriteMode(node.OverwriteNone)
    return node
