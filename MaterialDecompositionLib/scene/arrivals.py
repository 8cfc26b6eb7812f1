"""Tells the volumes that have just been loaded from those that the panel has seen, in a reopened scene too."""

from .inputs import browser_of, input_volumes, instance_uids
from .volumes import Node

_SEEN = "MaterialDecomposition.Seen"


def arrivals() -> list[Node]:
    """The volumes that are new since this was last asked, the oldest first."""
    new = [node for node in input_volumes() if _holder(node).GetAttribute(_SEEN) != _state(node)]
    overlook(*new)
    return new


def overlook(*nodes: Node | None) -> None:
    """These are no news."""
    for node in filter(None, nodes):
        _holder(node).SetAttribute(_SEEN, _state(node))


def _holder(node: Node) -> Node:
    return browser_of(node) or node


def _state(node: Node) -> str:
    """A loader adds a volume before it gives it voxels and instances, which are then news too."""
    return str((node.GetImageData() is not None, bool(instance_uids(node))))
