"""Showing, editing and replacing the result's bone mask."""

import slicer
from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..core.quantities import BONE
from ..scene.bone import follow, use_segmentation
from ..scene.phase import Phase
from ..scene.result import Result
from ..scene.volumes import Node
from .section import Section


class BoneSection(Section):
    """Editing happens in the Segment Editor that the ROIs use."""

    def connect(self) -> None:
        ui = self.ui
        ui.boneSelector.setMRMLScene(slicer.mrmlScene)
        self.on(ui.boneSelector, "nodeActivated(vtkMRMLNode*)", self._on_segmentation)
        self.on(ui.showBoneButton, "toggled(bool)", lambda shown: setattr(self.settings, "hides_bone", not shown))
        self.on(ui.editBoneButton, "toggled(bool)", self._on_edit)

    def refresh(self) -> None:
        ui, settings, result = self.ui, self.settings, self.settings.current_result
        bone = result.bone if result else None
        if bone is None or ui.editorSection.collapsed:
            settings.editing_bone = False
        ui.boneSelector.enabled = result is not None and BONE in result.stored
        ui.boneSelector.setCurrentNode(bone)
        ui.showBoneButton.enabled = ui.editBoneButton.enabled = bone is not None
        ui.showBoneButton.checked = bone is not None and not settings.hides_bone
        ui.editBoneButton.checked = settings.editing_bone
        for one in Result.all():
            follow(one)

    def _on_segmentation(self, segmentation: Node | None) -> None:
        result = self.settings.current_result
        if segmentation and Phase.owning(segmentation):
            raise DecompositionError(_("That segmentation holds the ROIs, which would all become bone."))
        if result and segmentation:
            use_segmentation(result, segmentation)

    def _on_edit(self, editing: bool) -> None:
        self.settings.editing_bone = editing
        self.ui.editorSection.collapsed = not editing
        if editing:
            self.settings.hides_bone = False
