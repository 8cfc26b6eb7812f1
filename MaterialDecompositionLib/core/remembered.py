"""Keeps what was worked out for a slice, for the threads that work on the slices around it."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Generic, TypeVar

Result = TypeVar("Result")


class Remembered(Generic[Result]):
    """The results for the latest `count` slices.

    Unlike a cache around a method, it does not refer to its owner. So the owner's volumes are freed as soon as they
    are dropped, and not at the next full garbage collection, which may be several patients later.
    """

    def __init__(self, count: int) -> None:
        self._slot = lru_cache(count)(lambda index: (threading.Lock(), list[Result]()))

    def get(self, index: int, compute: Callable[[int], Result]) -> Result:
        """What `compute` gives for this slice. If another thread is computing it, this one waits for that result."""
        lock, results = self._slot(index)
        with lock:
            if not results:
                results.append(compute(index))
            return results[0]

    def forget(self) -> None:
        """Free all results."""
        self._slot.cache_clear()
