"""Writing a result for the PACS, or as files."""

from pathlib import Path

import qt

from ..scene.exporting import exporting
from ..scene.result import Result
from ..scene.steps import Steps
from .section import Section, offer

_FORMATS = {"dicom": "DICOM CT series", "parametric-map": "DICOM Parametric Maps", "nrrd": "NRRD", "nifti": "NIfTI"}


class ExportSection(Section):
    def connect(self) -> None:
        offer(self.ui.formatBox, ((text, name) for name, text in _FORMATS.items()), "dicom")
        self.on(self.ui.exportButton, "clicked()", self._on_export)

    def refresh(self) -> None:
        self.ui.exportButton.enabled = self.settings.current_result is not None and not self.context.runner.is_busy

    def _on_export(self) -> None:
        result = self.settings.current_result
        if result and (folder := qt.QFileDialog.getExistingDirectory(self.context.widget, "Export the maps into")):
            self.context.run(self._exporting(result, Path(folder)))

    def _exporting(self, result: Result, folder: Path) -> Steps[None]:
        box = self.ui.formatBox
        yield from exporting(result, folder, format=box.itemData(box.currentIndex))
        self.context.say(f"Wrote the maps to {folder}")
