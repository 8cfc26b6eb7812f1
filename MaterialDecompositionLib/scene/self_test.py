"""The module's self-test: a simulated scan, through the logic, to an ROI's figures."""

import importlib.util
from typing import Any

import numpy as np
import slicer

from ..methods.table import METHODS, has_torch
from ..simulation.phantoms import abdomen_phantom
from .round_rois import new_segmentation
from .sample import adding_sample
from .segments import labelmap_from
from .steps import finish
from .volumes import Node, ijk_to_ras

_SIZE = 256
_AORTA_MG_ML = 11.0


def run_self_test(test: Any, logic: Any) -> None:
    """`test` is the unittest case to report through."""
    low, high = finish(adding_sample(_SIZE))
    segmentation = new_segmentation(low)
    aorta = segmentation.GetSegmentation().AddEmptySegment("", "aorta")
    labelmap = labelmap_from(abdomen_phantom().region("aorta", _SIZE)[None], np.array([0, 0, 3]), ijk_to_ras(low))
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(labelmap, segmentation, aorta)
    for name, method in METHODS.items():
        if method.needs_torch and not has_torch():
            test.delayDisplay(f"{method.label} is skipped, because PyTorch is not installed.")
            continue
        result = logic.decompose(low, high, method=name)
        table = logic.statistics(result, segmentation).GetTable()
        row = {
            table.GetColumnName(index): table.GetValue(0, index).ToDouble()
            for index in range(table.GetNumberOfColumns())
        }
        # The methods that need no torch are the linear ones, which read blood about 3 mg/mL too low.
        test.assertAlmostEqual(row["Iodine mean [mg/mL]"], _AORTA_MG_ML, delta=1 if method.needs_torch else 4)
        if importlib.util.find_spec("SegmentStatistics"):
            _compare_with_segment_statistics(test, row, result.iodine, segmentation, aorta)
        test.delayDisplay(f"{method.label} reads {row['Iodine mean [mg/mL]']:.1f} of {_AORTA_MG_ML:g} mg/mL.")


def _compare_with_segment_statistics(
    test: Any, row: dict[str, float], volume: Node, segmentation: Node, segment_id: str
) -> None:
    import SegmentStatistics

    logic = SegmentStatistics.SegmentStatisticsLogic()
    logic.getParameterNode().SetParameter("Segmentation", segmentation.GetID())
    logic.getParameterNode().SetParameter("ScalarVolume", volume.GetID())
    logic.computeStatistics()
    theirs = logic.getStatistics()
    for key, ours in {
        "voxel_count": "Voxels",
        "volume_cm3": "Volume [mL]",
        "mean": "Iodine mean [mg/mL]",
        "stdev": "Iodine SD [mg/mL]",
        "median": "Iodine median [mg/mL]",
        "min": "Iodine minimum [mg/mL]",
        "max": "Iodine maximum [mg/mL]",
    }.items():
        test.assertAlmostEqual(row[ours], theirs[segment_id, f"ScalarVolumeSegmentStatisticsPlugin.{key}"], delta=0.01)
