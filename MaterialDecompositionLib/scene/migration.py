"""Brings a scene from before version 3 up to date. Such a scene has no phases, and one list of ROIs for everything."""

import slicer

from ..maps.table import MAPS
from .arrivals import overlook
from .inputs import input_volumes
from .phase import Phase
from .result import BONE_ATTRIBUTE, Result
from .rois import prefix_of
from .round_rois import all_handles, follow_segmentation
from .segmentations import make_paintable
from .settings import Settings

_PRESET = "materials"
"""Its views are those that every earlier scene had."""
_DEFAULT_KEV = 70


def migrate(settings: Settings) -> None:
    """Do nothing to a scene that is up to date."""
    is_old = not settings.has_phases and (settings.low or settings.result)
    settings.has_phases = True
    if not is_old:
        return
    node, results = settings.node, Result.all()
    old = {name: node.GetAttribute(name) or "" for name in ("fourth_view", "table_map", "reference_segment", "compare")}
    shown = next((one for one in results if one.record is settings.result), results[-1] if results else None)
    if shown and settings.low is not shown.low:
        settings.choose_volumes(shown.low, shown.high)
    phase = shown.phase if shown else Phase.of(settings.low, settings.high)
    settings.phase_node, settings.all_methods = phase.node, bool(old["compare"])

    phase.rois = node.GetNodeReference("segmentation")
    phase.reference = (
        prefix_of(phase.rois) + old["reference_segment"] if phase.rois and old["reference_segment"] else ""
    )
    if phase.rois and (volume := shown.iodine if shown else phase.low):
        make_paintable(phase.rois, volume)
    for result in results:
        if result.bone and result.bone.GetAttribute(BONE_ATTRIBUTE):
            make_paintable(result.bone, result.iodine)
    for handles in all_handles():
        follow_segmentation(handles)

    # What was loaded after the old scene comes after its nodes, and is news.
    nodes = list(slicer.mrmlScene.GetNodes())
    last = max(nodes.index(one) for one in (settings.low, settings.high, *(result.record for result in results)) if one)
    overlook(*(volume for volume in input_volumes() if nodes.index(volume) <= last))

    settings.kev = int(node.GetAttribute("kev") or _DEFAULT_KEV)
    settings.preset_name = _PRESET
    fourth, tabled = (old[name].replace("_", "-") for name in ("fourth_view", "table_map"))
    settings.own_maps = (*settings.maps[:3], fourth) if fourth else None
    settings.own_columns = (*settings.columns, tabled) if tabled in MAPS.keys() - settings.columns else None
    for name in (*old, "chosen_by_hand"):
        node.RemoveAttribute(name)
    node.SetNodeReferenceID("segmentation", None)
