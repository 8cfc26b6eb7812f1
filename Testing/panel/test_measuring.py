import csv

import numpy as np
import pytest
import slicer
from PySide6 import QtWidgets

from MaterialDecompositionLib import Calibration
from MaterialDecompositionLib.measuring.readout import BLANK
from MaterialDecompositionLib.scene.round_rois import all_handles
from MaterialDecompositionLib.scene.segments import labelmap_from
from MaterialDecompositionLib.scene.volumes import ijk_to_ras
from Testing.support.nodes import load, ras, translation, use
from Testing.support.painted import CALIBRATION, HA_AT, IODINE_AT, WATER_AT, disc, painted_hu
from Testing.support.site import CENTRES, INSERTS, SHAPE, TRUE, phantom_hu


@pytest.fixture
def a_reader(a_user):
    load(painted_hu(slices=9, iodine=6))
    a_user.wait()
    a_user.choose("methodBox", "LS-MD")
    a_user.click("decomposeButton")
    return a_user


def first(user, column="Iodine mean [mg/mL]"):
    return user.figures(column)[0]


def plotted():
    (chart,) = slicer.util.getNodesByClass("vtkMRMLPlotChartNode")
    assert slicer.app.applicationLogic().GetSelectionNode().GetActivePlotChartID() == chart.GetID()
    series = map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes()))
    return {one.GetName(): slicer.util.arrayFromTableColumn(one.GetTableNode(), one.GetYColumnName()) for one in series}


def test_a_circle_is_moved_and_resized_by_its_handles(a_reader):
    a_reader.draw("circleButton", ras(IODINE_AT, 4))
    assert (first(a_reader), first(a_reader, "Voxels")) == pytest.approx((10, np.pi * 2.5**2), abs=2)
    rim = np.add(ras(IODINE_AT, 4), (-5, 0, 0)).tolist()
    a_reader.view().drag(rim, np.add(rim, (-4, 0, 0)).tolist())
    assert first(a_reader, "Voxels") == pytest.approx(np.pi * 4.5**2, rel=0.12)
    a_reader.view().drag(ras(IODINE_AT, 4), ras(WATER_AT, 4))
    assert (first(a_reader), first(a_reader, "Voxels")) == pytest.approx((0, np.pi * 4.5**2), rel=0.12, abs=0.05)
    a_reader.panel.settings.segmentation.GetSegmentation().RemoveAllSegments()
    a_reader.wait()
    assert (a_reader.table(), all_handles()) == ([], [])


def test_a_sphere_spans_slices_and_may_overlap_a_circle(a_reader):
    a_reader.draw("circleButton", ras(IODINE_AT, 4))
    before = a_reader.table()[0]
    a_reader.draw("sphereButton", ras((21, 23), 4))
    assert a_reader.table()[0] == before
    extremes = [a_reader.figures(f"Iodine {name} [mg/mL]")[1] for name in ("minimum", "maximum")]
    assert extremes == pytest.approx([9, 11], abs=0.1)
    assert a_reader.figures("Volume [mL]")[1] == pytest.approx(4 / 3 * np.pi * 0.5**3, rel=0.15)


def test_a_circle_lands_where_it_is_clicked_on_a_transformed_volume(a_user):
    transform = translation(30, 0, 0)
    for node in load():
        node.SetAndObserveTransformNodeID(transform.GetID())
    a_user.wait()
    a_user.click("decomposeButton")
    a_user.draw("circleButton", np.add(ras(IODINE_AT, 2), (30, 0, 0)).tolist())
    assert first(a_user) == pytest.approx(12, abs=0.3)


def test_the_table_follows_the_segment_editor_and_transforms(a_reader):
    a_reader.open("editorSection")
    editor, segmentation = a_reader["segmentEditor"], a_reader.panel.settings.segmentation
    assert (editor.segmentationNode(), editor.sourceVolumeNode()) == (segmentation, a_reader.result.low)
    segment_id = segmentation.GetSegmentation().AddEmptySegment("", "painted")
    a_reader.wait()
    assert a_reader["warningLabel"].text() == "⚠ painted: empty."
    stroke = labelmap_from(disc(IODINE_AT, 3)[None], np.array([0, 0, 2]), ijk_to_ras(a_reader.result.low))
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(stroke, segmentation, segment_id)
    assert first(a_reader) == pytest.approx(8, abs=0.1)
    segmentation.SetAndObserveTransformNodeID(translation(0, 0, 9).GetID())
    assert first(a_reader) == pytest.approx(11, abs=0.1)


