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
from ..reading.regions import NOWHERE, Region
from .measurements import require_present
from .phase import Phase
from .result import Result
from .rois import NOT_PLACED_TAG, Outline, Outlines, Roi, rois_in, rois_of
from .round_rois import copy_handles
from .segmentations import new_segmentation, set_region
from .steps import Steps, Work, in_background
from .volumes import Node, grid_of, image_from, put_beside, world_point

_SOURCE_TAG = "MaterialDecomposition.CarriedFrom"
"""The phase that a copy came from, and the fingerprint that the ROI had there."""


class Carrying:
    """Remembers its registrations, which go on even if the steps that wait for them are closed."""

    def __init__(self, outlines: Outlines) -> None:
        self._outlines = outlines
        self._carriers: dict[Hashable, Work[Carrier]] = {}

    def forget(self) -> None:
        """Stop and drop every registration."""
        while self._carriers:
            self._carriers.popitem()[1].cancel()

    def updating(self, source: Result, target: Result) -> Steps[None]:
        """Carry each ROI that the target's phase lacks, or that has changed since it was carried there.

        A copy that the user has corrected stays until its original changes.
        """
        _drop_orphans(target.phase)
        rois, copies = rois_of(source.phase), {roi.key: roi for roi in rois_of(target.phase)}
        outlines = yield from self._outlines.finding(rois, source.iodine)
        due = []
        for roi, outline in zip(rois, outlines, strict=True):
            copy, origin = copies.get(roi.key), f"{source.phase.uid} {outline.fingerprint}"
            is_from_here = copy is not None and copy.tag(_SOURCE_TAG).startswith(source.phase.uid)
            if copy and is_from_here:
                _match_look(copy, roi)
            if copy is None or (is_from_here and copy.tag(_SOURCE_TAG) != origin):
                due.append((roi, outline))
        if due:
            phase = target.phase
            phase.carried = phase.carried or carried_segmentation(target)
            yield from self.copying(due, source, target, phase.carried)
        target.phase.reference = target.phase.reference or source.phase.reference

    def copying(self, rois: Sequence[tuple[Roi, Outline]], source: Result, target: Result, into: Node) -> Steps[None]:
        """Write each ROI into a segmentation of the target. One that cannot be placed is empty, and says why."""
        carrier = yield from self._registering(source, target)
        placed = yield from in_background(lambda: [_carried(carrier, outline.region) for _roi, outline in rois])
        for (roi, outline), (region, reason) in zip(rois, placed, strict=True):
            copy = Roi(into, roi.key, roi.key)
            if copy.segment is None:
                into.GetSegmentation().AddEmptySegment(roi.key, roi.name, roi.segment.GetColor())
            set_region(into, roi.key, region, target.iodine)
            copy.segment.SetTag(_SOURCE_TAG, f"{source.phase.uid} {outline.fingerprint}")
            copy.segment.SetTag(NOT_PLACED_TAG, reason)
            copy_handles(roi, copy, shift_between(outline, source, Outline(region), target))

    def shifting(self, source: Result, target: Result) -> Steps[Floats]:
        """From the middle of the source to that place in the target, in world millimetres. Zero if it is not found."""
        carrier = yield from self._registering(source, target)
        own, other = grid_of(source.iodine), grid_of(target.iodine)
        middle = (np.array(own.size) - 1) / 2
        with suppress(NotPlacedError):
            there = other.indices(np.array(carrier.carry_point(own.points(middle).tolist())))
            return world_point(target.iodine, there.tolist()) - world_point(source.iodine, middle.tolist())
        return np.zeros(3)

    def _registering(self, source: Result, target: Result) -> Steps[Carrier]:
        if not source.phase.identity.may_be(target.phase.identity):
            raise DecompositionError(_("ROIs are not carried from one patient to another."))
        key = source.phase.uid, target.phase.uid
        if key not in self._carriers:
            first, second = ((slicer.util.arrayFromVolume(node), grid_of(node)) for node in map(_ct, (source, target)))
            self._carriers[key] = Work(lambda report: Carrier(image_from(*first), image_from(*second), progress=report))
        return (yield from self._carriers[key].steps())


def carried_segmentation(target: Result) -> Node:
    """A new one, for ROIs that come from other phases."""
    segmentation = new_segmentation(target.iodine, _("{phase}: carried ROIs").format(phase=target.phase.label))
    put_beside(segmentation, target.iodine)
    return segmentation


def shift_between(outline: Outline, result: Result, other_outline: Outline, other_result: Result) -> Floats | None:
    """From one outline's centre to the other's, in world millimetres. None if either is empty."""
    if not (outline.centre_and_top and other_outline.centre_and_top):
        return None
    here = world_point(result.iodine, outline.centre_and_top[0].tolist())
    return world_point(other_result.iodine, other_outline.centre_and_top[0].tolist()) - here


def _ct(result: Result) -> Node:
    """A CT image on the result's grid."""
    is_intact = result.low and result.low.GetImageData() and grid_of(result.low).matches(grid_of(result.iodine))
    node = result.low if is_intact else result.record.GetNodeReference(MIXED.key)
    require_present([node])
    return node


def _carried(carrier: Carrier, region: Region) -> tuple[Region, str]:
    try:
        return carrier.carry(region), ""
    except NotPlacedError as error:
        return Region(region.name, NOWHERE, np.zeros((0, 0, 0), bool)), _("not placed: {reason}").format(reason=error)


def _match_look(copy: Roi, original: Roi) -> None:
    if (copy.name, copy.segment.GetColor()) != (original.name, original.segment.GetColor()):
        copy.segment.SetName(original.name)
        copy.segment.SetColor(*original.segment.GetColor())


def _drop_orphans(phase: Phase) -> None:
    """Copies of an ROI that was deleted from a segmentation which is still there."""
    homes = [one for one in Phase.all() if one.rois]
    originals = {roi.key for home in homes for roi in rois_of(home) if roi.segmentation is home.rois}
    for roi in rois_in(phase.carried):
        if roi.key.startswith(tuple(home.uid for home in homes)) and roi.key not in originals:
            roi.segmentation.GetSegmentation().RemoveSegment(roi.segment_id)
