"""Choosing and deleting results, and what there is to say about the current one."""

import slicer
from slicer.i18n import tr as _

from ..measuring.figures import OUTDATED
from ..motion.alignment import describe_alignment
from ..scene.choosing import numbered
from ..scene.result import Result
from .section import Section, from_library, offer, show_text


class ResultSection(Section):
    """Choosing a result turns to its scan and its method too."""

    def connect(self) -> None:
        self.on_choice(self.ui.resultBox, self._on_result)
        self.on(self.ui.deleteResultButton, "clicked()", self._on_delete)
        self.bind(self.ui.allMethodsCheckBox, "toggled(bool)", "all_methods")

    def refresh(self) -> None:
        ui, current, results = self.ui, self.settings.current_result, Result.all()
        choices = list(zip(result_titles(results), (one.record.GetID() for one in results), strict=True))
        offer(
            ui.resultBox, choices if current else [(_("None"), ""), *choices], current.record.GetID() if current else ""
        )
        ui.resultBox.enabled = bool(results) and not self.context.runner.is_busy
        ui.deleteResultButton.enabled = current is not None and not self.context.runner.is_busy
        ui.allMethodsCheckBox.checked = self.settings.all_methods
        show_text(ui.resultLabel, self._describe(current) if current else "")

    def _describe(self, result: Result) -> str:
        compared, is_alone = self.settings.compared, len(self.settings.shown_results) == 1
        lacking = _("{phase} has no such result by {method} yet; click Decompose.")
        notes = [
            f"⚠ {from_library(OUTDATED).capitalize()}." if result.is_outdated else "",
            _("{method}; calibration: {calibration}.").format(
                method=result.method.label, calibration=result.calibration.describe()
            ),
            describe_alignment(result.provenance["alignment"]),
            *(self._describe_compared(one, result) for one in self.settings.shown_results[1:]),
            self.settings.preset.note,
            lacking.format(phase=compared.label, method=result.method.label)
            if compared and is_alone and not self.context.runner.is_busy
            else "",
        ]
        return " ".join(filter(None, notes))

    def _describe_compared(self, compared: Result, result: Result) -> str:
        """Only what sets it apart."""
        calibration = compared.calibration
        notes = [
            ""
            if calibration.source == result.calibration.source
            else _("calibration: {calibration}.").format(calibration=calibration.describe()),
            describe_alignment(compared.provenance["alignment"]),
        ]
        return f"{self.settings.label_of(compared.phase)}: {' '.join(notes).strip()}" if any(notes) else ""

    def _on_result(self, record_id: str) -> None:
        if record_id:
            settings, result = self.settings, Result(slicer.mrmlScene.GetNodeByID(record_id))
            settings.choose_volumes(result.low, result.high)
            settings.choose_phase(result.phase)
            settings.result = result.record
            if settings.method != result.method.name:
                settings.method, settings.weights = result.method.name, ""

    def _on_delete(self) -> None:
        result = self.settings.current_result
        question = _("Delete the maps and the bone mask of {result}? The ROIs stay.")
        if result and slicer.util.confirmOkCancelDisplay(question.format(result=result.method.label)):
            result.remove()


def result_titles(results: list[Result]) -> list[str]:
    """What each is called in a list: its phase and method, and its patient if there are several exams."""
    are_several = len({one.phase.identity.exam for one in results}) > 1
    parts = [(one.phase.label, one.method.label, one.phase.identity.heading if are_several else "") for one in results]
    return numbered([" · ".join(filter(None, one)) for one in parts])
