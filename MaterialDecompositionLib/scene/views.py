"""Arranges the slice views while the module is open, and hands them back when it is left."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import slicer
import vtk
from scipy import ndimage

from ..core.arrays import Floats
from ..core.grid import probe_indices
from .linking import Linking
from .observers import Observers
from .styling import update_scales
from .view_nodes import LAYOUTS, PLANES, VIEW_NAMES, composite_node, slice_node, viewed_voxel, voxel_in_view
from .volumes import Node, array_of, world_point

_ARRANGED = "MaterialDecomposition.Phases"
_SHOWN = "MaterialDecomposition.Shown"
"""What the module last put there. A view changes only when that does, so the user's own choices stay."""
_BODY_HU = -500
_TABLE_PX = 4
"""What is less than twice this thick is the table or a cable, and need not be in view."""
_SMALLEST_PART = 0.15
"""Of the largest part's area. An arm or the other leg has more, and a head holder less."""
_MARGIN = 1.15


@dataclass(frozen=True)
class Layers:
    """The volumes of one view."""

    background: Node | None = None
    overlay: Node | None = None


@dataclass(frozen=True)
class _AsFound:
    plane: str
    is_linked: bool
    group: int


class Screen:
    """Four views of one phase, or a row of four for each of two."""

    def __init__(self) -> None:
        self.linking = Linking()
        self._found: dict[str, _AsFound] = {}
        self._found_layout: int | None = None
        self._observers = Observers()

    @property
    def names(self) -> tuple[tuple[str, ...], ...]:
        """Each phase's views, or none if they have not been arranged."""
        return VIEW_NAMES.get(int(_layout_node().GetAttribute(_ARRANGED) or 0), ())

    @property
    def planes(self) -> tuple[str, ...]:
        """Those of the first phase's views, as they are now. An oblique view has none."""
        planes = (slice_node(name).GetOrientation() for row in self.names[:1] for name in row)
        return tuple(plane if plane in PLANES else "" for plane in planes)

    def view_ids(self, row: int) -> list[str]:
        """Those of one phase's views. Empty, which Slicer takes for all, if only one phase is shown."""
        return [slice_node(name).GetID() for name in self.names[row]] if len(self.names) > 1 else []

    def arrange(self, phases: int, planes: Sequence[str]) -> None:
        """Set the layout and the planes. The next `fill` sets every view's volumes."""
        if self._found_layout is None:
            self._found_layout = _layout_node().GetViewArrangement()
        slicer.app.layoutManager().setLayout(LAYOUTS[phases])
        _layout_node().SetAttribute(_ARRANGED, str(phases))
        self._take_over()
        for row in self.names:
            for name, plane in zip(row, planes, strict=True):
                slice_node(name).SetOrientation(plane or PLANES[0])
                composite_node(name).SetAttribute(_SHOWN, None)

    def set_plane(self, place: int, plane: str) -> None:
        """Of this view of each phase."""
        for row in self.names:
            slice_node(row[place]).SetOrientation(plane)

    def unfill(self, place: int) -> None:
        """Let the next `fill` set this view of each phase, whatever the user has put there."""
        for row in self.names:
            composite_node(row[place]).SetAttribute(_SHOWN, None)

    def find(self, ct: Node, *, is_new_patient: bool) -> None:
        """Fit the body into the views, unless the user is looking at that part of this patient already."""
        self._take_over()
        if is_new_patient or not voxel_in_view(ct) or not composite_node("Red").GetBackgroundVolumeID():
            self.linking.look_at(*_body_in(ct))

    def fill(self, rows: Sequence[Sequence[Layers]], opacity: float) -> None:
        """Give each view its volumes, if those are not the ones that it was given last."""
        self._take_over()
        for names, row in zip(self.names, rows, strict=True):
            for name, layers in zip(names, row, strict=True):
                composite = composite_node(name)
                ids = [node and node.GetID() for node in (layers.background, layers.overlay)]
                if composite.GetAttribute(_SHOWN) != str(ids):
                    composite.SetAttribute(_SHOWN, str(ids))
                    composite.SetBackgroundVolumeID(ids[0])
                    composite.SetForegroundVolumeID(ids[1])
                    composite.SetForegroundOpacity(opacity)
                    update_scales(composite)

    def set_opacity(self, opacity: float, overlays: Sequence[Node]) -> None:
        """In the views whose foreground is one of these."""
        for name in sum(self.names, ()):
            if self.layers(name).overlay in overlays:
                composite_node(name).SetForegroundOpacity(opacity)

    def layers(self, name: str) -> Layers:
        """What a view shows now."""
        composite = composite_node(name)
        ids = composite.GetBackgroundVolumeID(), composite.GetForegroundVolumeID()
        return Layers(*(slicer.mrmlScene.GetNodeByID(one) if one else None for one in ids))

    def caption(self, name: str, text: str) -> None:
        """Write along a view's upper edge."""
        view = slicer.app.layoutManager().sliceWidget(name).sliceView()
        if (view.cornerAnnotation().GetText(vtk.vtkCornerAnnotation.UpperEdge) or "") != text:
            view.cornerAnnotation().SetText(vtk.vtkCornerAnnotation.UpperEdge, text)
            view.scheduleRender()

    def observe(self, on_change: Callable[..., None]) -> None:
        """Call this, in place of any earlier one, when a view gets another volume."""
        nodes = map(composite_node, sum(self.names, ()))
        self._observers.replace(((node, vtk.vtkCommand.ModifiedEvent) for node in nodes), on_change)

    def hand_back(self) -> None:
        """Put the layout, the planes and the links back as they were found. The volumes stay."""
        self._observers.clear()
        self.linking.link([])
        if slicer.app.layoutManager() is None or not self._found:
            return
        for name, found in self._found.items():
            view = slice_node(name)
            self.caption(name, "")
            view.SetViewGroup(found.group)
            composite_node(name).SetLinkedControl(found.is_linked)
            view.SetOrientation(found.plane)
        was_ours = self._found_layout is None or self._found_layout in LAYOUTS.values()
        slicer.app.layoutManager().setLayout(_layout_node().SlicerLayoutFourUpView if was_ours else self._found_layout)
        _layout_node().SetAttribute(_ARRANGED, None)
        self._found, self._found_layout = {}, None

    def _take_over(self) -> None:
        # A scene that was saved from this module opens with its views already turned.
        as_they_were = self._found_layout is not None and self._found_layout not in LAYOUTS.values()
        for group, row in enumerate(self.names):
            for name in row:
                view, composite = slice_node(name), composite_node(name)
                plane = view.GetOrientation() if as_they_were else ""
                self._found.setdefault(
                    name,
                    _AsFound(
                        plane if plane in PLANES else view.GetDefaultOrientation() or PLANES[0],
                        as_they_were and bool(composite.GetLinkedControl()),
                        view.GetViewGroup() if as_they_were else 0,
                    ),
                )
                composite.SetLinkedControl(False)
                # Slicer's crosshair moves the views of one group to one point.
                view.SetViewGroup(group)
        self.linking.link([[slice_node(name) for name in row] for row in self.names])


def _layout_node() -> Node:
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def _body_in(ct: Node) -> tuple[Floats, float]:
    """The body's middle in the viewed slice, in world coordinates, and how many millimetres a view needs for it."""
    hu = array_of(ct.GetImageData())[..., 0]
    index = int(np.clip(round(viewed_voxel(ct)[2]), 0, len(hu) - 1))
    is_body = hu[np.union1d(probe_indices(len(hu)), [index])].max(axis=0) > _BODY_HU
    parts, count = ndimage.label(ndimage.binary_opening(is_body, iterations=_TABLE_PX))
    areas = np.bincount(parts.ravel())
    is_large = areas >= _SMALLEST_PART * areas[1:].max(initial=0)
    is_large[0] = count == 0
    rows, columns = np.nonzero(is_large[parts])
    middle = ((columns.min() + columns.max()) / 2, (rows.min() + rows.max()) / 2, index)
    extent_mm = np.multiply((np.ptp(columns) + 1, np.ptp(rows) + 1), ct.GetSpacing()[:2])
    return world_point(ct, middle), _MARGIN * float(extent_mm.max())
