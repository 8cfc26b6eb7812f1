"""The method, Decompose, and the phase that is compared."""

from typing import Any

import slicer
from slicer.i18n import tr as _

from ..core.errors import DecompositionError, UnknownEnergiesError
from ..maps.table import MAPS, Request, request
from ..methods.table import METHODS, has_torch
from ..networks.stored import Weights
from ..pair.calibrating import check_choice
from ..pair.energies import allowed_energies
from ..reading.dicom.acquisition import require_one_acquisition
from ..scene.catalogue import Offer
from ..scene.choosing import titles
from ..scene.decomposing import decomposing
from ..scene.inputs import LoadedVolume
from ..scene.phase import Phase
from ..scene.result import Result
from ..scene.settings import options_of
from ..scene.steps import Steps
from .runner import explain
from .section import Section, from_library, offer, show_text
from .torch_offer import installing_torch


class DecomposeSection(Section):
    """Decompose also decomposes the compared phase, by the same method."""

    def connect(self) -> None:
        ui = self.ui
        self.on_choice(ui.methodBox, self._on_method)
        self.on_choice(ui.compareBox, self._on_compare)
        self.on(ui.decomposeButton, "clicked()", lambda: self.context.run(self._decomposing()))

    def refresh(self) -> None:
        ui, settings, is_busy = self.ui, self.settings, self.context.runner.is_busy
        lacking = "{method}" if has_torch() else _("{method} (needs PyTorch)")
        methods = [
            (lacking.format(method=one.label) if one.needs_torch else one.label, one.name) for one in METHODS.values()
        ]
        offer(ui.methodBox, methods, settings.method)
        ui.methodBox.toolTip = from_library(METHODS[settings.method].summary)
        self._offer_comparisons()
        try:
            found_text, obstacle = self._describe_choice(), ""
        except UnknownEnergiesError:
            found_text = ""
            obstacle = _("The volumes do not state their energies. Enter them, like 80kV and Sn140kV, or 50keV.")
        except DecompositionError as error:
            found_text, obstacle = "", explain(error)
        is_news = settings.current_result is None or settings.calibration or settings.weights or settings.low_energy
        show_text(ui.calibrationLabel, found_text if is_news else "")
        show_text(ui.obstacleLabel, "" if is_busy else obstacle)
        ui.decomposeButton.enabled = not (obstacle or is_busy)
        ui.methodBox.enabled = not is_busy

    def _offer_comparisons(self) -> None:
        others, compared = self._comparable(), self.settings.compared
        chosen = self.context.chooser.chosen
        names = titles([*others, *filter(None, [chosen])])
        current = next((one.key for one in others if compared and one.nodes[0] is compared.low), "")
        choices = [(_("None"), ""), *zip(names, (one.key for one in others), strict=False)]
        if compared and not current:
            current = compared.node.GetID()
            choices.append((compared.label, current))
        offer(self.ui.compareBox, choices, current)
        self.ui.compareBox.enabled = len(choices) > 1 and not self.context.runner.is_busy

    def _comparable(self) -> list[Offer]:
        """The patient's other scans."""
        chooser, low = self.context.chooser, self.settings.low
        if (chosen := chooser.chosen) is None:
            return []
        others = [one for one in chooser.offers if one.key != chosen.key and not (low and one.nodes[0] is low)]
        return [one for one in others if one.identity.may_be(chosen.identity)]

    def _describe_choice(self) -> str:
        """Where the calibration will come from. Raises the reason why there can be no decomposition."""
        settings = self.settings
        if settings.unloaded_scan and self.context.chooser.chosen:
            return _("Decompose will load the two images of this scan.")
        if not (settings.low and settings.high):
            raise DecompositionError(_("Load a study, or choose a low- and a high-energy volume above."))
        if settings.low is settings.high:
            raise DecompositionError(_("Choose two different volumes."))
        low, high = LoadedVolume.of(settings.low), LoadedVolume.of(settings.high)
        low.require_usable()
        high.require_usable()
        require_one_acquisition(low, high, same_object=settings.same_object)
        options = settings.options
        adapted_with = Weights.load(settings.weights, tensors=False).calibration if settings.weights else None
        calibration = check_choice(low, high, options["calibration"], options["energies"], adapted_with=adapted_with)
        if not (options["calibration"] or options["energies"] or adapted_with) and len(allowed_energies(low, high)) > 1:
            return _(
                "The headers leave the energies open. Enter them, or Decompose will see if the pixels settle them."
            )
        if options["calibration"] or not (calibration.diameter_mm and calibration.energies):
            return _("Calibration: {calibration}.").format(calibration=calibration.describe())
        return _("Calibration: {source} for {low} and {high}, and the patient's size.").format(
            source=calibration.source, low=calibration.energies[0], high=calibration.energies[1]
        )

    def _on_method(self, name: str) -> None:
        if name != self.settings.method:
            self.settings.method, self.settings.weights = name, ""
        self.context.run(installing_torch(METHODS[name], self.context))

    def _on_compare(self, key: str) -> None:
        if not key:
            self.settings.compared_node = None
        question = _("These volumes do not say whose they are. Are both scans of one patient?")
        for other in [one for one in self._comparable() if one.key == key][:1]:
            if other.identity.is_stated or slicer.util.confirmOkCancelDisplay(question):
                self.context.run(self._comparing(other))

    def _decomposing(self) -> Steps[None]:
        settings = self.settings
        yield from installing_torch(METHODS[settings.method], self.context)
        yield from self._loading_chosen()
        given = settings.given
        try:
            result = yield from decomposing(settings.low, settings.high, settings.options, self._show, self._in_view())
        finally:
            self._show(None)
        settings.result = result.record
        result.note_given(given)
        yield from self._decomposing_compared()

    def _comparing(self, other: Offer) -> Steps[None]:
        yield from self._loading_chosen()
        self.settings.compared_node = (yield from self.context.chooser.loading(other)).node
        yield from self._decomposing_compared()

    def _loading_chosen(self) -> Steps[None]:
        if self.settings.unloaded_scan and (chosen := self.context.chooser.chosen):
            yield from self.context.chooser.choosing(chosen)

    def _decomposing_compared(self) -> Steps[None]:
        settings, compared = self.settings, self.settings.compared
        if compared and len(shown := settings.shown_results) == 1:
            given, options = shown[0].given, _options_like(shown[0], compared)
            try:
                result = yield from decomposing(compared.low, compared.high, options, in_view=self._in_view())
            except BaseException:
                settings.compared_node = None
                raise
            result.note_given(given)

    def _in_view(self) -> list[Request]:
        names = [name for name in ("mixed", *self.settings.maps) if name in MAPS and MAPS[name].is_pointwise]
        given = self.settings.parameters
        return [request(name, **{key: given[key] for key in MAPS[name].parameters if key in given}) for name in names]

    def _show(self, growing: Result | None) -> None:
        self.context.growing = growing
        self.context.schedule_refresh()


def _options_like(result: Result, other: Phase) -> dict[str, Any]:
    """Those that the result was made with. Its energies and calibration hold only for the same exam and protocol."""
    stated = [
        [LoadedVolume.of(node).classification.candidates for node in (phase.low, phase.high) if node]
        for phase in (result.phase, other)
    ]
    options = options_of(result.given)
    is_alike = other.identity.exam == result.phase.identity.exam and stated[0] == stated[1]
    return {"method": result.method.name, **(options if is_alike else {"weights": options["weights"]})}
