"""Choosing the volumes, the method and the calibration, and Decompose."""

import json
from pathlib import Path

import qt
import slicer

from ..core.errors import DecompositionError, UnknownEnergiesError
from ..methods.loading import method_of
from ..methods.table import METHODS, has_torch
from ..networks.stored import Weights
from ..pair.calibrating import check_choice
from ..pair.energies import allowed_energies
from ..physics.calibration import Calibration
from ..reading.dicom.acquisition import require_one_acquisition
from ..scene.decomposing import decomposing
from ..scene.inputs import LoadedVolume, propose
from ..scene.result import Result
from ..scene.sample import adding_sample
from ..scene.steps import Steps
from ..scene.views import show_maps
from .runner import explain
from .section import Section, offer
from .torch_offer import require_torch


class DecomposeSection(Section):
    def connect(self) -> None:
        ui, settings = self.ui, self.settings
        for selector in (ui.lowSelector, ui.highSelector):
            selector.setMRMLScene(slicer.mrmlScene)
            self.on(selector, "nodeActivated(vtkMRMLNode*)", lambda _: self._on_volume_picked())
        self.on(ui.lowEnergyEdit, "textEdited(QString)", lambda text: setattr(settings, "low_energy", text))
        self.on(ui.highEnergyEdit, "textEdited(QString)", lambda text: setattr(settings, "high_energy", text))
        self.on_choice(ui.methodBox, self._on_method)
        self.on(ui.calibrationButton, "clicked()", self._on_calibration_file)
        self.on(
            ui.sameObjectCheckBox, "toggled(bool)", lambda on: setattr(settings, "same_object", "yes" if on else "")
        )
        self.on(ui.weightsButton, "clicked()", self._on_weights_file)
        self.on(ui.decomposeButton, "clicked()", self._on_decompose)
        self.on(ui.sampleButton, "clicked()", lambda: self.context.run(self._adding_sample()))

    def refresh(self) -> None:
        ui, settings = self.ui, self.settings
        if not (settings.low or settings.high):
            settings.chosen_by_hand = ""
        if not settings.chosen_by_hand and not self.context.runner.is_busy:
            low, high = propose()
            if low is not None:
                settings.choose_volumes(low, high)
        for selector, edit, node, typed in (
            (ui.lowSelector, ui.lowEnergyEdit, settings.low, settings.low_energy),
            (ui.highSelector, ui.highEnergyEdit, settings.high, settings.high_energy),
        ):
            selector.setCurrentNode(node)
            found = LoadedVolume.of(node).classification.candidates if node else ()
            edit.placeholderText = " or ".join(map(str, found)) or "energy"
            edit.enabled = not settings.calibration
            if edit.text != typed:
                edit.text = typed
        lacking = "" if has_torch() else " (needs PyTorch)"
        offer(
            ui.methodBox,
            ((one.label + (lacking if one.needs_torch else ""), name) for name, one in METHODS.items()),
            settings.method,
        )
        ui.sameObjectCheckBox.checked = bool(settings.same_object)
        ui.methodLabel.text = METHODS[settings.method].summary
        ui.calibrationButton.text = (
            "Stop using the calibration file" if settings.calibration else "Use a calibration file…"
        )
        ui.weightsButton.text = (
            f"Stop using {Path(settings.weights).name}" if settings.weights else "Use adapted weights…"
        )

        try:
            found_text, obstacle = self._describe_choice(), "Working…" if self.context.runner.is_busy else ""
        except UnknownEnergiesError:
            found_text, obstacle = (
                "",
                "The volumes do not state their energies. Enter them, like 80kV and Sn140kV, or 50keV.",
            )
        except DecompositionError as error:
            found_text, obstacle = "", explain(error)
        ui.calibrationLabel.text = found_text
        ui.calibrationLabel.visible = bool(found_text)
        ui.decomposeButton.enabled = not obstacle
        ui.decomposeButton.toolTip = obstacle
        ui.obstacleLabel.text = obstacle
        ui.obstacleLabel.visible = bool(obstacle) and not self.context.runner.is_busy
        ui.sampleButton.enabled = not self.context.runner.is_busy

    def _describe_choice(self) -> str:
        """Where the calibration will come from. Raises the reason why there can be no decomposition."""
        settings = self.settings
        low, high = (LoadedVolume.of(node) if node else None for node in (settings.low, settings.high))
        if low and low.is_interleaved and settings.high in (None, settings.low):
            return "This volume interleaves both energies. Decompose will separate them."
        if low is None or high is None:
            raise DecompositionError(
                "Load a low- and a high-energy volume and choose them above, or try the sample scan."
            )
        if low.node is high.node:
            raise DecompositionError("Choose two different volumes.")
        low.require_usable()
        high.require_usable()
        require_one_acquisition(low, high, same_object=bool(settings.same_object))
        options = settings.options
        adapted_with = Weights.load(settings.weights, tensors=False).calibration if settings.weights else None
        calibration = check_choice(low, high, options["calibration"], options["energies"], adapted_with=adapted_with)
        if not (options["calibration"] or options["energies"] or adapted_with) and len(allowed_energies(low, high)) > 1:
            return "The headers leave the energies open. Enter them, or Decompose will see if the pixels settle them."
        if options["calibration"] or not calibration.diameter_mm:
            return f"Calibration: {calibration.describe()}."
        return (
            f"Calibration: {calibration.source} for {' and '.join(calibration.energies or ())}, and the patient's size."
        )

    def _on_volume_picked(self) -> None:
        self.settings.chosen_by_hand = "yes"
        self.settings.choose_volumes(self.ui.lowSelector.currentNode(), self.ui.highSelector.currentNode())

    def _on_method(self, name: str) -> None:
        if name != self.settings.method:
            self.settings.method, self.settings.weights = name, ""
        self.context.say("")
        require_torch(METHODS[name])

    def _on_calibration_file(self) -> None:
        if self.settings.calibration:
            self.settings.calibration = ""
        elif path := qt.QFileDialog.getOpenFileName(self.context.widget, "Calibration", "", "*.json"):
            self.settings.calibration = json.dumps(Calibration.load(path).to_dict())

    def _on_weights_file(self) -> None:
        if self.settings.weights:
            self.settings.weights = ""
        elif path := qt.QFileDialog.getOpenFileName(self.context.widget, "Adapted weights", "", "*"):
            self.settings.method, self.settings.weights = method_of(Weights.load(path)).name, path

    def _on_decompose(self) -> None:
        require_torch(METHODS[self.settings.method])
        self.context.run(self._decomposing())

    def _decomposing(self) -> Steps[None]:
        settings, earlier = self.settings, self.settings.current_result
        try:
            result = yield from decomposing(settings.low, settings.high, settings.options, show_maps)
        except BaseException:
            if earlier and not slicer.mrmlScene.IsClosing() and earlier in Result.all():
                show_maps(earlier)
            raise
        settings.result, settings.fourth_view = result.record, ""
        if settings.high in (None, settings.low):
            settings.low, settings.high = result.low, result.high

    def _adding_sample(self) -> Steps[None]:
        low, high = yield from adding_sample()
        self.settings.choose_volumes(low, high)
        slicer.util.setSliceViewerLayers(background=low, foreground=None, fit=True)
