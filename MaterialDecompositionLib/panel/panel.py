"""The panel: its sections, and when they look at the scene again."""

from collections.abc import Callable
from typing import Any

import slicer

from ..scene.measurements import forget_measurement
from ..scene.settings import Settings
from ..scene.volumes import Node
from .bone_section import BoneSection
from .context import Context
from .decompose_section import DecomposeSection
from .export_section import ExportSection
from .measure_section import MeasureSection
from .phantom_section import PhantomSection
from .roi_section import RoiSection
from .view_section import ViewSection


class Panel:
    def __init__(self, ui_path: str, parameter_node: Callable[[], Node]) -> None:
        self.widget = slicer.util.loadUI(ui_path)
        self.context = context = Context(self.widget, Settings(parameter_node), self.refresh)
        self.ui, self.settings, self.runner = context.ui, context.settings, context.runner
        self.decompose, self.view, self.rois = DecomposeSection(context), ViewSection(context), RoiSection(context)
        self._sections = (
            self.decompose,
            self.view,
            BoneSection(context),
            self.rois,
            MeasureSection(context),
            PhantomSection(context),
            ExportSection(context),
        )
        self.ui.cancelButton.connect("clicked()", self._on_cancel)
        scene = slicer.mrmlScene
        changes = (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent)
        self._observers = [scene.AddObserver(event, self.context.schedule_refresh) for event in changes]
        self._observers.append(scene.AddObserver(scene.StartCloseEvent, self._on_scene_closing))
        self.context.say("")
        self.refresh()

    def enter(self) -> None:
        self.ui.segmentEditor.installKeyboardShortcuts()
        self.refresh()

    def exit(self) -> None:
        self.rois.put_tools_down()
        self.ui.segmentEditor.uninstallKeyboardShortcuts()

    def cleanup(self) -> None:
        self._on_scene_closing()
        while self._observers:
            slicer.mrmlScene.RemoveObserver(self._observers.pop())
        self.context.refresh_timer.stop()

    def refresh(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            return
        self.context.is_refreshing = True
        try:
            self.ui.progressRow.visible = self.runner.is_busy
            for section in self._sections:
                with self.context.reporting():
                    section.refresh()
        finally:
            self.context.is_refreshing = False

    def _on_cancel(self) -> None:
        self.runner.cancel()
        self.context.say("Cancelled.")
        self.context.schedule_refresh()

    def _on_scene_closing(self, *_: Any) -> None:
        self.runner.cancel()
        self.view.cancel()
        self.rois.release()
        forget_measurement()
        self.context.say("")
