"""A phantom in the scene: its segments as inserts."""

from collections.abc import Sequence
from dataclasses import replace

import vtk

from ..core.errors import DecompositionError
from ..phantom.calibrate import PhantomScan
from ..phantom.inserts import Content, content_of
from .inputs import pair_reader
from .loading import separating
from .segments import segment_ids, segment_regions
from .steps import Steps, in_background
from .volumes import Node

_TAG = "MaterialDecomposition.Content"
_NO_INSERT = "none"


def content(segmentation: Node, segment_id: str) -> Content | None:
    """What the user has said that the segment holds, or else what its name says."""
    segment, tagged = segmentation.GetSegmentation().GetSegment(segment_id), vtk.reference("")
    if segment.GetTag(_TAG, tagged):
        material, _, amount = str(tagged).partition(" ")
        return None if material == _NO_INSERT else Content(material, float(amount))
    try:
        return content_of(segment.GetName())
    except DecompositionError:
        return None


def set_content(segmentation: Node, segment_id: str, held: Content | None) -> None:
    """Record what the segment holds, or with None that it is no insert. That outranks its name."""
    text = f"{held.material} {held.mg_ml}" if held else _NO_INSERT
    segmentation.GetSegmentation().GetSegment(segment_id).SetTag(_TAG, text)


def reading_phantom(
    low: Node, high: Node, segmentation: Node, energies: Sequence[str] | None, *, same_object: bool = False
) -> Steps[PhantomScan]:
    """The pair, with each segment that holds something as an insert."""
    low, high = yield from separating(low, high)
    read, regions = pair_reader(low, high), []
    ids = segment_ids(segmentation)
    for segment_id, region in zip(ids, segment_regions(segmentation, ids, low), strict=True):
        if held := content(segmentation, segment_id):
            regions.append(region if region.name == str(held) else replace(region, name=f"{held} ({region.name})"))
    return (yield from in_background(lambda: PhantomScan.read(*read(), regions, energies, same_object=same_object)))
