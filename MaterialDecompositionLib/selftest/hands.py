"""Works the panel and the views through their own widgets."""

import time
from typing import Any

import numpy as np
import slicer

from ..core.arrays import Floats
from ..panel.panel import Panel
from ..scene.statistics import Measured

_PATIENCE_S = 300
_NAP_S = 0.005


class Hands:
    """Each action returns once the panel is done with it, and raises if the panel then shows an error."""

    def __init__(self, panel: Panel) -> None:
        self.panel, self.ui = panel, panel.ui

    def wait(self) -> None:
        """Until the panel has nothing left to do."""
        deadline = time.monotonic() + _PATIENCE_S
        slicer.app.processEvents()
        while self.panel.is_busy:
            require(time.monotonic() < deadline, "The panel did not finish.")
            slicer.app.processEvents()
            time.sleep(_NAP_S)
        error = self.ui.messageLabel.text if self.ui.messageLabel.styleSheet else ""
        self.panel.context.say("")
        require(not error, f"The panel says: {error}")

    def click(self, button: Any) -> None:
        """A button of the panel."""
        require(button.enabled, f"{button.text} is disabled. {self.ui.obstacleLabel.text}")
        button.click()
        self.wait()

    def choose(self, box: Any, text: str) -> None:
        """The entry of a combo box that begins with this text."""
        entries = [box.itemText(index) for index in range(box.count)]
        places = [index for index, entry in enumerate(entries) if entry.startswith(text)]
        require(bool(places), f"{text} is not among {entries}.")
        box.setCurrentIndex(places[0])
        box.activated(places[0])
        self.wait()

    def click_in_view(self, point_ras: Floats) -> None:
        """With the mouse, in the red view, after scrolling that to the point."""
        self.panel.context.screen.linking.look_at(point_ras)
        self.wait()
        widget = slicer.app.layoutManager().sliceWidget("Red")
        widget.sliceView().forceRender()
        to_ras = slicer.util.arrayFromVTKMatrix(widget.mrmlSliceNode().GetXYToRAS())
        pixel = np.rint(np.linalg.solve(to_ras, (*point_ras, 1))[:2]).astype(int).tolist()
        for button in ("None", "Left"):
            slicer.util.clickAndDrag(widget, button=button, start=pixel, end=pixel, steps=1)
        self.wait()

    def measured(self, name: str, phase: int = 0) -> Measured:
        """The ROI of this name, in the first or the compared phase."""
        results = self.panel.settings.shown_results
        require(phase < len(results), "That phase has no result.")
        found = [one for one in self.panel.context.measuring.current(results[phase]) if one.roi.name == name]
        require(bool(found), f"{name} was not measured.")
        return found[0]

    def table(self) -> list[list[str]]:
        """The text of each cell."""
        table = self.ui.roiTable
        return [
            [table.item(row, column).text() for column in range(table.columnCount)] for row in range(table.rowCount)
        ]


def require(holds: bool, otherwise: str) -> None:
    """Fail the check unless this holds."""
    if not holds:
        raise AssertionError(otherwise)
