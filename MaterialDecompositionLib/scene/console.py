"""The console's calls on ROIs. Each returns when it is done."""

from collections.abc import Mapping, Sequence

from ..referral.reading import PhaseReading
from .carrying import Carrying, carried_segmentation
from .outlines import Outlines
from .referring import reading_maker
from .result import Result
from .rois import rois_in
from .statistics import Measured, Measurer, roi_named, table_node
from .steps import finish
from .volumes import Node, remove


def measure(
    result: Result,
    segmentation: Node,
    reference: str | None,
    maps: Sequence[str] = (),
    parameters: Mapping[str, float] | None = None,
) -> list[Measured]:
    """Each segment. `reference` is the ID or the name of one."""
    result.phase.require_own_patient(segmentation)
    rois = rois_in(segmentation)
    return finish(Measurer().measuring(result, rois, roi_named(rois, reference), maps, parameters))


def statistics(
    result: Result, segmentation: Node, reference: str | None, maps: Sequence[str], parameters: Mapping[str, float]
) -> Node:
    """A new table node with a row for each segment."""
    rows = [one.row() for one in measure(result, segmentation, reference, maps, parameters)]
    return table_node(rows, f"{result.record.GetName()} statistics")


def carry(segmentation: Node, source: Result, target: Result) -> Node:
    """A new segmentation of the target."""
    source.phase.require_own_patient(segmentation)
    rois, outlines, carried = rois_in(segmentation), Outlines(), carried_segmentation(target.phase)
    try:
        found = finish(outlines.finding(rois, source.iodine))
        finish(Carrying(outlines).copying(list(zip(rois, found, strict=True)), source.phase, target.phase, carried))
    except BaseException:
        remove(carried)
        raise
    return carried


def reading(
    result: Result,
    segmentation: Node | None,
    reference: str | None,
    maps: Sequence[str],
    parameters: Mapping[str, float],
) -> PhaseReading:
    """What the library's key images, report and export are made from."""
    measured = measure(result, segmentation, reference, maps, parameters) if segmentation else []
    return reading_maker(result, result.phase.label, measured)()[0]
