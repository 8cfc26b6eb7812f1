"""A set of VTK observers that are removed together."""

from collections.abc import Callable, Iterable
from typing import Any


class Observers:
    """While it holds any, it keeps their objects and their callback alive."""

    def __init__(self) -> None:
        self._tags: list[tuple[Any, int]] = []

    def add(self, watched: Iterable[tuple[Any, int]], callback: Callable[..., None]) -> None:
        """Call back, with the object and the event's name, on each (object, event)."""
        self._tags += [(one, one.AddObserver(event, callback)) for one, event in watched]

    def replace(self, watched: Iterable[tuple[Any, int]], callback: Callable[..., None]) -> None:
        """Like `add`, in place of all earlier ones."""
        self.clear()
        self.add(watched, callback)

    def clear(self) -> None:
        """Remove them all."""
        while self._tags:
            one, tag = self._tags.pop()
            one.RemoveObserver(tag)
