"""The self-test's checks, in their order. Each returns what it found, and builds on those before it."""

import importlib.util
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import slicer

from ..core.arrays import Floats
from ..core.quantities import IODINE
from ..methods.table import DEFAULT_METHOD, METHODS, has_torch
from ..scene.inputs import LoadedVolume
from ..scene.segmentations import is_bent
from ..scene.statistics import Measured
from ..scene.volumes import world_point
from ..simulation.sample import sample_exam
from .hands import Hands, require
from .study import PATIENT_ID, SEQUENCE_PHASE, TILTED_PHASE, as_written, write_study

_SIZE_PX = 192
_TOLERANCE_MG_ML = 0.8
_LINEAR_TOLERANCE_MG_ML = 4.0
"""The methods that need no torch read blood about 3 mg/mL too low."""
_PAINT_TOLERANCE_MM = 3.0
_EXPORTED_SERIES = 10
"""For each of two phases: key images, iodine, VNC, the report and the segmentation."""
_PAINTED = "ROI 1"
_SEGMENT_STATISTICS = {"mean": "mean", "stdev": "sd", "median": "median", "min": "minimum", "max": "maximum"}


class Checks:
    """`folder` is an empty one, and Slicer's DICOM database a temporary one."""

    def __init__(self, hands: Hands, folder: Path) -> None:
        self._hands, self._ui, self._folder = hands, hands.ui, folder
        self._exam = sample_exam(_SIZE_PX)
        self._method = METHODS[DEFAULT_METHOD if has_torch() else "tv-md"]

    def in_order(self) -> dict[str, Callable[[], str]]:
        """By title."""
        return {
            "Load a study through the DICOM module": self._load,
            "Decompose": self._decompose,
            "Place a circle": self._place_circle,
            "Paint an ROI on a tilted series": self._paint,
            "Agree with Segment Statistics": self._agree_with_segment_statistics,
            "Compare two phases": self._compare,
            "Add the reading to the DICOM database": self._export,
            "Save and reopen the scene": self._reopen,
            "Run the other methods": self._run_other_methods,
        }

    def _load(self) -> str:
        from DICOMLib import DICOMUtils

        (folder := self._folder / "study").mkdir()
        uids = write_study(self._exam, folder)
        require(DICOMUtils.importDicom(str(folder)), "The files could not be imported.")
        loaded = {phase: len(DICOMUtils.loadSeriesByUID(uids[phase])) for phase in (SEQUENCE_PHASE, TILTED_PHASE)}
        self._hands.wait()
        require(PATIENT_ID in self._ui.patientLabel.text, f"The panel names {self._ui.patientLabel.text}.")
        self._hands.choose(self._ui.scanBox, TILTED_PHASE)
        sequences = len(slicer.util.getNodesByClass("vtkMRMLSequenceNode"))
        return f"{self._ui.scanBox.count} scans from {sum(loaded.values())} volumes, {sequences} of them a sequence"

    def _decompose(self) -> str:
        self._hands.choose(self._ui.methodBox, self._method.label)
        self._hands.click(self._ui.decomposeButton)
        screen = self._hands.panel.context.screen
        shown = {screen.layers(name) for name in screen.names[0]}
        require(len(shown) == len(screen.names[0]), "The views do not show four different maps.")
        return self._method.label

    def _place_circle(self) -> str:
        self._hands.click(self._ui.aortaButton)
        self._hands.click_in_view(self._place_of("Aorta"))
        return self._reading(self._hands.measured("Aorta"), "Aorta")

    def _paint(self) -> str:
        cursor = self._place_of("Renal mass")
        self._hands.click(self._ui.paintButton)
        self._hands.click_in_view(cursor)
        self._ui.editorSection.collapsed = True
        painted = self._hands.measured(_PAINTED)
        assert painted.outline.centre_and_top, "Nothing was painted."
        off_mm = math.dist(world_point(painted.result.iodine, painted.outline.centre_and_top[0].tolist()), cursor)
        require(off_mm < _PAINT_TOLERANCE_MM, f"The paint landed {off_mm:.1f} mm from the cursor.")
        form = "under a grid transform" if is_bent(painted.result.iodine) else "with no grid transform"
        return f"{off_mm:.1f} mm from the cursor {form}; {self._reading(painted, 'Renal mass')}"

    def _agree_with_segment_statistics(self) -> str:
        if importlib.util.find_spec("SegmentStatistics") is None:
            return "skipped, because that module is absent"
        import SegmentStatistics

        aorta, logic = self._hands.measured("Aorta"), SegmentStatistics.SegmentStatisticsLogic()
        logic.getParameterNode().SetParameter("Segmentation", aorta.roi.segmentation.GetID())
        logic.getParameterNode().SetParameter("ScalarVolume", aorta.result.iodine.GetID())
        logic.computeStatistics()
        for key, name in _SEGMENT_STATISTICS.items():
            theirs = logic.getStatistics()[aorta.roi.segment_id, f"ScalarVolumeSegmentStatisticsPlugin.{key}"]
            ours = getattr(aorta.readout.figures.maps[IODINE], name)
            require(math.isclose(ours, theirs, abs_tol=0.01), f"The {name} is {ours:.3f} here and {theirs:.3f} there.")
        return "to 0.01 mg/mL"

    def _compare(self) -> str:
        self._hands.choose(self._ui.compareBox, SEQUENCE_PHASE)
        return self._reading(self._hands.measured(_PAINTED, 1), "Renal mass")

    def _export(self) -> str:
        database, study = (
            slicer.dicomDatabase,
            LoadedVolume.of(self._hands.panel.settings.low).header.text("StudyInstanceUID"),
        )
        before = len(database.seriesForStudy(study))
        self._ui.measurementsCheckBox.checked = True
        self._hands.click(self._ui.databaseButton)
        self._ui.measurementsCheckBox.checked = False
        added = len(database.seriesForStudy(study)) - before
        require(added == _EXPORTED_SERIES, f"The study gained {added} series, not {_EXPORTED_SERIES}.")
        return f"{added} series in the source study"

    def _reopen(self) -> str:
        before, path = self._hands.table(), str(self._folder / "scene.mrb")
        require(slicer.mrmlScene.WriteToMRB(path), "The scene could not be saved.")
        slicer.mrmlScene.Clear()
        self._hands.wait()
        require(not self._hands.table(), "The table outlived its scene.")
        require(slicer.mrmlScene.ReadFromMRB(path, True), "The scene could not be opened.")
        self._hands.wait()
        require(
            bool(before) and self._hands.table() == before, f"The table was {before}, and is {self._hands.table()}."
        )
        return "the table is the same"

    def _run_other_methods(self) -> str:
        self._hands.choose(self._ui.compareBox, self._ui.compareBox.itemText(0))
        readings = []
        for method in METHODS.values():
            if method is not self._method and (has_torch() or not method.needs_torch):
                self._hands.choose(self._ui.methodBox, method.label)
                self._hands.click(self._ui.decomposeButton)
                readings.append(f"{method.label} {self._reading(self._hands.measured('Aorta'), 'Aorta')}")
        return "; ".join(readings)

    def _place_of(self, finding: str) -> Floats:
        """In RAS."""
        return as_written(np.array(self._exam.finding(finding).centre_mm[TILTED_PHASE]), TILTED_PHASE) * (-1, -1, 1)

    def _reading(self, measured: Measured, finding: str) -> str:
        truth, found = self._exam.finding(finding).iodine[measured.readout.phase], measured.readout.figures.mean(IODINE)
        tolerance = _TOLERANCE_MG_ML if measured.result.method.needs_torch else _LINEAR_TOLERANCE_MG_ML
        require(
            found is not None and abs(found - truth) < tolerance, f"{measured.readout.sentence}; it holds {truth:g}."
        )
        return f"{found:.1f} of {truth:g} mg/mL"
