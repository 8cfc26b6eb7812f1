"""The base of the panel's sections, and helpers for their widgets."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import qt

from ..core.errors import DecompositionError
from .context import Context


class Section:
    def __init__(self, context: Context) -> None:
        self.context, self.ui, self.settings = context, context.ui, context.settings
        self.connect()

    def connect(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        raise NotImplementedError

    def on(self, widget: Any, signal: str, action: Callable[..., None]) -> None:
        """Act on the user's changes, not on those that `refresh` makes, and then refresh."""
        arguments = 0 if signal.endswith("()") else 1

        def slot(*values: Any) -> None:
            if not self.context.is_refreshing:
                with self.context.reporting():
                    action(*values[:arguments])
                self.context.schedule_refresh()

        widget.connect(signal, slot)

    def on_choice(self, box: Any, action: Callable[[Any], None]) -> None:
        self.on(box, "activated(int)", lambda index: action(box.itemData(index)))

    def ask_file_to_save(self, title: str, name: str) -> str:
        """The dialog itself asks before a file is replaced. Empty if it was cancelled."""
        return qt.QFileDialog.getSaveFileName(self.context.widget, title, name, f"*.{name.rpartition('.')[2]}")


def offer(box: Any, choices: Iterable[tuple[str, str]], current: str) -> None:
    """Fill a combo box with (text, value), leaving it alone if it holds those already."""
    choices = list(choices)
    if choices != [(box.itemText(index), box.itemData(index)) for index in range(box.count)]:
        box.clear()
        for text, value in choices:
            box.addItem(text, value)
    box.setCurrentIndex(max(box.findData(current), 0))


def fill_table(table: Any, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table.setColumnCount(len(headings))
    table.setHorizontalHeaderLabels(list(headings))
    table.setRowCount(len(rows))
    for row, cells in enumerate(rows):
        for column, text in enumerate(cells):
            item = qt.QTableWidgetItem(text)
            if column:
                item.setTextAlignment(qt.Qt.AlignRight | qt.Qt.AlignVCenter)
            table.setItem(row, column, item)
    table.resizeColumnsToContents()


def require_blood(parameters: Mapping[str, float]) -> None:
    """Say where the panel takes the extracellular volume's two parameters."""
    if not {"blood_iodine", "haematocrit"} <= parameters.keys():
        raise DecompositionError(
            "The extracellular volume needs the haematocrit, and an ROI in the blood as Reference."
        )