def test_methods_are_compared_and_iodine_is_normalised(a_reader):
    one_slice = np.arange(9)[:, None, None]
    use(a_reader, {"lesion": disc(IODINE_AT, 3) & (one_slice == 0), "aorta": disc(IODINE_AT, 3) & (one_slice == 6)})
    a_reader.choose("methodBox", "TV-MD")
    a_reader.click("decomposeButton")
    a_reader.click_cell(1, -2)
    a_reader.click("allMethodsCheckBox")
    rows = sorted(
        ((row["ROI"], row["Method"].lower(), round(int(row["%"]) / 100, 1)) for row in a_reader.table()),
        key=lambda row: (row[2], row[1]),
    )
    assert rows == [
        ("lesion", "ls-md", 0.5),
        ("lesion", "tv-md", 0.5),
        ("aorta", "ls-md", 1),
        ("aorta", "tv-md", 1),
    ]


def test_spectral_curves_pass_through_the_scanned_values(a_reader):
    use(a_reader, {"iodine": disc(IODINE_AT, 3), "bone": disc(HA_AT, 3)})
    for _ in range(2):
        a_reader.click("curveButton")
    curves = plotted()
    assert curves["iodine"][[2, 12]] == pytest.approx(np.multiply(CALIBRATION.iodine, 10), abs=1)
    assert curves["bone"][0] == pytest.approx(400 * Calibration.for_energies("40keV", "70keV").ha[0], rel=0.01)


def test_an_roi_on_a_foreign_material_is_flagged(a_user):
    hu = painted_hu(noise_hu=8)
    hu[:, :, disc((30, 42), 5)] = np.array([1016, 888])[:, None, None]
    load(hu)
    use(a_user, {"pin": disc((30, 42), 3)})
    a_user.click("decomposeButton")
    assert (a_user.table()[0]["ROI"], a_user.table()[0]["Iodine"]) == ("pin", f"⚠ {BLANK}")
    assert "cannot be trusted" in a_user["roiTable"].item(0, 1).toolTip()
    assert "100% of it cannot be trusted" in a_user["warningLabel"].text()


def test_a_segment_named_like_a_formula_stays_text(a_reader, tmp_path):
    use(a_reader, {"=1+1": disc(IODINE_AT, 3)})
    a_reader.click("copyButton")
    a_reader.click("saveTableButton", answer=tmp_path / "rois.csv")
    copied = csv.DictReader(QtWidgets.QApplication.clipboard().text().splitlines(), delimiter="\t")
    saved = csv.DictReader((tmp_path / "rois.csv").read_text(encoding="utf-8-sig").splitlines())
    for (row,) in (copied, saved):
        assert (row["Segment"], float(row["Iodine mean [mg/mL]"])) == ("'=1+1", pytest.approx(10, abs=0.1))


def test_a_phantom_is_calibrated_and_reported_on(a_user, tmp_path):
    load(phantom_hu(), ("Phantom 80kV", "Phantom 140kV"))
    names = [name.replace("iodine 10", "rod") for name in INSERTS]
    inserts = use(a_user, {name: disc(centre, 8, SHAPE) for name, centre in zip(names, CENTRES, strict=True)})
    a_user.open("phantomSection")
    material, amount = (a_user["insertTable"].cellWidget(names.index("rod"), column) for column in (1, 2))
    a_user["insertTable"].selectRow(names.index("rod"))
    a_user.choose(material, "iodine")
    a_user.type(amount, "13")
    a_user.click("fitButton")
    assert "Mislabelled? iodine 13 (rod)" in a_user["fitLabel"].text()
    assert not a_user["saveCalibrationButton"].isEnabled()
    a_user.type(amount, "10")
    a_user.click("fitButton")
    a_user.choose("fitChartBox", "Residuals: iodine")
    assert np.abs(plotted()["low energy"]).max() < 3
    a_user.click("saveCalibrationButton", answer=tmp_path / "c.json")
    assert Calibration.load(tmp_path / "c.json").iodine == pytest.approx(TRUE.iodine, rel=0.01)
    assert "phantom" in a_user["calibrationLabel"].text()
    a_user.click("reportButton", answer=tmp_path / "report.html")
    assert "context-net" in a_user.message
    assert "iodine 10 (rod)" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert a_user["saveCalibrationButton"].isEnabled()
    inserts.SetAndObserveTransformNodeID(translation(20, 0, 0).GetID())
    a_user.wait()
    assert not a_user["saveCalibrationButton"].isEnabled(), "The fit was of segments that lay elsewhere."
