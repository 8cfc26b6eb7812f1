"""A phase's ROIs: the segments that were drawn on it, and those that were carried to it."""

import colorsys
import itertools
import math
import uuid
from dataclasses import dataclass
from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..reading.dicom.acquisition import Comparison
from .inputs import LoadedVolume
from .phase import DRAWN_ON, Phase
from .result import Result, volume_of
from .segmentations import new_segmentation
from .segments import segment_ids
from .volumes import Node, put_beside

Colour = tuple[float, float, float]

NOT_PLACED_TAG = "MaterialDecomposition.NotPlaced"
_PREFIX = "MaterialDecomposition.RoiKeys"

_HUES = (0.2, 0.62)
"""From yellow-green to blue. The others are the overlay's."""
_GOLDEN_STEP = (math.sqrt(5) - 1) / 2
_SATURATIONS = (0.9, 0.55, 0.3)
_HUES_PER_SATURATION = 4
_SAME_COLOUR = 0.02


@dataclass(frozen=True)
class Roi:
    """A segment. Its `key` is the same in every phase that it has been carried to."""

    segmentation: Node
    segment_id: str
    key: str

    @property
    def segment(self) -> Any:
        """Slicer's own object, or None once it is deleted."""
        return self.segmentation.GetSegmentation().GetSegment(self.segment_id)

    @property
    def name(self) -> str:
        """As the user sees it."""
        return self.segment.GetName()

    def tag(self, name: str) -> str:
        """Empty if the segment has no such tag."""
        value = vtk.reference("")
        return str(value) if self.segment.GetTag(name, value) else ""


def rois_in(segmentation: Node | None, prefix: str = "") -> list[Roi]:
    """Each of its segments."""
    return [Roi(segmentation, one, prefix + one) for one in segment_ids(segmentation)]


def rois_of(phase: Phase | None) -> list[Roi]:
    """Its own, and then the carried ones, whose IDs are their keys. A copy rests while its original is not in use."""
    if phase is None:
        return []
    resting = tuple(prefix_of(node) for node in segmentations_once_used() if Phase.owning(node) is None)
    copies = [roi for roi in rois_in(phase.carried) if not roi.key.startswith(resting)]
    return [*rois_in(phase.rois, prefix_of(phase.rois) if phase.rois else ""), *copies]


def reference_among(rois: list[Roi], phase: Phase | None) -> Roi | None:
    """The one of a phase's ROIs that is its reference, if it has one."""
    return next((roi for roi in rois if phase and roi.key == phase.reference), None)


def prefix_of(segmentation: Node) -> str:
    """What the keys of its segments begin with. Unlike the node's ID, it stays when a scene is added to another."""
    prefix = segmentation.GetAttribute(_PREFIX)
    first = next((node for node in segmentations_once_used() if node.GetAttribute(_PREFIX) == prefix), segmentation)
    if not prefix or first is not segmentation:
        segmentation.SetAttribute(_PREFIX, f"{uuid.uuid4().hex}_")
    return segmentation.GetAttribute(_PREFIX)


def segmentations_once_used() -> list[Node]:
    """Those that hold, or have held, a phase's own ROIs."""
    return [node for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if node.GetAttribute(_PREFIX)]


def copies_of(key: str) -> list[Roi]:
    """The ROI with this key, in each phase that has it."""
    return [roi for phase in Phase.all() for roi in rois_of(phase) if roi.key == key]


def own_segmentation(phase: Phase) -> Node:
    """The one that new ROIs of this phase go into, made if there is none."""
    if phase.rois is None:
        volume = volume_of(phase)
        phase.rois = new_segmentation(volume, _("{phase}: ROIs").format(phase=phase.label))
        put_beside(phase.rois, volume)
    return phase.rois


def is_drawn_elsewhere(phase: Phase, segmentation: Node) -> bool:
    """Whether the segmentation is known to have been made on a volume of another scan."""
    volume = segmentation.GetNodeReference(DRAWN_ON)
    if volume is None or volume in (phase.low, phase.high) or Phase.owning(segmentation):
        return False
    of_maps = [
        one.phase for one in Result.all() if volume in (*one.stored.values(), *(node for _asked, node in one.derived))
    ]
    if owners := of_maps or [one for one in Phase.all() if volume in (one.low, one.high)]:
        return phase not in owners
    comparison = Comparison(LoadedVolume.of(phase.low or volume), LoadedVolume.of(volume))
    return bool(comparison.other_occasion or comparison.other_phase)


def use_as_rois(phase: Phase, segmentation: Node | None) -> None:
    """Measure this segmentation's segments on the phase, unless it belongs to another."""
    if segmentation and segmentation is not phase.rois:
        phase.require_own_patient(segmentation)
        if any(segmentation is one.bone for one in Result.all()):
            raise DecompositionError(
                _("{name} is a bone mask, which a new ROI would become part of.").format(name=segmentation.GetName())
            )
        if owner := Phase.owning(segmentation):
            raise DecompositionError(
                _("{name} holds ROIs of {phase}, where the patient lay differently; choose it under Compare.").format(
                    name=segmentation.GetName(), phase=owner.label
                )
            )
        segmentation.SetDisplayVisibility(True)
    if phase.rois and phase.rois is not segmentation:
        phase.rois.SetDisplayVisibility(False)
    phase.rois = segmentation


def add_roi(phase: Phase, kind: str, *, is_numbered: bool = True) -> Roi:
    """An empty one, whose name and colour no other ROI of this patient has. `kind` begins its name."""
    patients = [roi.segment for one in Phase.all() if one.identity.may_be(phase.identity) for roi in rois_of(one)]
    taken = {segment.GetName() for segment in patients} if is_numbered else {roi.name for roi in rois_of(phase)}
    names = (kind if number == 1 and not is_numbered else f"{kind} {number}" for number in itertools.count(1))
    colours = map(_colour, itertools.count())
    segment_id = (
        own_segmentation(phase)
        .GetSegmentation()
        .AddEmptySegment(
            f"Roi_{uuid.uuid4().hex}",
            next(name for name in names if name not in taken),
            next(one for one in colours if all(math.dist(one, other.GetColor()) > _SAME_COLOUR for other in patients)),
        )
    )
    return next(roi for roi in rois_of(phase) if roi.segment_id == segment_id)


def rename(key: str, name: str) -> None:
    """In every phase."""
    for roi in copies_of(key):
        roi.segment.SetName(name)


def delete(key: str) -> None:
    """From every phase."""
    for roi in copies_of(key):
        roi.segmentation.GetSegmentation().RemoveSegment(roi.segment_id)


def _colour(number: int) -> Colour:
    hue = _HUES[0] + (_HUES[1] - _HUES[0]) * ((0.72 + number * _GOLDEN_STEP) % 1)
    round_number, place = divmod(number // _HUES_PER_SATURATION, len(_SATURATIONS))
    return colorsys.hsv_to_rgb(hue, _SATURATIONS[place], 1 - 0.5 * (round_number * _GOLDEN_STEP % 1))
