"""Key images, the report, and the export to a folder or to Slicer's DICOM database."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ..core.errors import AlreadyExistsError, DecompositionError
from ..core.quantities import IODINE, VIRTUAL_NON_CONTRAST
from ..export.formats import FORMATS
from ..maps.table import MAPS, Request, request
from ..referral.key_images import KeyView
from ..referral.reading import PhaseReading
from ..referral.report import report
from ..scene.exporting import exporting
from ..scene.key_views import KeptView
from ..scene.referring import adding_to_database, reading_maker, writing
from ..scene.result import Result
from ..scene.steps import Steps, in_background
from ..scene.volumes import Node
from .section import Section, from_library, offer, offer_ticks, toggled

_DEFAULT_MAPS = (IODINE.file_stem, VIRTUAL_NON_CONTRAST.file_stem)
_WHOLE_RESULT, _FORGET = "whole", "forget"
_IN_DATABASE = "MaterialDecomposition.InDatabase"


class ExportSection(Section):
    """It takes every phase that is shown."""

    def connect(self) -> None:
        ui = self.ui
        formats = {
            "dicom": _("DICOM CT series"),
            "parametric-map": _("DICOM Parametric Maps"),
            "nrrd": "NRRD",
            "nifti": "NIfTI",
            _WHOLE_RESULT: _("The whole result, for Python"),
        }
        offer(ui.formatBox, ((text, name) for name, text in formats.items()), "dicom")
        self.on_choice(ui.formatBox, lambda name: None)
        self.on_choice(ui.keyViewBox, self._on_key_view)
        self.on_choice(ui.exportMapsBox, lambda name: setattr(self.settings, "export_maps", toggled(self._maps, name)))
        self.on(ui.reportPageButton, "clicked()", self._on_report)
        self.on(ui.exportButton, "clicked()", self._on_export)
        self.on(ui.databaseButton, "clicked()", self._on_database)

    def refresh(self) -> None:
        ui, context, results = self.ui, self.context, self.settings.shown_results
        is_ready = bool(results) and context.measuring.is_complete and not context.runner.is_busy
        ui.keyViewBox.enabled = ui.reportPageButton.enabled = ui.exportButton.enabled = is_ready
        ui.databaseButton.enabled = is_ready and FORMATS.get(self._format) == ""
        for widget in (ui.keyImagesCheckBox, ui.measurementsCheckBox, ui.reportCheckBox, ui.exportMapsBox):
            widget.enabled = self._format != _WHOLE_RESULT
        labels = {name: from_library(row.quantity.label) for name, row in MAPS.items()}
        title = ", ".join(labels.get(name, name) for name in self._maps) or _("No maps")
        offer_ticks(ui.exportMapsBox, title, ((label, name) for name, label in labels.items()), self._maps)
        count = sum(len(result.phase.key_views or ()) for result in results)
        title = _("Key images: {count} kept").format(count=count) if count else _("Key images: the iodine in each ROI")
        keep = _("Keep view {number}: {phase} · {map}")
        views = [
            (keep.format(number=number, phase=self.settings.label_of(result.phase), map=labels[view.map_name]), name)
            for number, (name, (result, view)) in enumerate(self._views().items(), 1)
        ]
        offer(ui.keyViewBox, [(title, ""), *views, (_("Forget those that are kept"), _FORGET)], "")

    @property
    def _format(self) -> str:
        return self.ui.formatBox.itemData(self.ui.formatBox.currentIndex)

    @property
    def _maps(self) -> tuple[str, ...]:
        return _DEFAULT_MAPS if self.settings.export_maps is None else self.settings.export_maps

    def _views(self) -> dict[str, tuple[Result, KeptView]]:
        """Those that could be kept as they are now, by name."""
        screen, rows = self.context.screen, zip(self.settings.shown_results, self.context.screen.names, strict=False)
        found = {name: (result, KeptView.of(name, screen.layers(name), result)) for result, row in rows for name in row}
        return {name: (result, view) for name, (result, view) in found.items() if view}

    def _on_key_view(self, name: str) -> None:
        if name == _FORGET:
            for result in self.settings.shown_results:
                result.phase.key_views = None
        elif name in (views := self._views()):
            result, view = views[name]
            result.phase.key_views = (*(result.phase.key_views or ()), view.as_text())

    def _on_report(self) -> None:
        if path := self.ask_file_to_save(_("Save the report"), "report.html"):
            self.context.run(self._reporting(path))

    def _on_export(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(self.context.widget, _("Export into")):
            self.context.run(self._exporting(Path(folder)))

    def _on_database(self) -> None:
        records = [result.record for result in self.settings.shown_results]
        question = _("This result is in the DICOM database already. Add it again, as further series?")
        if not any(one.GetAttribute(_IN_DATABASE) for one in records) or slicer.util.confirmOkCancelDisplay(question):
            self.context.run(self._adding_to_database(records))

    def _reporting(self, path: str) -> Steps[None]:
        (readings, views), identifiers = (yield from self._reading()), self.ui.identifiersCheckBox.checked
        page = yield from in_background(lambda: report(readings, views, identifiers=identifiers))
        page.save(path, overwrite=True)
        self.context.say(_("Wrote {path}").format(path=path))

    def _exporting(self, folder: Path) -> Steps[None]:
        write: Callable[..., Steps[Any]]
        if self._format == _WHOLE_RESULT:
            write = partial(self._exporting_whole, folder)
        else:
            readings, views = yield from self._reading()
            write = partial(writing, folder, readings, views=views, **self._options())
        try:
            yield from write()
        except AlreadyExistsError:
            question = _("This folder holds an earlier export, perhaps of another patient. Replace that as a whole?")
            if not slicer.util.confirmOkCancelDisplay(question):
                return
            yield from write(overwrite=True)
        self.context.say(_("Wrote {path}").format(path=folder))

    def _exporting_whole(self, folder: Path, *, overwrite: bool = False) -> Steps[None]:
        """With two phases, each gets a folder of its own."""
        results = self.settings.shown_results
        places = [folder] if len(results) == 1 else [folder / "scan", folder / "compared"]
        for result, place in zip(results, places, strict=True):
            yield from exporting(result, place, format="nrrd", overwrite=overwrite)

    def _adding_to_database(self, records: list[Node]) -> Steps[None]:
        readings, views = yield from self._reading()
        count = yield from adding_to_database(readings, views=views, **self._options() | {"report": False})
        for record in records:
            record.SetAttribute(_IN_DATABASE, "1")
        message = _("Added {count} files to the study. In the DICOM module, right-click their series to send them.")
        self.context.say(message.format(count=count))

    def _options(self) -> dict[str, Any]:
        ui, result = self.ui, self.settings.shown_results[0]
        return {
            "maps": [self._request(result, name) for name in self._maps],
            "key_images": ui.keyImagesCheckBox.checked,
            "measurements": ui.measurementsCheckBox.checked,
            "report": ui.reportCheckBox.checked,
            "identifiers": ui.identifiersCheckBox.checked,
            "format": self._format,
        }

    def _reading(self) -> Steps[tuple[list[PhaseReading], list[KeyView] | None]]:
        """All phases' ROIs are taken at one moment, so that an edit during the export is in none or in all."""
        each = []
        for index, result in enumerate(self.settings.shown_results):
            kept = [KeptView.from_text(text) for text in result.phase.key_views or ()]
            asked = [
                request(one.map_name, kev=one.kev) if one.kev else self._request(result, one.map_name) for one in kept
            ]
            each.append(
                reading_maker(
                    result,
                    self.settings.label_of(result.phase),
                    self.context.measuring.current(result),
                    list(zip(kept, asked, strict=True)),
                    index,
                )
            )
        made = yield from in_background(lambda: [make() for make in each])
        return [one for one, _views in made], [view for _one, views in made for view in views] or None

    def _request(self, result: Result, name: str) -> Request:
        try:
            return self.context.measuring.request(result, name)
        except DecompositionError as error:
            raise DecompositionError(f"{name}: {error}") from error
