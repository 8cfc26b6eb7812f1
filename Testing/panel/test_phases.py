"""No figure outlives the ROI, the reference, the calibration or the exam that it stands for."""

from dataclasses import replace

import pytest
import slicer
from PySide6 import QtWidgets

from MaterialDecompositionLib.scene.rois import rois_of
from Testing.harness.application import Questions
from Testing.harness.dicom import load_volume
from Testing.support.dicom import study_slices
from Testing.support.nodes import load, load_dicom, ras, segment, use, volume_names
from Testing.support.painted import CALIBRATION, HA_AT, IODINE_AT, WATER_AT, disc, painted_hu

ROD, WATER = ras(IODINE_AT, 4), ras(WATER_AT, 4)


def slices(iodine, phase="Venous", time="101540", date="20270101", patient="A"):
    tags = {"PatientID": patient, "StudyInstanceUID": f"1.2.{ord(patient)}.{date}", "StudyDate": date}
    names = [f"{phase} {energy}" for energy in ("50keV", "100keV")]
    return study_slices(painted_hu(iodine=iodine - 4, slices=9), names, AcquisitionTime=time, **tags)


def load_scan(folder, *arguments, **options):
    return [load_dicom(folder, series) for series in slices(*arguments, **options)]


def approx(*values):
    """The rod looks the same on every slice, so a copy may land on the next one, which holds 1 mg/mL more or less."""
    return pytest.approx(list(values), abs=1.1)


@pytest.fixture
def a_reader(a_user, tmp_path):
    """Has a circle on the rod, which holds 6 mg/mL in this phase, 12 before and 4 after it."""
    for scan in ((12, "Arterial", "101500"), (6,), (4, "Delayed", "102000")):
        load_scan(tmp_path, *scan)
    a_user.choose("methodBox", "LS-MD")
    a_user.click("decomposeButton")
    a_user.draw("circleButton", ROD)
    return a_user


def test_a_copy_follows_its_original_whichever_phases_were_compared_meanwhile(a_reader):
    a_reader.choose("compareBox", "Arterial")
    a_reader.choose("scanBox", "Arterial")
    a_reader.choose("compareBox", "Delayed")
    assert a_reader.figures() == approx(12, 4)
    a_reader.choose("scanBox", "Venous")
    a_reader.view().drag(ROD, WATER)
    a_reader.choose("scanBox", "Delayed")
    assert a_reader.figures() == approx(0)
    a_reader.choose("resultBox", "Venous")
    a_reader.panel.settings.segmentation.GetSegmentation().RemoveAllSegments()
    a_reader.choose("scanBox", "Arterial")
    assert a_reader.table() == []


def test_a_corrected_copy_stays_while_other_rois_are_looked_at(a_reader):
    own = a_reader.panel.settings.segmentation
    a_reader.choose("compareBox", "Arterial")
    a_reader.view("Slice5").drag(ROD, WATER)
    use(a_reader, {"organ": disc(HA_AT, 4)})
    assert [row["ROI"] for row in a_reader.table()] == ["organ"]
    a_reader.choose("segmentationSelector", own.GetName())
    assert a_reader.figures() == approx(6, 0)


def test_both_phases_divide_by_the_roi_that_has_the_star(a_reader):
    a_reader.draw("aortaButton", ras(IODINE_AT, 7))
    a_reader.choose("compareBox", "Arterial")
    a_reader.choose("compareBox", "None")
    a_reader.click_cell(0, -2)
    a_reader.choose("compareBox", "Arterial")
    assert a_reader.figures("Iodine / reference")[:2] == [1, 1]


def test_both_phases_have_the_same_calibration(a_reader, tmp_path):
    a_reader.choose("compareBox", "Arterial")
    replace(CALIBRATION, iodine=tuple(1.1 * slope for slope in CALIBRATION.iodine)).save(tmp_path / "c.json")
    a_reader.click("calibrationButton", answer=tmp_path / "c.json")
    a_reader.click("decomposeButton")
    first, second = (result.calibration.iodine for result in a_reader.panel.settings.shown_results)
    assert first == second != CALIBRATION.iodine


def test_the_editor_paints_the_selected_roi_and_only_in_its_own_row(a_reader):
    a_reader.choose("compareBox", "Arterial")
    a_reader.draw("paintButton", ROD, view="Slice5")
    assert "ROI 1: empty" in a_reader["warningLabel"].text()
    a_reader.choose("scanBox", "Arterial")
    assert a_reader["segmentEditor"]._node.GetSelectedSegmentID() == rois_of(a_reader.result.phase)[1].segment_id


