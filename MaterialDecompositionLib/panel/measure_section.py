"""The table of the ROIs' figures, and their spectral curves."""

import qt
import slicer

from ..core.quantities import MAPS, UNCERTAINTY
from ..measuring.figures import STATISTICS, Row, column
from ..measuring.spreadsheet import as_text, columns, save_csv
from ..reporting.charts import Curve
from ..scene.decomposing import derived_images, preparing
from ..scene.plots import show_chart
from ..scene.result import Result
from ..scene.segments import segment_ids, segment_region
from ..scene.statistics import NORMALISED, Measurer
from ..scene.steps import Steps
from .section import Section, fill_table, offer

_SHOWN = {quantity.key: quantity for quantity in (*MAPS, UNCERTAINTY)}
_ALL_MAPS = "all"
_CURVE_KEV = range(40, 141, 5)


class MeasureSection(Section):
    def connect(self) -> None:
        ui, settings = self.ui, self.settings
        self._measurer = Measurer()
        self._rows: list[Row] = []
        self.on_choice(ui.tableMapBox, lambda key: setattr(settings, "table_map", key))
        self.on_choice(ui.referenceBox, lambda segment: setattr(settings, "reference_segment", segment))
        self.on(ui.compareCheckBox, "toggled(bool)", lambda on: setattr(settings, "compare", "yes" * on))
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
        offer(
            ui.tableMapBox,
            [*((one.heading, key) for key, one in _SHOWN.items()), ("All maps", _ALL_MAPS)],
            settings.table_map,
        )
        ui.compareCheckBox.checked = bool(settings.compare)

        results = self._results()
        self._rows = self._measurer.rows(results, segmentation, reference) if results and names else []
        for button in (ui.copyButton, ui.saveTableButton):
            button.enabled = bool(self._rows)
        ui.curveButton.enabled = bool(self._rows) and not self.context.runner.is_busy
        self._show_rows(compared=len(results) > 1)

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

    def _show_rows(self, *, compared: bool) -> None:
        headings = {"Segment": "Segment"} | ({"Method": "Method"} if compared else {})
        if quantity := _SHOWN.get(self.settings.table_map):
            statistics = [(column(quantity, name), name[0].upper() + name[1:]) for name in STATISTICS]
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
        derived = derived_images(result, (yield from preparing(result)))
        curves = []
        for segment_id in segment_ids(segmentation):
            region = segment_region(segmentation, segment_id, result.iodine)
            if hu := derived.spectral_curve(region, slicer.util.arrayFromVolume(result.valid), _CURVE_KEV):
                curves.append(Curve(region.name, _CURVE_KEV, hu))
        show_chart("Spectral curves", ("keV", "HU"), curves)


def _cell(value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.2f}"
    return "" if value is None else str(value)
