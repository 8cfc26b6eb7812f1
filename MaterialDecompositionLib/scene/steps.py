"""Long work as a generator that the main thread steps through, so that MRML is touched there alone.

Each step waits a moment for a worker thread. That wait is also what lets the worker run, since
Slicer's idle event loop keeps the interpreter lock. Closing the generator cancels the work.
"""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from contextlib import closing
from typing import TypeAlias, TypeVar

Value = TypeVar("Value")

Steps: TypeAlias = Generator[float | None, None, Value]
"""Yields the share that is done, or None while that is unknown."""

_WAIT_S = 0.02


def in_background(work: Callable[[], Value]) -> Steps[Value]:
    future: Future[Value] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not wait([future], _WAIT_S).done:
        yield None
    return future.result()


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
    with closing(steps):
        while True:
            try:
                next(steps)
            except StopIteration as end:
                return end.value
