"""Puts off imports and calculations until something needs them."""

import importlib
from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

Value = TypeVar("Value")

_LIBRARY = __name__.partition(".")[0]


def lazy(name: str) -> Callable[..., Any]:
    """Return a stand-in for a function or class, named like "methods.ls_md.solve", that imports it when called.

    A table names its rows' functions in this way, so that `--help` and Slicer's start-up stay quick.
    """
    module, _, attribute = name.rpartition(".")

    def call(*arguments: Any, **options: Any) -> Any:
        return getattr(importlib.import_module(f"{_LIBRARY}.{module}"), attribute)(*arguments, **options)

    return call


class per_slice_property(cached_property[Value]):
    """A `cached_property` for objects of which each thread has its own.

    Python 3.11 takes one lock for all objects of a class, so that threads would work on their slices in turn.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()
