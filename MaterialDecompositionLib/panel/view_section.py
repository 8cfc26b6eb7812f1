"""Choosing a result, and what the views show of it."""

from contextlib import suppress

import slicer

from ..core.errors import DecompositionError
from ..core.quantities import HA, IODINE, MASS_CONSERVATION, MONOENERGETIC, SOFT_TISSUE
from ..maps.table import MAPS, Request, offered, request, row_named
from ..measuring.figures import OUTDATED, with_blood
from ..methods.table import METHODS
from ..motion.alignment import describe_alignment
from ..scene.decomposing import deriving
from ..scene.result import Result
from ..scene.segments import segment_ids
from ..scene.statistics import Measurer
from ..scene.views import show_maps
from ..scene.volumes import remove
from .runner import Runner
from .section import Section, offer, require_blood

_ALWAYS_IN_VIEW = (IODINE, HA, SOFT_TISSUE)
_LUNG = "Mass conservation is below 1 in lung by nature."


class ViewSection(Section):
    """The fourth view offers every row of the table of maps."""

    def connect(self) -> None:
        self._blood_map: tuple[Result, Request] | None = None
        self._runners: dict[str, Runner] = {}
        self.on_choice(self.ui.resultBox, self._on_result)
        self.on_choice(self.ui.fourthViewBox, self._on_fourth_view)
        self.on(self.ui.showButton, "clicked()", self._show)
        self.on(self.ui.kevSlider, "valueChanged(int)", self._on_kev)

    def refresh(self) -> None:
        ui, settings, result = self.ui, self.settings, self.settings.current_result
        ui.viewSection.enabled = result is not None
        names = ((one.record.GetName(), one.record.GetID()) for one in Result.all())
        offer(ui.resultBox, names, result.record.GetID() if result else "")
        rows = [MAPS[name] for name in offered(result.method if result else METHODS[settings.method])]
        choices = [
            (f"{row.quantity.label} ({row.note})" if row.note else row.quantity.label, row.quantity.key)
            for row in rows
            if row.quantity not in _ALWAYS_IN_VIEW
        ]
        offer(ui.fourthViewBox, choices, settings.fourth_view)
        ui.kevSlider.value = int(settings.kev)
        ui.kevLabel.text = f"{settings.kev} keV"
        ui.resultLabel.text = _describe(result) if result else _LUNG
        self._follow_the_blood()

    @property
    def is_busy(self) -> bool:
        """Whether a map is still being filled."""
        return any(runner.is_busy for runner in self._runners.values())

    def cancel(self) -> None:
        """Stop filling maps."""
        for runner in self._runners.values():
            runner.cancel()

    def _on_result(self, record_id: str) -> None:
        self.settings.result = slicer.mrmlScene.GetNodeByID(record_id)
        self._show()

    def _on_fourth_view(self, key: str) -> None:
        self.settings.fourth_view = key
        self._show()

    def _on_kev(self, kev: int) -> None:
        self.settings.kev = str(kev)
        self._on_fourth_view(MONOENERGETIC.key)

    def _show(self) -> None:
        result = self.settings.current_result
        if result is None:
            return
        name = self.settings.fourth_view.replace("_", "-")
        asked = self._request(result, name if name in offered(result.method) else MASS_CONSERVATION.key)
        if "blood_iodine" in asked.parameters:
            self._blood_map = result, asked
        made = [node for one, node in result.derived if one == asked and node.GetSaveWithScene()]
        if made:
            show_maps(result, made[0])
            return
        if name not in self._runners:
            self._runners[name] = Runner(self._on_end)
        self._runners[name].start(deriving(result, asked, lambda node: show_maps(result, node)))

    def _request(self, result: Result, name: str) -> Request:
        settings, taken = self.settings, row_named(name).parameters
        parameters = settings.parameters
        if "blood_iodine" in taken:
            reference = (
                settings.reference_segment if settings.reference_segment in segment_ids(settings.segmentation) else ""
            )
            parameters = with_blood(parameters, Measurer().reference(result, settings.segmentation, reference))
            require_blood(parameters)
        return request(name, **{key: value for key, value in parameters.items() if key in taken})

    def _follow_the_blood(self) -> None:
        """A map that was made from the reference and the haematocrit is made again, or removed, when they change."""
        if self._blood_map is None or self._blood_map[0] != self.settings.current_result:
            return
        result, made = self._blood_map
        with suppress(DecompositionError):
            if self._request(result, made.quantity.key) == made:
                return
        self._blood_map = None
        self.cancel()
        remove(result.record.GetNodeReference(made.quantity.key))
        if self.settings.fourth_view == made.quantity.key:
            self._show()

    def _on_end(self, problem: str) -> None:
        if problem:
            self.context.say(problem, is_error=True)


def _describe(result: Result) -> str:
    notes = [
        f"⚠ {OUTDATED.capitalize()}." if result.is_outdated else "",
        f"Calibration: {result.calibration.describe()}.",
        describe_alignment(result.provenance["alignment"]),
        _LUNG,
        result.method.note,
    ]
    return " ".join(filter(None, notes))
