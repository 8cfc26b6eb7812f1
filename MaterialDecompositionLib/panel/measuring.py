"""Keeps the ROIs' figures up to date, in the background, for the table, the labels and the exports."""

import time
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from ..core.arrays import Floats
from ..core.errors import DecompositionError
from ..maps.table import MAPS, Request, request, row_named
from ..scene.carrying import Carrying
from ..scene.observers import Observers
from ..scene.outlines import Outlines
from ..scene.phase import Phase
from ..scene.result import Result, results_of
from ..scene.rois import reference_among, rois_of
from ..scene.segments import edit_events, segment_state
from ..scene.settings import Settings
from ..scene.statistics import Measured, Measurer, maps_state
from ..scene.steps import Steps
from .runner import Runner

_LONGEST_STALE_S = 0.3


class Measuring:
    """It measures whatever has changed, and carries the ROIs between two phases that are compared."""

    def __init__(self, settings: Settings, on_end: Callable[[str], None], on_change: Callable[[], None]) -> None:
        self._settings, self._on_change = settings, on_change
        self._runner = Runner(on_end, self._on_step)
        self._started_s = 0.0
        self._pending: set[Result] = set()
        self._overdue: set[Result] = set()
        self._outlines = Outlines()
        self._measurer, self._carrying = Measurer(self._outlines), Carrying(self._outlines)
        self._state: Hashable = None
        self._observers = Observers()
        self._measured: dict[Result, list[Measured]] = {}
        self.shift_mm: Floats = np.zeros(3)
        """From the middle of the phase to that place in the compared one."""
        self._blood: dict[Result, dict[str, float]] = {}

    @property
    def is_busy(self) -> bool:
        """Whether newer figures are on their way."""
        return self._runner.is_busy

    @property
    def is_complete(self) -> bool:
        """Whether every result's figures are up to date, which they are not after an error either."""
        return not (self.is_busy or self._pending)

    @property
    def results(self) -> list[Result]:
        """The shown ones, and then the phase's others if all methods are asked for."""
        shown, settings = self._settings.shown_results, self._settings
        return [*shown, *(one for one in results_of(settings.phase) if settings.all_methods and one not in shown)]

    def current(self, result: Result) -> list[Measured]:
        """The result's figures. Old ones stand in for a moment only, so that dragging an ROI does not flicker."""
        return [] if result in self._overdue else self._measured.get(result, [])

    def request(self, result: Result, name: str) -> Request:
        """The map with the panel's parameters. The reference ROI stands for the blood."""
        taken, given = row_named(name).parameters, self._blood.get(result, {}) | self._parameters(result, [name])
        if any(default is None and key not in given for key, default in taken.items()):
            raise DecompositionError(_("It needs the haematocrit, and an ROI in the blood as the reference."))
        return request(name, **{key: value for key, value in given.items() if key in taken})

    def update(self) -> None:
        """Measure again if anything has changed."""
        results, settings = self.results, self._settings
        self._observe(results)
        columns = [name for name in settings.columns if name in MAPS]
        each = ((*self._parameters(result, columns).items(), _state_of(result)) for result in results)
        state = (*columns, *each)
        if state != self._state:
            self._state = state
            self._measured = {result: rows for result, rows in self._measured.items() if result in results}
            self._started_s, self._pending = time.monotonic(), set(results)
            self._overdue &= self._pending
            self._runner.start(self._measuring(results, columns))

    def interrupt(self, *_event: Any) -> None:
        """The scene has changed, perhaps under work that is going on."""
        if self.is_busy and not self._runner.is_stepping:
            self._runner.cancel()
            self._state = None
        self._on_change()

    def stop(self) -> None:
        """Until the next `update`."""
        self._runner.cancel()
        self._state = None
        self._observers.clear()

    def forget(self) -> None:
        """Stop, and let go of the scene."""
        self.stop()
        self._measured, self._blood, self._pending, self._overdue = {}, {}, set(), set()
        for memory in (self._outlines, self._measurer, self._carrying):
            memory.forget()

    def _measuring(self, results: list[Result], columns: list[str]) -> Steps[None]:
        phases = [result.phase for result in self._settings.shown_results]
        try:
            for phase in phases:
                yield from self._carrying.updating(phase)
            if len(phases) == 2:
                self._settings.choose_reference(_reference_of(phases[0]) or _reference_of(phases[1]))
                # The phase's own figures need not wait for the registration.
                yield from self._measuring_one(results[0], columns)
                self._on_change()
                self.shift_mm = yield from self._carrying.shifting(*phases)
                yield from self._carrying.updating(*phases)
                yield from self._carrying.updating(*phases[::-1])
            for result in results:
                yield from self._measuring_one(result, columns)
        except Exception:
            self._overdue = set(self._pending)
            raise

    def _measuring_one(self, result: Result, columns: list[str]) -> Steps[None]:
        rois, parameters = rois_of(result.phase), self._parameters(result, columns)
        reference = reference_among(rois, result.phase)
        given = yield from self._measurer.with_blood(result, reference, parameters)
        self._blood[result] = {key: value for key, value in given.items() if key not in parameters}
        possible, label = (
            [name for name in columns if self._can_make(result, name)],
            self._settings.label_of(result.phase),
        )
        self._measured[result] = yield from self._measurer.measuring(result, rois, reference, possible, given, label)
        self._pending.discard(result)
        self._overdue.discard(result)

    def _parameters(self, result: Result, names: Sequence[str]) -> dict[str, float]:
        """Those that these maps take. The haematocrit is that of the exam that is being read, and of no other."""
        phase, taken = self._settings.phase, {key for name in names for key in row_named(name).parameters}
        is_of_exam = phase is not None and phase.identity.exam == result.phase.identity.exam
        given = self._settings.parameters.items()
        return {key: value for key, value in given if (is_of_exam if key == "haematocrit" else key in taken)}

    def _on_step(self, _share: float | None) -> None:
        if time.monotonic() - self._started_s > _LONGEST_STALE_S and self._overdue != self._pending:
            self._overdue = set(self._pending)
            self._on_change()

    def _can_make(self, result: Result, name: str) -> bool:
        try:
            self.request(result, name)
        except DecompositionError:
            return False
        return True

    def _observe(self, results: list[Result]) -> None:
        phases = filter(None, (self._settings.phase, self._settings.compared))
        segmentations = {node for phase in phases for node in (phase.rois, phase.carried)} | {
            one.bone for one in results
        }
        events = (*edit_events(), slicer.vtkSegmentation.SegmentsOrderModified)
        watched = [(node, event) for node in segmentations if node for event in events]
        watched += [(one.iodine, slicer.vtkMRMLTransformableNode.TransformModifiedEvent) for one in results]
        self._observers.replace(watched, self.interrupt)


def _reference_of(phase: Phase) -> str:
    reference = reference_among(rois_of(phase), phase)
    return reference.key if reference else ""


def _state_of(result: Result) -> Hashable:
    rois = tuple(
        (roi.key, roi.name, roi.segment.GetColor(), segment_state(roi.segmentation, roi.segment_id, result.iodine))
        for roi in rois_of(result.phase)
    )
    return result.record.GetID(), result.phase.label, result.phase.reference, maps_state(result), rois
