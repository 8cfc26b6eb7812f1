"""The patient, the scan and its two volumes."""

from functools import partial

import slicer
from slicer.i18n import tr as _

from ..scene.choosing import titles
from ..scene.inputs import LoadedVolume
from ..scene.sample import adding_sample
from .runner import Runner
from .section import Section, offer


class ScanSection(Section):
    """Reading the headers of a study's other series goes on beside any other work."""

    def connect(self) -> None:
        ui = self.ui
        self._listing = Runner(self.context.on_end)
        self.on_choice(ui.scanBox, self._on_scan)
        for side, selector in enumerate((ui.lowSelector, ui.highSelector)):
            selector.setMRMLScene(slicer.mrmlScene)
            self.on(selector, "nodeActivated(vtkMRMLNode*)", partial(self.context.chooser.pick, side=side))
        self.bind(ui.lowEnergyEdit, "textEdited(QString)", "low_energy")
        self.bind(ui.highEnergyEdit, "textEdited(QString)", "high_energy")
        self.on(ui.sampleButton, "clicked()", lambda: self.context.run(adding_sample()))

    def refresh(self) -> None:
        ui, settings, chooser, is_free = self.ui, self.settings, self.context.chooser, not self.context.runner.is_busy
        if is_free and (listing := chooser.notice()):
            self._listing.start(listing)
        offers, chosen = chooser.offers, chooser.chosen
        choices = list(zip(titles(offers), (one.key for one in offers), strict=True))
        if chosen is None:
            nothing = _("Looking for pairs…") if self._listing.is_busy else _("No pair")
            choices.insert(0, (settings.phase.label if settings.phase else nothing, ""))
        offer(ui.scanBox, choices, chosen.key if chosen else "")
        is_empty = not (settings.phase or settings.beside)
        ui.patientLabel.text = _("No scan is chosen") if is_empty else chooser.identity.heading
        ui.sampleButton.visible = is_empty and not offers
        for widget in (ui.scanBox, ui.lowSelector, ui.highSelector, ui.sampleButton):
            widget.enabled = is_free
        for selector, edit, node, typed in (
            (ui.lowSelector, ui.lowEnergyEdit, settings.low, settings.low_energy),
            (ui.highSelector, ui.highEnergyEdit, settings.high, settings.high_energy),
        ):
            selector.setCurrentNode(node)
            found = LoadedVolume.of(node).classification.candidates if node else ()
            edit.placeholderText = _(" or ").join(map(str, found)) or _("energy")
            edit.enabled = not settings.calibration
            if edit.text != typed:
                edit.text = typed

    def release(self) -> None:
        self._listing.cancel()

    @property
    def is_busy(self) -> bool:
        return self._listing.is_busy

    def _on_scan(self, key: str) -> None:
        chooser = self.context.chooser
        for chosen in [one for one in chooser.offers if one.key == key][:1]:
            self.context.run(chooser.choosing(chosen))
