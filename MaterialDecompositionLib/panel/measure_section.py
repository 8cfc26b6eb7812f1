"""The table of the ROIs' figures, and their spectral curves."""

import qt

from ..core.quantities import BONE, VALID, Quantity
from ..maps.table import MAPS, request, row_named
from ..measuring.curves import spectral_curve
from ..measuring.figures import NORMALISED, STATISTICS, Row, column, volume_column, with_blood
from ..measuring.spreadsheet import as_text, columns, save_csv
from ..reporting.charts import Curve
from ..scene.measurements import measurement_of
from ..scene.plots import show_chart
from ..scene.result import Result
from ..scene.segments import segment_ids, segment_region
from ..scene.statistics import Measurer
from ..scene.steps import Steps, in_background
from .section import Section, fill_table, offer, require_blood

_ALL_MAPS = "all"
_CURVE_KEV = range(40, 141, 5)


class MeasureSection(Section):
    def connect(self) -> None:
        ui, settings = self.ui, self.settings
        self._measurer = Measurer()
        self._rows: list[Row] = []
        self.on_choice(ui.tableMapBox, lambda key: setattr(settings, "table_map", key))
        self.on_choice(ui.referenceBox, lambda segment: setattr(settings, "reference_segment", segment))
        self.on(
            ui.haematocritBox,
            "valueChanged(int)",
            lambda value: setattr(settings, "haematocrit_percent", str(value or "")),
        )
        self.on(ui.compareCheckBox, "toggled(bool)", lambda on: setattr(settings, "compare", "yes" if on else ""))
        self.on(ui.curveButton, "clicked()", lambda: self.context.run(self._plotting_curves()))
        self.on(
            ui.copyButton, "clicked()", lambda: qt.QApplication.clipboard().setText(as_text(self._rows, delimiter="\t"))
        )
        self.on(ui.saveTableButton, "clicked()", self._on_save)

    def refresh(self) -> None:
        ui, settings, segmentation = self.ui, self.settings, self.settings.segmentation
        names = {one: segmentation.GetSegmentation().GetSegment(one).GetName() for one in segment_ids(segmentation)}
        reference = settings.reference_segment if settings.reference_segment in names else ""
        offer(ui.referenceBox, [("none", ""), *((name, one) for one, name in names.items())], reference)
        tabled = self._tabled()
        shown = tabled.get(settings.table_map)
        offer(
            ui.tableMapBox,
            [*((one.heading, key) for key, one in tabled.items()), ("All maps", _ALL_MAPS)],
            settings.table_map,
        )
        ui.compareCheckBox.checked = bool(settings.compare)

        results = self._results()
        ui.haematocritBox.value = int(settings.haematocrit_percent or 0)
        self._rows = []
        if results and names:
            with self.context.reporting():
                self._rows = self._measure(results, reference, shown)
        for button in (ui.copyButton, ui.saveTableButton):
            button.enabled = bool(self._rows)
        ui.curveButton.enabled = bool(self._rows) and not self.context.runner.is_busy
        self._show_rows(shown, compared=len(results) > 1)

    def _tabled(self) -> dict[str, Quantity]:
        """The maps that the table can show, by their rows' keys."""
        kev = self.settings.parameters["kev"]
        return {
            row.quantity.key: request(name, kev=kev).quantity if "kev" in row.parameters else row.quantity
            for name, row in MAPS.items()
            if row.quantity not in (VALID, BONE)
        }

    def _measure(self, results: list[Result], reference: str, shown: Quantity | None) -> list[Row]:
        settings, maps = self.settings, [shown.file_stem] if shown else []
        if shown and "blood_iodine" in row_named(shown.key).parameters:
            require_blood(
                with_blood(settings.parameters, self._measurer.reference(results[0], settings.segmentation, reference))
            )
        parameters = settings.parameters if shown and row_named(shown.key).parameters else {}
        return self._measurer.rows(results, settings.segmentation, reference, maps, parameters)

    def _results(self) -> list[Result]:
        """To compare, all that were made from the same low volume."""
        current = self.settings.current_result
        if current is None:
            return []
        return [
            one
            for one in Result.all()
            if one == current or (self.settings.compare and one.low and one.low is current.low)
        ]

    def _show_rows(self, shown: Quantity | None, *, compared: bool) -> None:
        headings = {"Segment": "Segment"} | ({"Method": "Method"} if compared else {})
        if shown:
            statistics = [(column(shown, name), name[0].upper() + name[1:]) for name in STATISTICS]
            if shown.dtype == "uint8":
                statistics = [(volume_column(shown), f"{shown.label} mL")]
            headings |= dict(statistics[:2])
            if NORMALISED in columns(self._rows):
                headings[NORMALISED] = "Iodine ÷ ref."
            headings |= dict(statistics[2:]) | {"Voxels": "Voxels", "Volume [mL]": "mL", "Invalid voxels": "Invalid"}
        else:
            headings |= {name: name for name in columns(self._rows) if name != "Warning"}
        cells = [[_cell(row.get(name)) for name in headings] for row in self._rows]
        warnings = []
        for row, line in zip(self._rows, cells, strict=True):
            if row["Warning"]:
                line[0] = f"⚠ {line[0]}"
                warnings.append(f"{', '.join(line[: 1 + compared])}: {row['Warning']}.")
        fill_table(self.ui.roiTable, list(headings.values()), cells)
        self.ui.warningLabel.text = "\n".join(warnings)
        self.ui.warningLabel.visible = bool(warnings)

    def _on_save(self) -> None:
        if path := self.ask_file_to_save("Save the table", "rois.csv"):
            save_csv(self._rows, path, overwrite=True)

    def _plotting_curves(self) -> Steps[None]:
        result, segmentation = self.settings.current_result, self.settings.segmentation
        assert result is not None
        measurement = measurement_of(result)
        regions = [segment_region(segmentation, one, result.iodine) for one in segment_ids(segmentation)]
        found = yield from in_background(lambda: [spectral_curve(one, measurement, _CURVE_KEV) for one in regions])
        curves = [Curve(region.name, _CURVE_KEV, hu) for region, hu in zip(regions, found, strict=True) if hu]
        show_chart("Spectral curves", ("keV", "HU"), curves)


def _cell(value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.2f}"
    return "" if value is None else str(value)
