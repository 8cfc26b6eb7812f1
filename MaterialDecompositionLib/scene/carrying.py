"""Keeps a copy of each ROI in the phase that it is compared with, where registration places it."""

from collections.abc import Hashable, Sequence
from contextlib import suppress

import numpy as np
import slicer
from slicer.i18n import tr as _

from ..core.arrays import Floats
from ..core.errors import DecompositionError
from ..core.quantities import MIXED
from ..motion.carrying import Carrier, NotPlacedError
from ..reading.regions import Region
from .measurements import require_present
from .outlines import Outline, Outlines
from .phase import Phase
from .result import results_of, volume_of
from .rois import NOT_PLACED_TAG, Roi, prefix_of, rois_in, rois_of, segmentations_once_used
from .round_rois import copy_handles
from .segmentations import new_segmentation, set_region
from .steps import Steps, Work, in_background
from .volumes import Node, grid_of, image_from, put_beside, world_point

_ORIGINAL_TAG = "MaterialDecomposition.Original"
"""The fingerprint that a copy's original had when it was carried."""


class Carrying:
    """Remembers its registrations, which go on even if the steps that wait for them are closed."""

    def __init__(self, outlines: Outlines) -> None:
        self._outlines = outlines
        self._carriers: dict[Hashable, Work[Carrier]] = {}

    def forget(self) -> None:
        """Stop and drop every registration."""
        while self._carriers:
            self._carriers.popitem()[1].cancel()

    def updating(self, phase: Phase, compared: Phase | None = None) -> Steps[None]:
        """Bring the phase's copies up to date with their originals, and give it those of the compared phase's ROIs.

        A copy that the user has corrected stays until its original changes.
        """
        _drop_orphans(phase)
        copies = {roi.key: roi for roi in rois_in(phase.carried)}
        wanted = {roi.key for one in (phase, compared) for roi in rois_of(one)}
        for home in [one for one in Phase.all() if one != phase and one.rois and volume_of(one)]:
            originals = [roi for roi in rois_of(home) if roi.segmentation is home.rois and roi.key in wanted]
            due = []
            for roi, outline in zip(
                originals, (yield from self._outlines.finding(originals, volume_of(home))), strict=True
            ):
                if copy := copies.get(roi.key):
                    _match_look(copy, roi)
                if copy is None or copy.tag(_ORIGINAL_TAG) != outline.fingerprint:
                    due.append((roi, outline))
            if due:
                phase.carried = phase.carried or carried_segmentation(phase)
                yield from self.copying(due, home, phase, phase.carried)
        _hide_resting(phase)

    def copying(self, rois: Sequence[tuple[Roi, Outline]], source: Phase, target: Phase, into: Node) -> Steps[None]:
        """Write each ROI into a segmentation of the target. One that cannot be placed is empty, and says why."""
        carrier = yield from self._registering(source, target)
        placed = yield from in_background(lambda: [_carried(carrier, outline.region) for _roi, outline in rois])
        own, other = volume_of(source), volume_of(target)
        for (roi, outline), (region, reason) in zip(rois, placed, strict=True):
            copy = Roi(into, roi.key, roi.key)
            if copy.segment is None:
                into.GetSegmentation().AddEmptySegment(roi.key, roi.name, roi.segment.GetColor())
            set_region(into, roi.key, region, other)
            copy.segment.SetTag(_ORIGINAL_TAG, outline.fingerprint)
            copy.segment.SetTag(NOT_PLACED_TAG, reason)
            copy_handles(roi, copy, shift_between(outline, own, Outline(region), other))

    def shifting(self, source: Phase, target: Phase) -> Steps[Floats]:
        """From the middle of the source to that place in the target, in world millimetres. Zero if it is not found."""
        carrier = yield from self._registering(source, target)
        own, other = volume_of(source), volume_of(target)
        middle = (np.array(grid_of(own).size) - 1) / 2
        with suppress(NotPlacedError):
            there = grid_of(other).indices(np.array(carrier.carry_point(grid_of(own).points(middle).tolist())))
            return world_point(other, there.tolist()) - world_point(own, middle.tolist())
        return np.zeros(3)

    def _registering(self, source: Phase, target: Phase) -> Steps[Carrier]:
        if not source.identity.may_be(target.identity):
            raise DecompositionError(_("ROIs are not carried from one patient to another."))
        key = source.node.GetID(), target.node.GetID()
        if key not in self._carriers:
            first, second = ((slicer.util.arrayFromVolume(node), grid_of(node)) for node in map(_ct, (source, target)))
            self._carriers[key] = Work(lambda report: Carrier(image_from(*first), image_from(*second), progress=report))
        return (yield from self._carriers[key].steps())


def carried_segmentation(target: Phase) -> Node:
    """A new one, for ROIs that come from other phases."""
    segmentation = new_segmentation(volume_of(target), _("{phase}: carried ROIs").format(phase=target.label))
    put_beside(segmentation, volume_of(target))
    return segmentation


def shift_between(outline: Outline, volume: Node, other_outline: Outline, other_volume: Node) -> Floats | None:
    """From one outline's centre to the other's, in world millimetres. None if either is empty."""
    if not (outline.centre_and_top and other_outline.centre_and_top):
        return None
    here = world_point(volume, outline.centre_and_top[0].tolist())
    return world_point(other_volume, other_outline.centre_and_top[0].tolist()) - here


def _ct(phase: Phase) -> Node:
    """A CT image on the phase's grid."""
    nodes = (phase.low, *(result.record.GetNodeReference(MIXED.key) for result in results_of(phase)))
    found = next((node for node in nodes if node and grid_of(node).matches(grid_of(volume_of(phase)))), None)
    require_present([found])
    return found


def _carried(carrier: Carrier, region: Region) -> tuple[Region, str]:
    try:
        return carrier.carry(region), ""
    except NotPlacedError as error:
        return Region.empty(region.name), _("not placed: {reason}").format(reason=error)


def _match_look(copy: Roi, original: Roi) -> None:
    if (copy.name, copy.segment.GetColor()) != (original.name, original.segment.GetColor()):
        copy.segment.SetName(original.name)
        copy.segment.SetColor(*original.segment.GetColor())


def _drop_orphans(phase: Phase) -> None:
    """Copies whose original has been deleted."""
    originals = {roi.key for node in segmentations_once_used() for roi in rois_in(node, prefix_of(node))}
    for roi in rois_in(phase.carried):
        if roi.key not in originals:
            roi.segmentation.GetSegmentation().RemoveSegment(roi.segment_id)


def _hide_resting(phase: Phase) -> None:
    in_use = rois_of(phase)
    for roi in rois_in(phase.carried):
        roi.segmentation.GetDisplayNode().SetSegmentVisibility(roi.segment_id, roi in in_use)
