"""Typed fields of a class whose values lie in a node's attributes and references, so that a scene saves them."""

import json
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from .volumes import Node

Value = TypeVar("Value")


class HasNode(Protocol):
    """Whatever these fields are put in."""

    @property
    def node(self) -> Node:
        """The one that holds the values."""


class Attribute(Generic[Value]):
    """Stored as text under the field's own name, and absent while it has its default."""

    def __init__(
        self, default: Value, parse: Callable[[str], Value], as_text: Callable[[Value], str] = json.dumps
    ) -> None:
        self._default, self._parse, self._as_text = default, parse, as_text

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, holder: HasNode, owner: type) -> Value:
        stored = holder.node.GetAttribute(self._name)
        return self._parse(stored) if stored else self._default

    def __set__(self, holder: HasNode, value: Value) -> None:
        holder.node.SetAttribute(self._name, None if value == self._default else self._as_text(value))


def text(default: str = "") -> Attribute[str]:
    """A field that holds a string."""
    return Attribute(default, str, str)


def whole_number(default: int) -> Attribute[int]:
    """A field that holds an integer."""
    return Attribute(default, int)


def flag() -> Attribute[bool]:
    """A field that is false until it is set."""
    return Attribute(False, bool)


def texts() -> Attribute[tuple[str, ...] | None]:
    """A field that holds several strings, or None."""
    return Attribute(None, lambda stored: tuple(json.loads(stored)))


class Reference:
    """A field that holds another node, or None once that is deleted."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, holder: HasNode, owner: type) -> Any:
        return holder.node.GetNodeReference(self._name)

    def __set__(self, holder: HasNode, node: Node | None) -> None:
        holder.node.SetNodeReferenceID(self._name, node and node.GetID())
