"""A result's bone mask as a segmentation. Whatever changes it is interpreted again at once, with no network run."""

from collections.abc import Hashable

import numpy as np
import slicer

from ..core.arrays import Array
from ..core.errors import DecompositionError
from ..core.quantities import BONE
from ..decomposition.measurement import stored_by
from ..maps.table import requests
from .measurements import measurement_of
from .result import BONE_ATTRIBUTE, BONE_SEGMENTATION, Result
from .round_rois import new_segmentation
from .segments import LABELMAP, edit_events, labelmap_from, segment_ids, segment_region
from .volumes import Node, ijk_to_ras, placement, put_beside

_COLOUR = (0.95, 0.92, 0.75)
_followers: dict[Node, "_Follower"] = {}


def add_segmentation(result: Result) -> None:
    """Make the mask that was found a segmentation of its own, shown as an outline."""
    volume = result.stored[BONE]
    segmentation = new_segmentation(volume, f"Bone mask {result.method.label}")
    segmentation.SetAttribute(BONE_ATTRIBUTE, "1")
    segmentation.GetDisplayNode().SetSliceIntersectionThickness(1)
    segment_id = segmentation.GetSegmentation().AddEmptySegment("", "Skeleton", _COLOUR)
    labelmap = labelmap_from(slicer.util.arrayFromVolume(volume), np.zeros(3, int), ijk_to_ras(volume))
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(labelmap, segmentation, segment_id)
    put_beside(segmentation, volume)
    result.record.SetNodeReferenceID(BONE_SEGMENTATION, segmentation.GetID())
    follow(result, is_current=True)


def use_segmentation(result: Result, segmentation: Node) -> None:
    """Take all of a segmentation's segments together as the result's bone mask, from now on."""
    if BONE not in result.stored:
        raise DecompositionError("This result was made without a bone mask; decompose it with context-net.")
    if result.bone and result.bone.GetAttribute(BONE_ATTRIBUTE):
        result.bone.SetDisplayVisibility(False)
    result.record.SetNodeReferenceID(BONE_SEGMENTATION, segmentation.GetID())
    segmentation.SetDisplayVisibility(True)
    follow(result)


def mask_of(segmentation: Node, volume: Node) -> Array:
    """uint8 on the volume's grid: 1 in any segment."""
    mask = np.zeros(volume.GetImageData().GetDimensions()[::-1], np.uint8)
    for segment_id in segment_ids(segmentation):
        region = segment_region(segmentation, segment_id, volume)
        mask[region.box] |= region.mask
    return mask


def follow(result: Result, *, is_current: bool = False) -> None:
    """Keep the result in step with its segmentation. Asking for that again does no harm."""
    for record, follower in list(_followers.items()):
        if not slicer.mrmlScene.IsNodePresent(record) or Result(record).bone is not follower.segmentation:
            _followers.pop(record).release()
    if result.bone and result.record not in _followers:
        _followers[result.record] = _Follower(result, is_current=is_current)
    if result.record in _followers:
        _followers[result.record].update()


class _Follower:
    def __init__(self, result: Result, *, is_current: bool) -> None:
        self._result, self.segmentation = result, result.bone
        self._applied = self._state() if is_current else None
        self._tags = [self.segmentation.AddObserver(event, self._on_edit) for event in edit_events()]

    def release(self) -> None:
        for tag in self._tags:
            self.segmentation.RemoveObserver(tag)

    def update(self) -> None:
        if self._state() != self._applied:
            _interpret_again(self._result, mask_of(self.segmentation, self._result.iodine))
            self._applied = self._state()

    def _on_edit(self, *_: object) -> None:
        scene, result = slicer.mrmlScene, self._result
        is_whole = (
            scene.IsNodePresent(result.record)
            and result.iodine
            and result.stored.keys() >= set(stored_by(result.method))
        )
        if is_whole and result.bone is self.segmentation and not scene.IsBatchProcessing():
            self.update()

    def _state(self) -> Hashable:
        segments = [self.segmentation.GetSegmentation().GetSegment(one) for one in segment_ids(self.segmentation)]
        layers = [segment.GetRepresentation(LABELMAP) for segment in segments]
        return tuple((layer, layer and layer.GetMTime()) for layer in layers), placement(
            self.segmentation, self._result.iodine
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
    for node in (result.stored[BONE], *(node for _, node in (*standard, *result.derived))):
        slicer.util.arrayFromVolumeModified(node)
