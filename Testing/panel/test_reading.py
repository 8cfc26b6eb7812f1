"""Reading the sample exam: the ROIs, their table, and a second phase."""

import numpy as np
import pytest
import slicer
from PySide6 import QtWidgets

from MaterialDecompositionLib.scene.rois import rois_of
from MaterialDecompositionLib.scene.round_rois import all_handles
from MaterialDecompositionLib.simulation.sample import sample_exam
from Testing.harness.application import Questions
from Testing.support.exam import SHIFT_MM, true_iodine, write_exam
from Testing.support.nodes import load, ras, rows_of, use
from Testing.support.painted import HA_AT, IODINE_AT, WATER_AT, disc, painted_hu

FINDINGS = sample_exam(32)


def place_of(name, phase="Venous"):
    return tuple((np.add(FINDINGS.finding(name).centre_mm[phase], SHIFT_MM[phase]) * (-1, -1, 1)).tolist())


def labels():
    nodes = [node for node in slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode") if node not in all_handles()]
    return [node.GetNthControlPointLabel(index) for node in nodes for index in range(node.GetNumberOfControlPoints())]


@pytest.fixture
def a_reader(a_user, tmp_path):
    """Has drawn the aorta and the mass in a study whose phases lie 25 mm apart."""
    from DICOMLib import DICOMUtils

    DICOMUtils.importDicom(write_exam(tmp_path / "study"))
    (study,) = slicer.dicomDatabase._studies
    DICOMUtils.loadSeriesByUID(slicer.dicomDatabase.seriesForStudy(study))
    a_user.click("decomposeButton")
    a_user.draw("aortaButton", place_of("Aorta"))
    a_user.draw("circleButton", place_of("Renal mass"))
    return a_user


@pytest.fixture
def a_painter(a_user):
    load(painted_hu(slices=9, iodine=6))
    a_user.choose("methodBox", "LS-MD")
    a_user.click("decomposeButton")
    return a_user


def test_five_clicks_give_the_iodine_of_a_mass_and_its_share_of_the_aorta(a_user):
    a_user.click("sampleButton")
    assert a_user.shown("Red")[0] is a_user.panel.settings.low
    a_user.click("decomposeButton")
    for button, name in (("aortaButton", "Aorta"), ("circleButton", "Renal mass")):
        a_user.draw(button, np.multiply(FINDINGS.finding(name).centre_mm["Venous"], (-1, -1, 1)).tolist())
    aorta, mass = a_user.table()
    assert (aorta["ROI"], aorta["%"], int(mass["%"])) == ("Aorta", "100", pytest.approx(18, abs=5))
    assert (int(mass["CT"]), int(mass["VNC"])) == pytest.approx((63, 43), abs=8)
    assert labels() == [f"Aorta\n{aorta['Iodine']}", f"Circle 1 10 mm\n{mass['Iodine']}"]
    a_user.click_cell(1, 0, rename_to="Mass")
    a_user.click("sentencesButton")
    assert QtWidgets.QApplication.clipboard().text().splitlines()[1] == (
        f"Mass, venous: {mass['CT']} HU, VNC {mass['VNC']} HU, iodine {mass['Iodine']} mg/mL, {mass['%']} % of aorta"
    )


def test_compare_carries_the_rois_both_ways_and_follows_their_changes(a_reader, tmp_path):
    def truth(*names):
        return pytest.approx([true_iodine(name, phase) for name in names for phase in ("Venous", "Arterial")], abs=0.5)

    a_reader.choose("compareBox", "Arterial")
    assert [caption.split(" · ")[0] for caption in a_reader.captions()] == ["Venous"] * 4 + ["Arterial"] * 4
    assert a_reader.figures() == truth("Aorta", "Renal mass")
    assert a_reader.figures("Iodine / reference")[2:] == pytest.approx([0.8 / 4.5, 2.4 / 9.6], abs=0.05)
    assert a_reader["roiTable"].horizontalScrollBar().maximum() == 0
    heights = [a_reader.view(name).mrmlSliceNode().GetSliceOffset() for name in ("Red", "Slice5")]
    assert heights == pytest.approx([place_of("Renal mass", phase)[2] for phase in ("Venous", "Arterial")], abs=3)

    a_reader.view().drag(place_of("Renal mass"), (*place_of("Hyperdense cyst")[:2], place_of("Renal mass")[2]))
    a_reader.draw("sphereButton", place_of("Renal mass", "Arterial"), view="Slice5")
    assert a_reader.figures() == truth("Aorta", "Hyperdense cyst", "Renal mass")

    a_reader.choose("scanBox", "Arterial")
    assert a_reader["compareBox"].currentText().startswith("Venous")
    assert [row["ROI"] for row in a_reader.table()] == ["Sphere 1", "Aorta", "Circle 1"]
    a_reader.click_cell(2, -1)
    assert [len(rois_of(result.phase)) for result in a_reader.panel.settings.shown_results] == [2, 2]


def test_an_roi_beyond_the_other_scan_says_that_it_was_not_placed(a_reader):
    slices = slicer.util.arrayFromVolume(a_reader.result.low)
    outside = np.zeros(slices.shape, bool)
    outside[8, :4, :4] = True
    rois = use(a_reader, {"in the air": outside})
    a_reader.choose("compareBox", "Arterial")
    assert "in the air, Arterial: not placed: " in a_reader["warningLabel"].text()
    source, target = a_reader.panel.settings.shown_results
    carried = a_reader.logic.carry(rois, source, target)
    assert rows_of(a_reader.logic.statistics(target, carried))[0]["Warning"].startswith("not placed: ")
    assert rois.GetSegmentation().GetNumberOfSegments() == 1


def test_only_the_selected_roi_has_handles_and_a_click_jumps_to_it(a_painter):
    for place, index in ((IODINE_AT, 1), (WATER_AT, 7)):
        a_painter.draw("circleButton", ras(place, index))
    assert [handles.GetDisplayVisibility() for handles in all_handles()] == [0, 1]
    a_painter.click_cell(0, 1)
    assert [handles.GetDisplayVisibility() for handles in all_handles()] == [1, 0]
    assert a_painter.view("Yellow").mrmlSliceNode().GetSliceOffset() == pytest.approx(ras(IODINE_AT, 1)[2])


def test_colours_do_not_repeat(a_painter):
    for _ in range(14):
        a_painter.click("paintButton")
    colours = np.array([roi.segment.GetColor() for roi in rois_of(a_painter.result.phase)])
    assert np.linalg.norm(colours[:, None] - colours, axis=-1)[np.triu_indices(14, 1)].min() > 0.05


def test_a_painted_roi_is_deleted_only_after_asking(a_painter):
    use(a_painter, {"<b>rod</b>": disc(IODINE_AT, 3), "bone": disc(HA_AT, 3)})
    assert "&lt;b&gt;rod" in a_painter["roiTable"].item(0, 0).toolTip()
    for answer, left in ((False, ["<b>rod</b>", "bone"]), (True, ["bone"])):
        Questions.answer = answer
        a_painter.click_cell(0, -1)
        assert [row["ROI"] for row in a_painter.table()] == left
