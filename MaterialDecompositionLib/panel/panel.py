"""The panel: its sections, and when they look at the scene again."""

from collections.abc import Callable
from typing import Any

import slicer
from slicer.i18n import tr as _

from ..scene.migration import migrate
from ..scene.observers import Observers
from ..scene.settings import Settings
from ..scene.volumes import Node
from .bone_section import BoneSection
from .calibration_section import CalibrationSection
from .context import Context
from .decompose_section import DecomposeSection
from .export_section import ExportSection
from .figures_section import FiguresSection
from .outline_section import OutlineSection
from .phantom_section import PhantomSection
from .result_section import ResultSection
from .roi_section import RoiSection
from .scan_section import ScanSection
from .section import Section
from .table_section import TableSection
from .view_section import ViewSection


class Panel:
    """Each refresh shows the scene as it is, so no section keeps a copy of it."""

    def __init__(self, ui_path: str, parameter_node: Callable[[], Node]) -> None:
        self.widget = slicer.util.loadUI(ui_path)
        self.context = context = Context(self.widget, Settings(parameter_node), self.refresh)
        self.ui, self.settings = context.ui, context.settings
        choices = (ScanSection, DecomposeSection, CalibrationSection, ResultSection, BoneSection, RoiSection)
        displays = (ViewSection, OutlineSection, TableSection, FiguresSection, PhantomSection, ExportSection)
        self._choices, self._displays = ([kind(context) for kind in kinds] for kinds in (choices, displays))
        self._sections: list[Section] = [*self._choices, *self._displays]
        self.ui.cancelButton.connect("clicked()", self._on_cancel)
        scene, self._observers = slicer.mrmlScene, Observers()
        self._observers.add(
            [(scene, scene.NodeAddedEvent), (scene, scene.EndBatchProcessEvent)], context.schedule_refresh
        )
        self._observers.add([(scene, scene.NodeRemovedEvent)], context.measuring.interrupt)
        self._observers.add([(scene, scene.StartCloseEvent)], self._on_scene_closing)
        context.say("")

    @property
    def is_busy(self) -> bool:
        """Whether anything that it shows is still being worked out."""
        context = self.context
        waiting = context.refresh_timer.active or context.runner.is_busy or context.measuring.is_busy
        return waiting or any(section.is_busy for section in self._sections)

    def enter(self) -> None:
        """The user has opened the module."""
        self.context.is_open = True
        self.context.chooser.look_again()
        self.refresh()

    def exit(self) -> None:
        """The user has left it. A decomposition or an export goes on."""
        self.context.is_open = False
        self.context.refresh_timer.stop()
        self.context.measuring.stop()
        for section in self._sections:
            section.leave()

    def cleanup(self) -> None:
        """Before Slicer quits, or reloads the module."""
        self.context.is_open = False
        self.context.refresh_timer.stop()
        self._observers.clear()
        self._on_scene_closing()

    def refresh(self) -> None:
        """Show the scene as it is now."""
        context = self.context
        if slicer.mrmlScene.IsBatchProcessing() or context.is_refreshing or not context.is_open:
            return
        context.is_refreshing = True
        try:
            migrate(self.settings)
            self.ui.progressRow.visible = context.runner.is_busy
            updates = (*(one.refresh for one in self._choices), context.measuring.update)
            for update in (*updates, *(one.refresh for one in self._displays)):
                with context.reporting():
                    update()
        finally:
            context.is_refreshing = False

    def _on_cancel(self) -> None:
        self.context.runner.cancel()
        self.context.say(_("Cancelled."))
        self.context.schedule_refresh()

    def _on_scene_closing(self, *_event: Any) -> None:
        self.context.runner.cancel()
        self.context.measuring.forget()
        self.context.chooser.forget()
        for section in self._sections:
            section.release()
        self.context.say("")
