"""Long work as a generator that the main thread steps through, so that MRML is touched there alone.

Each step waits a moment for a worker thread. That wait is also what lets the worker run, since
Slicer's idle event loop keeps the interpreter lock. Closing the generator cancels the work.
"""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing
from typing import Generic, TypeAlias, TypeVar

Value = TypeVar("Value")

Steps: TypeAlias = Generator[float | None, None, Value]
"""Yields the share that is done, or None while that is unknown."""

Report: TypeAlias = Callable[[float], None]

_WAIT_S = 0.02


class Work(Generic[Value]):
    """A function in a thread of its own. It is given a `Report` for its progress, which raises after `cancel`."""

    def __init__(self, work: Callable[[Report], Value]) -> None:
        self._future: Future[Value] = Future()
        self._share: float | None = None
        self._is_cancelled = False
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    def steps(self) -> Steps[Value]:
        """Wait for its result. Closing these steps leaves the work running."""
        while not wait([self._future], _WAIT_S).done:
            yield self._share
        return self._future.result()

    def cancel(self, *, and_wait: bool = False) -> None:
        """It stops at its next report."""
        self._is_cancelled = True
        if and_wait:
            wait([self._future])

    def _run(self, work: Callable[[Report], Value]) -> None:
        try:
            self._future.set_result(work(self._report))
        except BaseException as error:
            self._future.set_exception(error)

    def _report(self, share: float) -> None:
        if self._is_cancelled:
            raise CancelledError
        self._share = share


def in_background(work: Callable[[], Value]) -> Steps[Value]:
    """For work that is short, or that cannot be stopped."""
    return Work(lambda report: work()).steps()


def with_progress(work: Callable[[Report], Value], *, writes_files: bool = False) -> Steps[Value]:
    """For work that reports. If it `writes_files`, closing the steps returns only once it has cleared them away."""
    running = Work(work)
    try:
        return (yield from running.steps())
    finally:
        running.cancel(and_wait=writes_files)


def through_slices(slices: Generator[int, None, None], count: int, redraw: Callable[[], None]) -> Steps[None]:
    """Run a filler of slices in the background, and redraw whenever more of them are there."""
    done, cancelled = 0, threading.Event()

    def consume() -> None:
        nonlocal done
        with closing(slices):
            for _ in slices:
                done += 1
                if cancelled.is_set():
                    break

    drawn = 0
    try:
        for _ in in_background(consume):
            if done > drawn:
                drawn = done
                redraw()
            yield drawn / count
    finally:
        cancelled.set()
    redraw()


def finish(steps: Steps[Value]) -> Value:
    """Run the steps to their end, and return their result."""
    with closing(steps):
        while True:
            try:
                next(steps)
            except StopIteration as end:
                return end.value