def test_trouble_in_the_compared_phase_leaves_this_ones_figures_and_stops_the_export(a_reader):
    a_reader.choose("compareBox", "Arterial")
    slicer.mrmlScene.RemoveNode(a_reader.panel.settings.shown_results[1].ha)
    a_reader.wait()
    assert (a_reader.table()[0]["Iodine"], a_reader.table()[0]["Arterial"]) == ("6.0", "…")
    assert "deleted" in a_reader.message and not a_reader["exportButton"].isEnabled()


def test_an_earlier_exam_is_named_as_such_everywhere_and_gets_no_haematocrit(a_user, tmp_path):
    load_scan(tmp_path, 12, date="20260101")
    load_scan(tmp_path, 6)
    a_user.choose("methodBox", "LS-MD")
    a_user.click("decomposeButton")
    a_user.draw("aortaButton", ROD)
    a_user.choose("compareBox", "Venous 50/100 keV · 2026-01-01")
    a_user.type("haematocritBox", "40")
    a_user.choose("mapBox4", "Extracellular")
    assert a_user.captions()[4].startswith("Venous, 12 months earlier")
    assert a_user.shown("Slice4")[1] and a_user.shown("Slice8") == [None, None]
    a_user.click("sentencesButton")
    assert "Aorta, venous, 12 months earlier: " in QtWidgets.QApplication.clipboard().text()
    a_user.click("reportPageButton", answer=tmp_path / "report.html")
    assert "12 months earlier" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_chart_goes_with_its_patient_and_no_two_maps_share_a_name(a_reader, tmp_path):
    a_reader["kevSlider"].setValue(60)
    a_reader.click("curveButton")
    load_scan(tmp_path, 9, patient="B")
    a_reader["kevSlider"].setValue(55)
    a_reader.click("decomposeButton")
    a_reader["kevSlider"].setValue(60)
    a_reader.wait()
    assert slicer.util.getNodesByClass("vtkMRMLPlotSeriesNode") == []
    assert slicer.app.layoutManager().layout == slicer.vtkMRMLLayoutNode.SlicerLayoutTwoOverTwoView
    assert len(set(volume_names())) == len(volume_names())


def test_a_patient_who_is_loaded_after_a_scene_is_news(a_reader, tmp_path):
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    a_reader.window.leave()
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    load_scan(tmp_path, 9, patient="B")
    a_reader.window.enter()
    a_reader.wait()
    assert (" B " in a_reader["patientLabel"].text(), a_reader.table()) == (True, [])


def test_a_series_that_is_loaded_twice_is_offered_once(a_user, tmp_path):
    for series in slices(6):
        load_dicom(tmp_path, series)
        load_volume(series)
    a_user.wait()
    assert a_user.choices("scanBox") == ["Venous 50/100 keV"]


def test_volumes_without_headers_are_compared_only_on_the_users_word(a_user):
    for name in ("smith", "jones"):
        load(painted_hu(slices=9), (f"{name} low", f"{name} high"))
        a_user.choose("methodBox", "LS-MD")
        assert (a_user.panel.settings.high.GetName(), a_user.result) == (f"{name} high", None)
        a_user.type("lowEnergyEdit", "50keV")
        a_user.type("highEnergyEdit", "100keV")
        a_user.click("decomposeButton")
    Questions.answer = False
    a_user.choose("compareBox", a_user.choices("compareBox")[1])
    assert (len(Questions.asked), a_user.panel.settings.compared) == (1, None)


def test_a_segmentation_of_another_scan_is_asked_about_and_a_bone_mask_is_refused(a_reader):
    (arterial,) = [one for one in a_reader.panel.context.chooser.offers if one.label == "Arterial"]
    segment(arterial.nodes[0], {"organ": disc(HA_AT, 4)}).SetName("Organs")
    Questions.answer = False
    a_reader.choose("segmentationSelector", "Organs")
    assert (len(Questions.asked), a_reader.table()[0]["ROI"]) == (1, "Circle 1")
    a_reader.choose("methodBox", "context-net")
    a_reader.click("decomposeButton")
    a_reader.choose("segmentationSelector", a_reader.result.bone.GetName())
    assert "is a bone mask" in a_reader.message
