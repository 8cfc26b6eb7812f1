"""Steps through long work from Qt's event loop."""

import logging
from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from ..core import errors
from ..core.errors import Advice, DecompositionError, Wording
from ..scene.steps import Steps

_WORDING: Wording = {
    errors.AlreadyExistsError: Advice(_("choose another place")),
    errors.DifferentObjectsError: Advice(_("if they show one phantom, say so under Calibration and phantom")),
    errors.UnknownEnergiesError: Advice(_("enter them beside the volumes, like 80kV and Sn140kV, or 50keV")),
    errors.WrongEnergiesError: Advice(_("check the two volumes, and enter their true energies beside them")),
}


def explain(error: Exception) -> str:
    """The error as one sentence, with advice that can be followed in the panel."""
    if isinstance(error, MemoryError):
        return _("There is not enough memory; close other volumes, or crop this one.")
    if not isinstance(error, DecompositionError | OSError):
        logging.getLogger(__name__).error("Material Decomposition failed", exc_info=error)
    return errors.explain(error, _WORDING)


class Runner:
    """Runs one piece of work at a time."""

    def __init__(
        self, on_end: Callable[[str], None], on_progress: Callable[[float | None], None] = lambda share: None
    ) -> None:
        """`on_end` gets the error's explanation, or "" if there was none."""
        self._on_end, self._on_progress = on_end, on_progress
        self._steps: Steps[Any] | None = None
        self.is_stepping = False
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._step)

    @property
    def is_busy(self) -> bool:
        """Whether it has work that is not done."""
        return self._steps is not None

    def start(self, steps: Steps[Any]) -> None:
        """The first step comes before earlier work is cancelled, so that it can take that work's nodes over."""
        earlier, self._steps = self._steps, steps
        self._timer.start(0)
        self._step()
        if earlier is not None:
            earlier.close()

    def cancel(self) -> None:
        """Close the work, which undoes what it has begun. `on_end` is not called."""
        steps, self._steps = self._steps, None
        self._timer.stop()
        if steps is not None and not self.is_stepping:
            steps.close()

    def _step(self) -> None:
        # Changing the layout, within a step, may run the event loop.
        steps = self._steps
        if steps is None or self.is_stepping:
            return
        self.is_stepping, problem = True, None
        try:
            self._on_progress(next(steps))
        except StopIteration:
            problem = ""
        except Exception as error:
            problem = explain(error)
        finally:
            self.is_stepping = False
        if self._steps is not steps:
            steps.close()
        elif problem is not None:
            self.cancel()
            self._on_end(problem)
