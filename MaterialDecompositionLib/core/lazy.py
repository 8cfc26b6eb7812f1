"""Lets a table name its rows' functions without importing them, so that `--help` and Slicer's start-up stay quick."""

import importlib
from collections.abc import Callable
from typing import Any

_LIBRARY = __name__.partition(".")[0]


def lazy(name: str) -> Callable[..., Any]:
    """Return a stand-in for a function or class, named like "methods.ls_md.solve", that imports it when called."""
    module, _, attribute = name.rpartition(".")

    def call(*arguments: Any, **options: Any) -> Any:
        return getattr(importlib.import_module(f"{_LIBRARY}.{module}"), attribute)(*arguments, **options)

    return call
