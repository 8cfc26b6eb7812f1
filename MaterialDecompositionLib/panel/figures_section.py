"""Taking the figures along: sentences, the table, and the spectral curves."""

import qt
from slicer.i18n import tr as _

from ..measuring.curves import spectral_curve
from ..measuring.figures import Row
from ..measuring.spreadsheet import as_text, save_csv
from ..reporting.charts import Curve
from ..scene.measurements import measurement_of
from ..scene.plots import show_chart
from ..scene.result import Result
from ..scene.statistics import Measured
from ..scene.steps import Steps, in_background
from .section import Section

_CURVE_KEV = range(40, 141, 5)


class FiguresSection(Section):
    """Each of them holds every phase that is shown."""

    def connect(self) -> None:
        ui, clipboard = self.ui, qt.QApplication.clipboard()
        self.on(ui.sentencesButton, "clicked()", lambda: clipboard.setText(self._sentences()))
        self.on(ui.copyButton, "clicked()", lambda: clipboard.setText(as_text(self._rows(), delimiter="\t")))
        self.on(ui.saveTableButton, "clicked()", self._on_save)
        self.on(ui.curveButton, "clicked()", lambda: self.context.run(self._plotting_curves()))

    def refresh(self) -> None:
        ui, context = self.ui, self.context
        is_ready = bool(self._measured(context.measuring.results)) and context.measuring.is_complete
        ui.sentencesButton.enabled = ui.copyButton.enabled = ui.saveTableButton.enabled = is_ready
        ui.curveButton.enabled = is_ready and not context.runner.is_busy

    def _measured(self, results: list[Result]) -> list[Measured]:
        """ROI by ROI."""
        measured = [one for result in results for one in self.context.measuring.current(result)]
        order = list(dict.fromkeys(one.roi.key for one in measured))
        return sorted(measured, key=lambda one: order.index(one.roi.key))

    def _sentences(self) -> str:
        return "\n".join(one.readout.sentence for one in self._measured(self.settings.shown_results))

    def _rows(self) -> list[Row]:
        identifiers = self.ui.identifiersCheckBox.checked
        return [one.row(identifiers=identifiers) for one in self._measured(self.context.measuring.results)]

    def _on_save(self) -> None:
        rows = self._rows()
        if path := self.ask_file_to_save(_("Save the table"), "rois.csv"):
            save_csv(rows, path, overwrite=True)

    def _plotting_curves(self) -> Steps[None]:
        results = self.settings.shown_results
        measured, measurements = self._measured(results), {result: measurement_of(result) for result in results}
        found = yield from in_background(
            lambda: [spectral_curve(one.outline.region, measurements[one.result], _CURVE_KEV) for one in measured]
        )
        names = [
            one.readout.figures.segment + (f", {one.readout.phase}" if len(results) > 1 else "") for one in measured
        ]
        curves = [Curve(name, _CURVE_KEV, hu) for name, hu in zip(names, found, strict=True) if hu]
        show_chart(
            _("Spectral curves, {phase}").format(phase=self.settings.label_of(results[0].phase)), ("keV", "HU"), curves
        )
