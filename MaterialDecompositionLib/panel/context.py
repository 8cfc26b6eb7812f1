"""What the panel's sections share: the widgets, the settings, one progress bar and one line for messages."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import qt
import slicer

from ..core.errors import DecompositionError
from ..scene.settings import Settings
from ..scene.steps import Steps
from .runner import Runner, explain


class Context:
    """A section gets this rather than the panel, so that no section knows another."""

    def __init__(self, widget: Any, settings: Settings, refresh: Callable[[], None]) -> None:
        self.widget, self.settings = widget, settings
        self.ui = slicer.util.childWidgetVariables(widget)
        self.is_refreshing = False
        self.runner = Runner(self._on_end, self._on_progress)
        self.refresh_timer = qt.QTimer()
        self.refresh_timer.setSingleShot(True)
        self.refresh_timer.connect("timeout()", refresh)
        self._first_progress: tuple[float, float] | None = None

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
            self.refresh_timer.start(0)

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


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{max(seconds, 1):.0f} s"
