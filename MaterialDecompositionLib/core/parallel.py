"""Spreads slices over the processor's cores. NumPy and torch release the interpreter lock."""

import os
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 8

_this_thread = threading.local()


def cores() -> int:
    """The number of cores that this process may use, up to `MOST_THREADS`. A cluster's job has fewer than its node."""
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, MOST_THREADS)


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Generator[Result, None, None]:
    """The results of `work`, in the items' order. Closing the iterator drops the work that has not begun."""
    items = list(items)
    count = max(min(threads or cores(), len(items)), 1)
    pool = ThreadPoolExecutor(count, initializer=lambda: setattr(_this_thread, "pool_size", count))
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def pool_size() -> int:
    """The number of threads in the `in_parallel` call that this thread works for, or 1 outside of any."""
    return getattr(_this_thread, "pool_size", 1)
