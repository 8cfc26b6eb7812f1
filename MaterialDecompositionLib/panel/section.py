"""The base of the panel's sections, and helpers for their widgets."""

import html
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import qt
from slicer.i18n import translate

from .context import Context

_TICK, _NO_TICK = "✓ ", "    "


class Section:
    """A part of the panel. It changes the scene when the user acts, and shows the scene when it is refreshed."""

    def __init__(self, context: Context) -> None:
        self.context, self.ui, self.settings = context, context.ui, context.settings
        self.connect()

    def connect(self) -> None:
        """Once, at the start."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Show the scene as it is now."""
        raise NotImplementedError

    def leave(self) -> None:
        """The user is going to another module."""

    def release(self) -> None:
        """The scene is closing."""

    @property
    def is_busy(self) -> bool:
        """Whether it has work of its own going on."""
        return False

    def on(self, widget: Any, signal: str, action: Callable[..., None]) -> None:
        """Act on the user's changes, not on those that `refresh` makes, and then refresh."""
        arguments = 0 if signal.endswith("()") else signal.count(",") + 1

        def slot(*values: Any) -> None:
            if not self.context.is_refreshing:
                with self.context.reporting():
                    action(*values[:arguments])
                self.context.schedule_refresh()

        widget.connect(signal, slot)

    def on_choice(self, box: Any, action: Callable[[Any], None]) -> None:
        """Act on the value that the user picks in a combo box."""
        self.on(box, "activated(int)", lambda index: action(box.itemData(index)))

    def bind(self, widget: Any, signal: str, setting: str) -> None:
        """Put the signal's value into a setting."""
        self.on(widget, signal, lambda value: setattr(self.settings, setting, value))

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


def offer_ticks(box: Any, title: str, choices: Iterable[tuple[str, str]], ticked: Sequence[str]) -> None:
    """Fill a combo box that shows its title, and in which picking a choice ticks or unticks it."""
    offer(
        box, [(title, ""), *(((_TICK if value in ticked else _NO_TICK) + text, value) for text, value in choices)], ""
    )


def toggled(ticked: Sequence[str], value: str) -> tuple[str, ...]:
    """What is ticked after this value was picked in such a box."""
    return tuple(one for one in ticked if one != value) if value in ticked or not value else (*ticked, value)


def show_text(label: Any, text: str) -> None:
    """A label without text takes no room."""
    label.text, label.visible = text, bool(text)


def as_tool_tip(text: str) -> str:
    """Qt would read markup in a user's text."""
    return f"<p>{html.escape(text)}</p>".replace("\n", "<br>") if text else ""


def from_library(text: str) -> str:
    """The translation of a map's or a method's text. The library does not know Slicer, and so gives it in English."""
    return translate("MaterialDecompositionLib", text) if text else ""
