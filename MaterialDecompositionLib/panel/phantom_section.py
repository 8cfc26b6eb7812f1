"""Calibrating on a phantom, and the report on it."""

import json
from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from ..pair.calibration_store import remember
from ..phantom.calibrate import PhantomScan
from ..phantom.fit import PhantomFit
from ..phantom.inserts import MATERIALS, Content
from ..phantom.report import fit_charts, phantom_report
from ..scene.phantom import content, reading_phantom, set_content
from ..scene.plots import show_chart
from ..scene.segments import segment_ids
from ..scene.steps import Steps, in_background, with_progress
from ..scene.volumes import placement
from .section import Section, from_library, offer


class PhantomSection(Section):
    """The ROIs are the inserts, and a fit is dropped as soon as anything that it rests on changes."""

    def connect(self) -> None:
        ui = self.ui
        self._editors: dict[str, tuple[Any, Any]] = {}
        self._fit: PhantomFit | None = None
        self._fitted_to: object = None
        self.on(ui.phantomSection, "contentsCollapsed(bool)", lambda is_closed: None)
        self.on(ui.fitButton, "clicked()", lambda: self.context.run(self._fitting()))
        self.on_choice(ui.fitChartBox, self._show_chart)
        self.on(ui.saveCalibrationButton, "clicked()", self._on_save)
        self.on(ui.reportButton, "clicked()", self._on_report)

    def refresh(self) -> None:
        ui, settings, segmentation = self.ui, self.settings, self.settings.segmentation
        if ui.phantomSection.collapsed:
            return
        ids = segment_ids(segmentation)
        if ids != list(self._editors):
            self._build_editors(ids)
        for row, segment_id in enumerate(ids):
            held, (material, amount) = content(segmentation, segment_id), self._editors[segment_id]
            ui.insertTable.setItem(
                row, 0, qt.QTableWidgetItem(segmentation.GetSegmentation().GetSegment(segment_id).GetName())
            )
            offer(
                material,
                [(_("no insert"), ""), *((from_library(name), name) for name in MATERIALS)],
                held.material if held else "",
            )
            amount.enabled = held is not None and held.material != "water"
            if amount.value != (mg_ml := held.mg_ml if held else 0):
                amount.value = mg_ml
        if self._fitted_to != self._state():
            self._fit = None
        fit = self._fit
        ui.fitButton.enabled = ui.reportButton.enabled = bool(ids and settings.low) and not self.context.runner.is_busy
        ui.saveCalibrationButton.enabled = fit is not None and not fit.suspects
        ui.fitChartBox.enabled = fit is not None
        offer(
            ui.fitChartBox, ((title, title) for title in (fit_charts(fit) if fit else ())), ui.fitChartBox.currentText
        )
        if fit is None:
            ui.fitLabel.text = _("Draw an ROI in each insert, and say what it holds.")
        elif fit.suspects:
            names = ", ".join(insert.region.name for insert in fit.suspects)
            ui.fitLabel.text = "⚠ " + _("Mislabelled? {names}. Correct that, and fit again.").format(names=names)
        else:
            ui.fitLabel.text = _("Fitted: {calibration}. Largest residual: {residual:.0f} HU.").format(
                calibration=fit.calibration.describe(), residual=abs(fit.residuals_hu).max()
            )

    def _state(self) -> object:
        """All that a fit depends on, so that a stale one cannot be saved."""
        settings, segmentation = self.settings, self.settings.segmentation
        inserts = [
            (
                content(segmentation, one),
                (layer := segmentation.GetBinaryLabelmapInternalRepresentation(one)) and layer.GetMTime(),
            )
            for one in segment_ids(segmentation)
        ]
        placed = placement(segmentation, settings.low, settings.high)
        return settings.low, settings.high, settings.low_energy, settings.high_energy, inserts, placed

    def _build_editors(self, ids: list[str]) -> None:
        table = self.ui.insertTable
        table.setColumnCount(3)
        table.setHorizontalHeaderLabels([_("ROI"), _("Material"), "mg/mL"])
        table.setRowCount(len(ids))
        self._editors = {}
        for row, segment_id in enumerate(ids):
            material, amount = self._editors[segment_id] = qt.QComboBox(), qt.QDoubleSpinBox()
            amount.maximum, amount.keyboardTracking = 2000, False
            for column, editor in enumerate((material, amount), 1):
                table.setCellWidget(row, column, editor)
                table.setColumnWidth(column, 100)
            self.on(material, "activated(int)", partial(self._on_edit, segment_id))
            self.on(amount, "valueChanged(double)", partial(self._on_edit, segment_id))
        table.setColumnWidth(0, 140)

    def _on_edit(self, segment_id: str, _value: object) -> None:
        material, amount = self._editors[segment_id]
        name = material.itemData(material.currentIndex)
        set_content(
            self.settings.segmentation, segment_id, Content(name, amount.value * (name != "water")) if name else None
        )

    def _reading(self) -> Steps[PhantomScan]:
        settings = self.settings
        return reading_phantom(
            settings.low,
            settings.high,
            settings.segmentation,
            settings.energies,
            same_object=settings.same_object,
        )

    def _fitting(self) -> Steps[None]:
        state = self._state()
        scan = yield from self._reading()
        self._fit, self._fitted_to = (yield from in_background(scan.fit)), state
        self._show_chart(next(iter(fit_charts(self._fit))))

    def _show_chart(self, title: str) -> None:
        assert self._fit is not None
        show_chart(title, (_("nominal [mg/mL]"), "HU"), fit_charts(self._fit)[title])

    def _on_save(self) -> None:
        assert self._fit is not None
        if path := self.ask_file_to_save(_("Save the calibration"), "calibration.json"):
            calibration = self._fit.calibration
            calibration.save(path, overwrite=True)
            self.settings.calibration = json.dumps(calibration.to_dict())
            message = _("Saved. It is used for these volumes.")
            if remember(calibration):
                message = _(
                    "Saved. It is used for these volumes, and for later scans from {scanner} at these energies."
                )
            self.context.say(message.format(scanner=calibration.scanner))

    def _on_report(self) -> None:
        if path := self.ask_file_to_save(_("Save the report"), "phantom-report.html"):
            self.context.run(self._reporting(path))

    def _reporting(self, path: str) -> Steps[None]:
        scan, options = (yield from self._reading()), self.settings.options
        chosen = {name: options[name] for name in ("method", "calibration", "weights")}
        page = yield from with_progress(
            lambda report: phantom_report(scan, progress=lambda done, total: report(done / total), **chosen)
        )
        page.save(path, overwrite=True)
        self.context.say(f"{page.summary}\n" + _("Wrote {path}").format(path=path))
