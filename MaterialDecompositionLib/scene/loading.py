"""Makes plain volumes, which cannot change under a result, of what is not loaded as such.

That is a series in the DICOM database, an energy that Slicer has interleaved with another, or a frame of a volume
sequence or of a MultiVolume.
"""

from dataclasses import dataclass

from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..core.grid import Grid, voxels
from ..reading.dicom.pairing import find_pairs
from ..reading.dicom.series import Series, find_series
from ..reading.dicom.stack import layout
from ..reading.scan import read_scan
from .inputs import (
    ENERGY_ATTRIBUTE,
    INSTANCES_ATTRIBUTE,
    LoadedVolume,
    browser_of,
    files_of,
    input_volumes,
    instance_uids,
    is_multivolume,
    sequence_of,
)
from .steps import Steps, in_background
from .volumes import Node, add_volume, array_of, grid_of, put_beside


@dataclass(frozen=True)
class Frame:
    """One image of a sequence or of a MultiVolume."""

    holder: Node
    index: int

    def copied(self) -> Node:
        """As a volume of its own."""
        if sequence := sequence_of(self.holder):
            return _copy(sequence.GetNthDataNode(self.index), self.index, self.holder)
        return _copy(self.holder, self.index, self.holder)


Member = LoadedVolume | Series | Frame
"""One image of a pair, wherever it is now."""


def frames_of(node: Node) -> list[Frame]:
    """Empty for an ordinary volume."""
    if sequence := sequence_of(node):
        return [Frame(node, index) for index in range(sequence.GetNumberOfDataNodes())]
    count = node.GetImageData().GetNumberOfScalarComponents() if is_multivolume(node) else 0
    return [Frame(node, index) for index in range(count)]


def uids_within(node: Node) -> list[str]:
    """The DICOM instances of all its frames."""
    sequence = sequence_of(node)
    frames = map(sequence.GetNthDataNode, range(sequence.GetNumberOfDataNodes())) if sequence else [node]
    return [uid for frame in frames for uid in instance_uids(frame)]


def uids_of(series: Series) -> list[str]:
    """Each of its instances once."""
    return list(dict.fromkeys(header.text("SOPInstanceUID") for header in series.headers))


def loaded_as(series: Series, volumes: list[LoadedVolume]) -> LoadedVolume | None:
    """The one of these volumes that holds the series."""
    uids = set(uids_of(series))
    alike = (one for one in volumes if one.classification == series.classification)
    return next((one for one in alike if not uids.isdisjoint(instance_uids(one.node))), None)


def settled(node: Node | None) -> Node | None:
    """The node itself or, if it shows a sequence, a copy of the frame that it shows now."""
    browser = node and browser_of(node)
    return _copy(node, browser.GetSelectedItemNumber(), node) if browser else node


def loading(low: Member, high: Member, beside: Node | None) -> Steps[tuple[Node, Node]]:
    """The two as volumes. New ones go into the study of the node `beside`."""
    volumes = [LoadedVolume.of(node) for node in input_volumes()]
    members = [(loaded_as(one, volumes) or one) if isinstance(one, Series) else one for one in (low, high)]
    unread = [one for one in members if isinstance(one, Series)]
    read = iter((yield from in_background(lambda: [read_scan(series).image for series in unread])))
    nodes = []
    for member in members:
        if isinstance(member, Series):
            image = next(read)
            nodes.append(add_volume(_name(member), voxels(image, writable=True), Grid.of(image)))
            _note_source(nodes[-1], member, beside)
        else:
            nodes.append(member.node if isinstance(member, LoadedVolume) else member.copied())
    return nodes[0], nodes[1]


def separating(low: Node, high: Node | None) -> Steps[tuple[Node, Node]]:
    """Two volumes that cannot change: the two that are given, or the pair within `low` if that holds several."""
    if low is None or high not in (None, low) or not LoadedVolume.of(low).holds_several:
        return settled(low), settled(high)
    if files := files_of(uids_within(low)):
        pairs = yield from in_background(lambda: find_pairs(find_series(files)))
        if len(pairs) > 1:
            raise DecompositionError(_("The volume holds several phases; choose one under Scan in the panel."))
        if pairs:
            return (yield from loading(*pairs[0], low))
    if len(frames := frames_of(low)) != 2:
        raise DecompositionError(_("The volume holds several images, but its headers do not state two energies."))
    return (yield from loading(frames[0], frames[1], low))


def _name(series: Series) -> str:
    number, energy = series.header.text("SeriesNumber"), str(series.classification.energy)
    name = series.name if energy.lower() in series.name.lower().replace(" ", "") else f"{series.name} {energy}"
    return f"{number}: {name}" if number else name


def _note_source(node: Node, series: Series, beside: Node | None) -> None:
    in_order = Series(tuple(layout(series)[0]), series.classification)
    node.SetAttribute(INSTANCES_ATTRIBUTE, " ".join(uids_of(in_order)))
    node.SetAttribute(ENERGY_ATTRIBUTE, str(series.classification.energy))
    if beside:
        put_beside(node, beside)


def _copy(source: Node, index: int, holder: Node) -> Node:
    """`source` is this frame of the holder, or the MultiVolume itself."""
    has_all = is_multivolume(source)
    array = array_of(source.GetImageData())[..., index if has_all else 0]
    node = add_volume(f"{(sequence_of(holder) or holder).GetName()} [{index}]", array.copy(), grid_of(source))
    if not has_all:
        node.SetAttribute(INSTANCES_ATTRIBUTE, source.GetAttribute(INSTANCES_ATTRIBUTE))
    node.SetAndObserveTransformNodeID(holder.GetTransformNodeID())
    put_beside(node, holder)
    return node
