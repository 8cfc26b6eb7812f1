"""One share of progress for a result whose files are written side by side."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Report: TypeAlias = Callable[[float], None]
"""Is told the share that is done, from 0 to 1."""


class SharedProgress:
    """Adds up the parts' shares for one listener. Once the listener has raised, every part's next report does too."""

    def __init__(self, listener: Report | None, *, parts: int) -> None:
        self._listener, self._parts = listener, parts
        self._shares: dict[object, float] = {}
        self._lock = threading.Lock()
        self.interruption: BaseException | None = None
        """What the listener raised."""

    @contextmanager
    def part(self) -> Iterator[Report]:
        """Report the start and the end of one part, and yield what it calls in between."""
        key = object()
        self._report(key, 0)
        yield lambda share: self._report(key, share)
        self._report(key, 1)

    @contextmanager
    def writing(self, failure: str) -> Iterator[None]:
        """Word an error of the disk, for which pydicom gives a whole traceback. The listener's is left as it is."""
        try:
            yield
        except OSError as error:
            if error is self.interruption:
                raise
            raise OSError(f"{failure}; the disk may be full.") from error

    def _report(self, key: object, share: float) -> None:
        if self._listener is None:
            return
        with self._lock:
            if self.interruption is not None:
                raise self.interruption
            self._shares[key] = share
            try:
                self._listener(sum(self._shares.values()) / self._parts)
            except BaseException as error:
                self.interruption = error
                raise
