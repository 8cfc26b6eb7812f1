"""The panel: its sections, its one progress bar and its one line for messages."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import qt
import slicer

from ..errors import DecompositionError
from ..scene.decomposing import forget_pair
from ..scene.settings import Settings
from ..scene.steps import Steps
from ..scene.volumes import Node
from .decompose_section import DecomposeSection
from .export_section import ExportSection
from .measure_section import MeasureSection
from .phantom_section import PhantomSection
from .roi_section import RoiSection
from .runner import Runner, explain
from .view_section import ViewSection


class Panel:
    def __init__(self, ui_path: str, parameter_node: Callable[[], Node]) -> None:
        self.widget = slicer.util.loadUI(ui_path)
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self.settings = Settings(parameter_node)
        self.is_refreshing = False
        self.runner = Runner(self._on_end, self._on_progress)
        self._first_progress: tuple[float, float] | None = None
        self._refresh_timer = qt.QTimer()
        self._refresh_timer.setSingleShot(True)
        self._refresh_timer.connect("timeout()", self.refresh)

        self.decompose, self.view, self.rois = DecomposeSection(self), ViewSection(self), RoiSection(self)
        self._sections = (
            self.decompose,
            self.view,
            self.rois,
            MeasureSection(self),
            PhantomSection(self),
            ExportSection(self),
        )
        self.ui.cancelButton.connect("clicked()", self._on_cancel)
        scene = slicer.mrmlScene
        changes = (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent)
        self._observers = [scene.AddObserver(event, self.schedule_refresh) for event in changes]
        self._observers.append(scene.AddObserver(scene.StartCloseEvent, self._on_scene_closing))
        self.say("")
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
        self._refresh_timer.stop()

    def run(self, steps: Steps[Any]) -> None:
        self.say("")
        self._first_progress = None
        self.runner.start(steps)

    def say(self, text: str, *, is_error: bool = False) -> None:
        self.ui.messageLabel.text = text
        self.ui.messageLabel.visible = bool(text)
        self.ui.messageLabel.styleSheet = "color: #e5484d; font-weight: bold" if is_error else ""

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except (DecompositionError, OSError) as error:
            self.say(explain(error), is_error=True)

    def schedule_refresh(self, *_: Any) -> None:
        """However many changes come first, they cost one refresh."""
        if not self.is_refreshing:
            self._refresh_timer.start(0)

    def refresh(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            return
        self.is_refreshing = True
        try:
            self.ui.progressRow.visible = self.runner.is_busy
            for section in self._sections:
                with self.reporting():
                    section.refresh()
        finally:
            self.is_refreshing = False

    def _on_progress(self, share: float | None) -> None:
        bar = self.ui.progressBar
        bar.maximum = 100 if share else 0
        if share:
            # Timed from the first slice on, which also pays for warming up.
            started, first_share = self._first_progress = self._first_progress or (time.monotonic(), share)
            left_s = (time.monotonic() - started) / (share - first_share) * (1 - share) if share > first_share else None
            bar.value = round(100 * share)
            bar.format = "%p%" if left_s is None else f"%p%, {_duration(left_s)} left"

    def _on_end(self, problem: str) -> None:
        if problem:
            self.say(problem, is_error=True)
        self.schedule_refresh()

    def _on_cancel(self) -> None:
        self.runner.cancel()
        self.say("Cancelled.")
        self.schedule_refresh()

    def _on_scene_closing(self, *_: Any) -> None:
        self.runner.cancel()
        self.view.cancel()
        self.rois.release()
        forget_pair()
        self.say("")


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{max(seconds, 1):.0f} s"
