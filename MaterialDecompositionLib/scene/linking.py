"""Makes views scroll, pan and zoom together.

Slicer's own link would also give them one plane and one volume, and cannot allow for a breath between two phases.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import slicer
import vtk

from ..core.arrays import Floats
from .observers import Observers
from .volumes import Node

_SAME_PLANE = 1e-3


class Linking:
    """Views of one plane show one place, and all show as many millimetres across their shorter side."""

    def __init__(self) -> None:
        self._rows: dict[Node, int] = {}
        self._observers = Observers()
        self._seen: dict[Node, tuple[tuple[int, ...], Floats]] = {}
        self._span_mm = 0.0
        self._shift_mm: Floats = np.zeros(3)
        self._is_busy = False

    def link(self, rows: Sequence[Sequence[Node]]) -> None:
        """These views, a row for each phase, in place of any others. They all follow the first."""
        if self._rows == (wanted := {view: row for row, views in enumerate(rows) for view in views}):
            return
        was_linked, self._rows = bool(self._rows), wanted
        self._observers.replace(((view, vtk.vtkCommand.ModifiedEvent) for view in wanted), self._on_modified)
        if wanted:
            self._span_mm = self._span_mm if was_linked else min(rows[0][0].GetFieldOfView()[:2])
            self._lead(rows[0][0])

    def look_at(self, point: Floats, span_mm: float | None = None) -> None:
        """Bring a point of the first phase into every view. With `span_mm`, centre it and zoom as well."""
        self._span_mm = span_mm or self._span_mm
        with self._moving():
            for view, row in self._rows.items():
                place = (point + row * self._shift_mm).tolist()
                if span_mm or not _shows(view, place):
                    view.SetXYZOrigin(0, 0, 0)
                    view.JumpSliceByCentering(*place)
                else:
                    view.JumpSliceByOffsetting(*place)
        if self._rows:
            self._lead(next(iter(self._rows)))

    def shift_second_row(self, shift_mm: Floats) -> None:
        """Say how far the anatomy of the second phase lies from that of the first."""
        if not np.allclose(shift_mm, self._shift_mm):
            self._shift_mm = shift_mm
            for view in [view for view, row in self._rows.items() if row == 0]:
                self._lead(view)

    def _on_modified(self, view: Node, _event: str) -> None:
        if self._is_busy or slicer.mrmlScene.IsBatchProcessing() or view not in self._seen:
            return
        size_px, axes = self._seen[view]
        # A view gets its real size some time after a layout has made it, and Slicer then changes its zoom.
        if view.GetDimensions() == size_px and _has_axes(view, axes):
            self._span_mm = min(view.GetFieldOfView()[:2])
            self._lead(view)
        else:
            self._lead(next((one for one in self._rows if one is not view and _has_axes(one, _axes(view))), view))

    def _lead(self, leader: Node) -> None:
        pose = slicer.util.arrayFromVTKMatrix(leader.GetSliceToRAS())
        with self._moving():
            for view, row in self._rows.items():
                was_modifying = view.StartModify()
                if view is not leader and _has_axes(view, pose[:3, :3]):
                    shifted = pose.copy()
                    shifted[:3, 3] += (row - self._rows[leader]) * self._shift_mm
                    view.GetSliceToRAS().DeepCopy(shifted.ravel())
                    view.SetXYZOrigin(*leader.GetXYZOrigin())
                size_px = np.array(view.GetDimensions()[:2])
                view.SetFieldOfView(*(self._span_mm * size_px / size_px.min()), view.GetFieldOfView()[2])
                view.UpdateMatrices()
                # Even a view that has not moved: after a scene is opened, it may lack its outlines until it is told.
                view.Modified()
                view.EndModify(was_modifying)
                self._seen[view] = view.GetDimensions(), _axes(view)

    @contextmanager
    def _moving(self) -> Iterator[None]:
        self._is_busy = True
        try:
            yield
        finally:
            self._is_busy = False


def _axes(view: Node) -> Floats:
    return slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, :3]


def _has_axes(view: Node, axes: Floats) -> bool:
    return bool(np.allclose(_axes(view), axes, atol=_SAME_PLANE))


def _shows(view: Node, point: Sequence[float]) -> bool:
    place_px = np.linalg.solve(slicer.util.arrayFromVTKMatrix(view.GetXYToRAS()), (*point, 1))[:2]
    return bool(((place_px >= 0) & (place_px < view.GetDimensions()[:2])).all())
