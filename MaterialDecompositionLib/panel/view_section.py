"""Choosing a result, and what the views show of it."""

import slicer

from ..motion.alignment import describe_alignment
from ..scene.decomposing import KEV_ATTRIBUTE, deriving
from ..scene.result import DERIVED_ROLES, Result
from ..scene.views import show_maps
from .runner import Runner
from .section import Section, offer

_FOURTH_VIEWS = {
    "mass_conservation": "Mass conservation",
    "vnc": "Virtual non-contrast",
    "monoenergetic": "Monoenergetic",
    "iodine_uncertainty": "Iodine uncertainty",
    "valid": "Validity (black: do not trust)",
}
_LUNG = "Mass conservation is below 1 in lung by nature."
_LINEAR = "LS-MD and TV-MD impose it in tissue, and read too little iodine in dense tissue."


class ViewSection(Section):
    def connect(self) -> None:
        self._runners = {role: Runner(self._on_end) for role in DERIVED_ROLES}
        self.on_choice(self.ui.resultBox, self._on_result)
        self.on_choice(self.ui.fourthViewBox, self._on_fourth_view)
        self.on(self.ui.showButton, "clicked()", self._show)
        self.on(self.ui.kevSlider, "valueChanged(int)", self._on_kev)

    def refresh(self) -> None:
        ui, settings, result = self.ui, self.settings, self.settings.current_result
        ui.viewSection.enabled = result is not None
        names = ((one.record.GetName(), one.record.GetID()) for one in Result.all())
        offer(ui.resultBox, names, result.record.GetID() if result else "")
        available = [
            role
            for role in _FOURTH_VIEWS
            if role in DERIVED_ROLES or not result or result.record.GetNodeReference(role)
        ]
        offer(ui.fourthViewBox, ((_FOURTH_VIEWS[role], role) for role in available), settings.fourth_view)
        ui.kevSlider.value = int(settings.kev)
        ui.kevLabel.text = f"{settings.kev} keV"
        ui.resultLabel.text = _describe(result) if result else _LUNG

    @property
    def is_busy(self) -> bool:
        return any(runner.is_busy for runner in self._runners.values())

    def cancel(self) -> None:
        for runner in self._runners.values():
            runner.cancel()

    def _on_result(self, record_id: str) -> None:
        self.settings.result = slicer.mrmlScene.GetNodeByID(record_id)
        self._show()

    def _on_fourth_view(self, role: str) -> None:
        self.settings.fourth_view = role
        self._show()

    def _on_kev(self, kev: int) -> None:
        self.settings.kev = str(kev)
        self._on_fourth_view("monoenergetic")

    def _show(self) -> None:
        result, role = self.settings.current_result, self.settings.fourth_view
        if result is None:
            return
        node = result.record.GetNodeReference(role)
        kev = self.settings.kev if role == "monoenergetic" else None
        if role in DERIVED_ROLES and not (node and node.GetSaveWithScene() and node.GetAttribute(KEV_ATTRIBUTE) == kev):
            self._runners[role].start(
                deriving(result, float(kev) if kev else None, lambda made: show_maps(result, made))
            )
        else:
            show_maps(result, node)

    def _on_end(self, problem: str) -> None:
        if problem:
            self.context.say(problem, is_error=True)


def _describe(result: Result) -> str:
    notes = [
        f"Calibration: {result.calibration.describe()}.",
        describe_alignment(result.provenance["alignment"]),
        _LUNG,
    ]
    return " ".join(filter(None, notes if result.method.is_network else [*notes, _LINEAR]))
