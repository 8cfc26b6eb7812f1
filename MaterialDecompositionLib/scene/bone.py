"""A result's bone mask as a segmentation. Whatever changes it is interpreted again at once, with no network run."""

from collections.abc import Hashable

import numpy as np
import slicer
from slicer.i18n import tr as _

from ..core.arrays import Array
from ..core.errors import DecompositionError
from ..core.quantities import BONE
from ..decomposition.measurement import stored_by
from ..maps.table import requests
from .measurements import measurement_of, require_present
from .observers import Observers
from .result import BONE_ATTRIBUTE, BONE_SEGMENTATION, Result, set_saved
from .segmentations import filling_segment, new_segmentation
from .segments import edit_events, segment_ids, segment_regions, segment_state
from .steps import Steps
from .volumes import Node, put_beside, remove

_COLOUR = (0.95, 0.92, 0.75)
_followers: dict[Node, "_Follower"] = {}


def adding_segmentation(result: Result) -> Steps[None]:
    """Make the mask that was found a segmentation of its own, shown as an outline."""
    volume = result.stored[BONE]
    segmentation = new_segmentation(
        volume, _("{phase}: skeleton {method}").format(phase=result.phase.label, method=result.method.label)
    )
    segmentation.SetAttribute(BONE_ATTRIBUTE, "1")
    segmentation.GetDisplayNode().SetSliceIntersectionThickness(1)
    segment_id = segmentation.GetSegmentation().AddEmptySegment("", _("Skeleton"), _COLOUR)
    put_beside(segmentation, volume)
    set_saved(segmentation, False)
    try:
        yield from filling_segment(segmentation, segment_id, slicer.util.arrayFromVolume(volume), volume)
        require_present([volume, segmentation])
    except BaseException:
        remove(segmentation)
        raise
    set_saved(segmentation, True)
    result.record.SetNodeReferenceID(BONE_SEGMENTATION, segmentation.GetID())
    follow(result, is_current=True)


def use_segmentation(result: Result, segmentation: Node) -> None:
    """Take all of a segmentation's segments together as the result's bone mask, from now on."""
    if BONE not in result.stored:
        raise DecompositionError(_("This result was made without a bone mask; decompose it with context-net."))
    result.phase.require_own_patient(segmentation)
    if result.bone and result.bone.GetAttribute(BONE_ATTRIBUTE):
        result.bone.SetDisplayVisibility(False)
    result.record.SetNodeReferenceID(BONE_SEGMENTATION, segmentation.GetID())
    segmentation.SetDisplayVisibility(True)
    follow(result)


def mask_of(segmentation: Node, volume: Node) -> Array:
    """uint8 on the volume's grid: 1 in any segment."""
    mask = np.zeros(volume.GetImageData().GetDimensions()[::-1], np.uint8)
    for region in segment_regions(segmentation, segment_ids(segmentation), volume):
        mask[region.box] |= region.mask
    return mask


def follow(result: Result, *, is_current: bool = False) -> None:
    """Keep the result in step with its segmentation. Asking for that again does no harm."""
    for record, follower in list(_followers.items()):
        if not slicer.mrmlScene.IsNodePresent(record) or Result(record).bone is not follower.segmentation:
            _followers.pop(record).observers.clear()
    if result.bone and result.record not in _followers:
        _followers[result.record] = _Follower(result, is_current=is_current)
    if result.record in _followers:
        _followers[result.record].update()


def stop_following() -> None:
    """Until `follow` is asked again."""
    while _followers:
        _followers.popitem()[1].observers.clear()


class _Follower:
    def __init__(self, result: Result, *, is_current: bool) -> None:
        self._result, self.segmentation = result, result.bone
        self._applied = self._state() if is_current else None
        self.observers = Observers()
        self.observers.add(((self.segmentation, event) for event in edit_events()), self._on_edit)
        self.observers.add([(slicer.mrmlScene, slicer.mrmlScene.EndCloseEvent)], lambda *_event: stop_following())

    def update(self) -> None:
        if self._state() != self._applied:
            _interpret_again(self._result, mask_of(self.segmentation, self._result.iodine))
            self._applied = self._state()

    def _on_edit(self, *_event: object) -> None:
        scene, result = slicer.mrmlScene, self._result
        is_whole = (
            scene.IsNodePresent(result.record)
            and result.iodine
            and result.stored.keys() >= set(stored_by(result.method))
        )
        if is_whole and result.bone is self.segmentation and not scene.IsBatchProcessing():
            self.update()

    def _state(self) -> Hashable:
        return tuple(
            segment_state(self.segmentation, one, self._result.iodine) for one in segment_ids(self.segmentation)
        )


def _interpret_again(result: Result, mask: Array) -> None:
    """Only the slices whose mask has changed."""
    measurement = measurement_of(result)
    applied, slices = measurement.volumes[BONE], measurement.layout.slices
    changed = [
        index
        for index, (old, new) in enumerate(zip(slices(applied), slices(mask), strict=True))
        if not np.array_equal(old, new)
    ]
    if not changed:
        return
    applied[:] = mask
    measured, volumes = stored_by(result.method), result.volumes
    standard = [
        (one, volumes[one.quantity]) for one in requests(result.method) if one.quantity in volumes.keys() - measured
    ]
    outputs = [(one, slicer.util.arrayFromVolume(node)) for one, node in (*standard, *result.derived)]
    list(measurement.fill(outputs, changed))
    result.note_given_bone()
    for node in (result.stored[BONE], *(node for _asked, node in (*standard, *result.derived))):
        slicer.util.arrayFromVolumeModified(node)
