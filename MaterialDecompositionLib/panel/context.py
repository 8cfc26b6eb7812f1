"""What the panel's sections share: the widgets, the settings, the views, one progress bar and one line for messages."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..scene.choosing import Chooser
from ..scene.result import Result
from ..scene.settings import Settings
from ..scene.steps import Steps
from ..scene.views import Screen
from .measuring import Measuring
from .runner import Runner, explain

_LONGEST_IN_SECONDS = 90


class Context:
    """A section gets this rather than the panel, so that no section knows another."""

    def __init__(self, widget: Any, settings: Settings, refresh: Callable[[], None]) -> None:
        self.widget, self.settings = widget, settings
        self.ui = slicer.util.childWidgetVariables(widget)
        self.chooser, self.screen = Chooser(settings), Screen()
        self.measuring = Measuring(settings, self.on_end, self.schedule_refresh)
        self.growing: Result | None = None
        """The result whose slices are being filled."""
        self.is_open = False
        """Whether the user is in this module. Otherwise the panel neither measures nor touches the views."""
        self.is_refreshing = False
        self.runner = Runner(self.on_end, self._on_progress)
        self.refresh_timer = qt.QTimer()
        self.refresh_timer.setSingleShot(True)
        self.refresh_timer.connect("timeout()", refresh)
        self._first_progress: tuple[float, float] | None = None

    def run(self, steps: Steps[Any]) -> None:
        """With the progress bar and Cancel."""
        self.say("")
        self._first_progress = None
        self.runner.start(steps)

    def say(self, text: str, *, is_error: bool = False) -> None:
        """In place of the last message."""
        self.ui.messageLabel.text = text
        self.ui.messageLabel.visible = bool(text)
        self.ui.messageLabel.styleSheet = "color: #e5484d; font-weight: bold" if is_error else ""

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turns a refusal into a message."""
        try:
            yield
        except (DecompositionError, OSError) as error:
            self.say(explain(error), is_error=True)

    def schedule_refresh(self, *_event: Any) -> None:
        """However many changes come first, they cost one refresh."""
        if self.is_open and not self.is_refreshing:
            self.refresh_timer.start(0)

    def on_end(self, problem: str) -> None:
        """For a `Runner`."""
        if problem:
            self.say(problem, is_error=True)
        self.schedule_refresh()

    def _on_progress(self, share: float | None) -> None:
        bar = self.ui.progressBar
        bar.maximum = 100 if share else 0
        if not share:
            self._first_progress = None
            return
        # Timed from the first slice on, which also pays for warming up.
        started, first_share = self._first_progress = self._first_progress or (time.monotonic(), share)
        bar.value, bar.format = round(100 * share), "%p%"
        if share > first_share:
            left_s = (time.monotonic() - started) / (share - first_share) * (1 - share)
            left = f"{left_s / 60:.0f} min" if left_s > _LONGEST_IN_SECONDS else f"{max(left_s, 1):.0f} s"
            bar.format = "%p%, " + _("{time} left").format(time=left)
