"""The calibration file or the weights that the user gives, and the calibrations that are remembered."""

import json
from pathlib import Path

import qt
from slicer.i18n import tr as _

from ..methods.loading import method_of
from ..networks.stored import Weights
from ..pair.calibration_store import SavedCalibration, forget, remembered
from ..physics.calibration import Calibration
from .section import Section, offer


class CalibrationSection(Section):
    """One button takes a file into use, and out of it again."""

    def connect(self) -> None:
        ui = self.ui
        self.on(ui.calibrationButton, "clicked()", self._on_calibration_file)
        self.on(ui.weightsButton, "clicked()", self._on_weights_file)
        self.bind(ui.sameObjectCheckBox, "toggled(bool)", "same_object")
        self.on(ui.forgetButton, "clicked()", self._on_forget)
        self._remembered: list[SavedCalibration] = []

    def refresh(self) -> None:
        ui, settings = self.ui, self.settings
        ui.sameObjectCheckBox.checked = settings.same_object
        ui.calibrationButton.text = (
            _("Stop using the calibration file") if settings.calibration else _("Use a calibration file…")
        )
        in_use = _("Stop using {file}").format(file=Path(settings.weights).name.replace("&", "&&"))
        ui.weightsButton.text = in_use if settings.weights else _("Use adapted weights…")
        if not ui.phantomSection.collapsed:
            self._remembered = remembered()
            choices = [(one.describe(), one.path.name) for one in self._remembered]
            current = ui.rememberedBox.itemData(ui.rememberedBox.currentIndex)
            offer(ui.rememberedBox, choices or [(_("No calibration is remembered"), "")], current or "")
            ui.rememberedBox.enabled = ui.forgetButton.enabled = bool(choices)

    def _on_forget(self) -> None:
        chosen, settings = self._remembered[self.ui.rememberedBox.currentIndex], self.settings
        kept_at = forget(chosen.scanner, chosen.energies)
        if settings.calibration == json.dumps(chosen.calibration.to_dict()):
            settings.calibration = ""
        self.context.say(_("Later scans will not use it. Its file is now {path}").format(path=kept_at))

    def _on_calibration_file(self) -> None:
        if self.settings.calibration:
            self.settings.calibration = ""
        elif path := qt.QFileDialog.getOpenFileName(self.context.widget, _("Calibration"), "", "*.json"):
            self.settings.calibration = json.dumps(Calibration.load(path).to_dict())

    def _on_weights_file(self) -> None:
        if self.settings.weights:
            self.settings.weights = ""
        elif path := qt.QFileDialog.getOpenFileName(self.context.widget, _("Adapted weights"), "", "*"):
            self.settings.method, self.settings.weights = method_of(Weights.load(path)).name, path
