"""The examples in the library's docstrings give what they show."""

import doctest
import importlib

from Testing.support.paths import CHECKOUT


def test_every_docstrings_example_gives_what_it_shows():
    results = []
    for path in sorted((CHECKOUT / "MaterialDecompositionLib").rglob("*.py")):
        if ">>> " in path.read_text(encoding="utf-8"):
            name = ".".join(path.relative_to(CHECKOUT).with_suffix("").parts).removesuffix(".__init__")
            results.append((name, doctest.testmod(importlib.import_module(name))))
    assert results
    assert [name for name, result in results if result.failed or not result.attempted] == []
