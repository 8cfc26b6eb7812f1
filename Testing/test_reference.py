"""docs/reference.md has every public call with its parameters and their defaults, and every public attribute."""

import dataclasses
import inspect
import re

import pytest

import MaterialDecompositionLib
from Testing.support.paths import CHECKOUT

EXPORTED = {name: getattr(MaterialDecompositionLib, name) for name in MaterialDecompositionLib.__all__}
CLASSES = {name: one for name, one in EXPORTED.items() if inspect.isclass(one)}
NOT_CONSTRUCTED = ("DecompositionError", "UnknownEnergiesError", "Maps")
"""Only the library makes these."""


def members(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    return [name for name in dict.fromkeys([*fields, *vars(kind)]) if not name.startswith("_")]


def calls():
    found = {name: one for name, one in EXPORTED.items() if name not in NOT_CONSTRUCTED}
    for name, kind in CLASSES.items():
        methods = (member for member in members(kind) if inspect.isroutine(getattr(kind, member, None)))
        found |= {f"{name}.{one}": getattr(kind, one) for one in methods if callable(getattr(kind, one))}
    return found


def parameters(call):
    return [one for one in inspect.signature(call).parameters.values() if one.name != "self"]


def written(name, call):
    """Without annotations, and with "..." for a default that is a function."""
    plain = [
        one.replace(annotation=one.empty, default=... if inspect.isroutine(one.default) else one.default)
        for one in parameters(call)
    ]
    return f"{name}{inspect.Signature(plain)}".replace("Ellipsis", "...").replace("'", '"')


@pytest.fixture(scope="module")
def sections():
    """Each heading's text, up to the next heading, on one line."""
    _, *parts = re.split(r"^#+ (.+)$", (CHECKOUT / "docs" / "reference.md").read_text(encoding="utf-8"), flags=re.M)
    return {heading.strip("`"): " ".join(text.split()) for heading, text in zip(parts[::2], parts[1::2], strict=True)}


@pytest.mark.parametrize(("name", "call"), calls().items(), ids=calls())
def test_a_call_stands_with_its_defaults_and_each_parameter_is_explained(sections, name, call):
    assert written(name, call) in sections[name]
    assert [one.name for one in parameters(call) if f"`{one.name}`" not in sections[name]] == []


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_stands_with_all_its_attributes(sections, name):
    section = sections[name]
    attributes = [member for member in members(CLASSES[name]) if f"{name}.{member}" not in calls()]
    assert [attribute for attribute in attributes if f"`{attribute}`" not in section] == []


def test_no_call_stands_there_that_the_library_lacks(sections):
    named = {heading for heading, text in sections.items() if f"```text {heading}(" in text}
    assert named == calls().keys()
