"""What lies over the maps: the outlines of the ROIs and of the bone mask, the labels and the handles."""

from collections.abc import Hashable

import numpy as np

from ..core.arrays import Floats
from ..maps.table import MAPS
from ..scene.carrying import shift_between
from ..scene.phase import Phase
from ..scene.result import Result
from ..scene.roi_labels import remove_labels, show_labels
from ..scene.rois import rois_of
from ..scene.round_rois import show_handles
from ..scene.statistics import Measured
from ..scene.styling import is_overlay
from ..scene.view_nodes import slice_node
from ..scene.volumes import Node
from .section import Section


class OutlineSection(Section):
    """Each phase's are shown in its own views alone, and those of other phases and patients nowhere."""

    def connect(self) -> None:
        self._outlined: Hashable = None
        self._labelled: Hashable = None

    def refresh(self) -> None:
        settings, screen = self.settings, self.context.screen
        results = [] if self.context.growing else settings.shown_results
        phases = [result.phase for result in results] or list(filter(None, [settings.phase]))
        views = [screen.view_ids(row) for row in range(len(phases))]
        shown = {node: ids for phase, ids in zip(phases, views, strict=True) for node in (phase.rois, phase.carried)}
        if not settings.hides_bone:
            shown |= {result.bone: ids for result, ids in zip(results, views, strict=False)}
        self._show_outlines({node: ids for node, ids in shown.items() if node})
        rois = [(roi, ids) for phase, ids in zip(phases, views, strict=True) for roi in rois_of(phase)]
        show_handles([(roi, ids) for roi, ids in rois if roi.key == settings.selected_roi])
        measured = [self.context.measuring.current(result) for result in results]
        self._show_labels(measured, [self._views_with_labels(row) for row in range(len(measured))])
        screen.linking.shift_second_row(self._shift(*measured) if len(measured) == 2 else np.zeros(3))

    def leave(self) -> None:
        remove_labels()
        compared = self.settings.compared
        if compared:
            hidden = (compared.rois, compared.carried, *(one.bone for one in self.settings.shown_results[1:]))
            for node in filter(None, hidden):
                node.SetDisplayVisibility(False)
        for node in _all_segmentations():
            node.GetDisplayNode().RemoveAllViewNodeIDs()
        show_handles([(roi, []) for roi in rois_of(self.settings.phase) if roi.key == self.settings.selected_roi])
        self.release()

    def release(self) -> None:
        self._outlined = self._labelled = None

    def _show_outlines(self, shown: dict[Node, list[str]]) -> None:
        """Only when that changes, so that the user can hide one elsewhere in Slicer."""
        segmentations = _all_segmentations()
        state = tuple((node.GetID(), tuple(shown[node]) if node in shown else None) for node in segmentations)
        if state != self._outlined:
            self._outlined = state
            for node in segmentations:
                node.GetDisplayNode().SetViewNodeIDs(shown.get(node, []))
                node.SetDisplayVisibility(node in shown)

    def _show_labels(self, measured: list[list[Measured]], views: list[list[str]]) -> None:
        state = (self.settings.selected_roi, str(views), *map(tuple, measured))
        if state != self._labelled:
            self._labelled = state
            for row in range(2):
                is_shown = row < len(measured)
                show_labels(
                    row, measured[row] if is_shown else [], self.settings.selected_roi, views[row] if is_shown else []
                )

    def _views_with_labels(self, row: int) -> list[str]:
        """Those that show iodine, or else the first. The others keep their anatomy uncovered."""
        places = [
            place for place, name in enumerate(self.settings.maps) if name in MAPS and is_overlay(MAPS[name].quantity)
        ]
        return [
            slice_node(names[place]).GetID()
            for names in self.context.screen.names[row : row + 1]
            for place in places or [0]
        ]

    def _shift(self, own: list[Measured], compared: list[Measured]) -> Floats:
        """That of the selected ROI, so that both rows show it; otherwise that of the scan's middle."""
        both = [one for one in (*own, *compared) if one.roi.key == self.settings.selected_roi]
        shift = (
            shift_between(both[0].outline, both[0].result.iodine, both[1].outline, both[1].result.iodine)
            if len(both) == 2
            else None
        )
        return self.context.measuring.shift_mm if shift is None else shift


def _all_segmentations() -> list[Node]:
    nodes = [
        *(node for phase in Phase.all() for node in (phase.rois, phase.carried)),
        *(one.bone for one in Result.all()),
    ]
    return [node for node in nodes if node and node.GetDisplayNode()]
