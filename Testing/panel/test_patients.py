"""ROIs, results and views belong to one patient and one phase."""

import csv

import pytest
import slicer

from MaterialDecompositionLib import DecompositionError
from MaterialDecompositionLib.scene.result import Result
from Testing.support.dicom import study_slices
from Testing.support.nodes import import_dicom, load, load_dicom, ras, segment, volume_names
from Testing.support.painted import IODINE_AT, disc, painted_hu


def slices(patient, iodine, phase="Abdomen", time="101500"):
    """Every patient's series have the same names and lie in the same place."""
    tags = {"PatientID": patient, "PatientName": f"DOE^{patient}", "StudyInstanceUID": f"1.2.3.{ord(patient)}"}
    names = [f"{phase} {energy}" for energy in ("50keV", "100keV")]
    return study_slices(painted_hu(iodine=iodine), names, StudyDate="20270101", AcquisitionTime=time, **tags)


def load_scan(folder, *arguments):
    return [load_dicom(folder, series) for series in slices(*arguments)]


@pytest.fixture
def a_reader(a_user, tmp_path):
    """Has picked a volume by hand, and measured 4 mg/mL in patient A."""
    low, _ = load_scan(tmp_path, "A", 2)
    a_user.wait()
    a_user.choose("lowSelector", low.GetName())
    a_user.choose("methodBox", "LS-MD")
    a_user.click("decomposeButton")
    a_user.draw("circleButton", ras(IODINE_AT, 2))
    return a_user


@pytest.fixture
def two_phases(a_user, tmp_path):
    phases = [load_scan(tmp_path, "A", *one) for one in ((8, "Arterial", "101500"), (2, "Venous", "101540"))]
    a_user.wait()
    a_user.choose("methodBox", "LS-MD")
    return phases


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_new_patient_gets_nothing_of_the_last_ones(a_reader, tmp_path, is_elsewhere):
    first, rois = a_reader.result, a_reader.panel.settings.segmentation
    assert a_reader["patientLabel"].text() == "DOE, A · A · 2027-01-01"
    if is_elsewhere:
        a_reader.window.leave()
    second = load_scan(tmp_path, "B", 7)
    a_reader.window.enter()
    a_reader.wait()
    assert a_reader["patientLabel"].text() == "DOE, B · B · 2027-01-01"
    assert (a_reader.result, a_reader.table(), rois.GetDisplayVisibility()) == (None, [], 0)
    assert first.iodine not in a_reader.shown("Slice4")
    a_reader.click("decomposeButton")
    assert (a_reader.result.low, a_reader.table(), a_reader["compareBox"].isEnabled()) == (second[0], [], False)
    a_reader.choose("segmentationSelector", rois.GetName())
    assert "drawn on another patient: DOE, A" in a_reader.message
    a_reader.draw("circleButton", ras(IODINE_AT, 2))
    assert a_reader.figures() == pytest.approx([9], abs=0.1)

    a_reader.choose("scanBox", next(one for one in a_reader.choices("scanBox") if "DOE, A" in one))
    assert (a_reader.figures(), a_reader.shown("Slice4")[1]) == (pytest.approx([4], abs=0.1), first.iodine)
    a_reader.view().sliceLogic().GetSliceCompositeNode().SetBackgroundVolumeID(second[0].GetID())
    a_reader.wait()
    assert a_reader.view().caption.startswith("ANOTHER PATIENT: DOE, B")


def test_a_new_patient_without_a_pair_does_not_sit_under_the_last_ones_figures(a_reader, tmp_path):
    load_dicom(tmp_path, slices("B", 7)[0])
    a_reader.wait()
    assert (a_reader["patientLabel"].text()[:6], a_reader.table()) == ("DOE, B", [])
    assert not a_reader["decomposeButton"].isEnabled()


def test_volumes_that_name_no_patient_do_not_share_rois_either(a_user):
    for iodine in (2, 7):
        load(painted_hu(iodine=iodine))
        a_user.choose("methodBox", "LS-MD")
        a_user.click("decomposeButton")
        assert a_user.table() == []
        a_user.draw("circleButton", ras(IODINE_AT, 2))
        assert a_user.figures() == pytest.approx([iodine + 2], abs=0.1)


def test_the_console_refuses_another_patients_segmentation(a_logic, tmp_path):
    rois = segment(load_scan(tmp_path, "A", 2)[0], {"mass": disc(IODINE_AT, 3)})
    nodes = a_logic.decompose(*load_scan(tmp_path, "B", 7), method="ls-md")
    with pytest.raises(DecompositionError, match="another patient"):
        a_logic.statistics(nodes, rois)


def test_a_csv_names_the_series_and_phase_and_the_patient_only_on_request(a_user, two_phases, tmp_path):
    a_user.click("decomposeButton")
    a_user.draw("circleButton", ras(IODINE_AT, 2))
    a_user.click("saveTableButton", answer=tmp_path / "plain.csv")
    text = (tmp_path / "plain.csv").read_text(encoding="utf-8-sig")
    (row,) = csv.DictReader(text.splitlines())
    assert (row["Phase"], row["Series"]) == ("Venous", "Venous 50keV / Venous 100keV")
    assert float(row["Virtual non-contrast mean [HU]"]) == pytest.approx(0, abs=5)
    assert "DOE" not in text and "2027" not in text
    a_user.click("identifiersCheckBox")
    a_user.click("saveTableButton", answer=tmp_path / "named.csv")
    assert "DOE, A" in (tmp_path / "named.csv").read_text(encoding="utf-8-sig")


def test_changing_low_to_another_phase_changes_high_too(a_user, two_phases):
    settings = a_user.panel.settings
    assert (a_user.choices("scanBox"), settings.low) == (["Arterial 50/100 keV", "Venous 50/100 keV"], two_phases[1][0])
    a_user.choose("lowSelector", two_phases[0][0].GetName())
    assert ([settings.low, settings.high], a_user["scanBox"].currentText()) == (two_phases[0], "Arterial 50/100 keV")


def test_a_result_brings_its_phase_along_and_never_gives_way_to_another_phases(a_user, two_phases):
    a_user.click("decomposeButton")
    a_user.draw("circleButton", ras(IODINE_AT, 2))
    a_user.choose("scanBox", "Arterial")
    a_user.click("decomposeButton")
    a_user.choose("resultBox", "Venous · LS-MD")
    a_user.choose("methodBox", "TV-MD")
    a_user.click("decomposeButton")
    assert a_user.choices("resultBox") == ["Venous · LS-MD", "Arterial · LS-MD", "Venous · TV-MD"]

    a_user.choose("scanBox", "Arterial")
    slicer.mrmlScene.RemoveNode(a_user.result.iodine)
    a_user.wait()
    assert (a_user.result, a_user.table(), a_user.shown("Slice4")) == (None, [], [two_phases[0][0], None])


def test_a_deleted_result_leaves_the_inputs_and_the_rois(a_reader):
    a_reader.click("deleteResultButton")
    assert (Result.all(), len(volume_names()), a_reader.table()[0]["ROI"]) == ([], 2, "Circle 1")


def test_a_scan_that_is_only_in_the_database_is_loaded_when_it_is_chosen(a_user, tmp_path):
    arterial, venous = slices("A", 8, "Arterial", "101500"), slices("A", 2, "Venous", "101540")
    import_dicom(tmp_path, arterial[0] + arterial[1] + venous[1])
    low = load_dicom(tmp_path, venous[0])
    a_user.choose("methodBox", "LS-MD")
    assert (a_user["scanBox"].currentText(), len(volume_names())) == ("Venous 50/100 keV", 1)
    a_user.click("decomposeButton")
    assert a_user.result.low is low
    a_user.choose("scanBox", "Arterial")
    assert a_user["highSelector"].currentNode().GetName() == "Arterial 100keV"
    a_user.click("decomposeButton")
    a_user.draw("circleButton", ras(IODINE_AT, 2))
    assert (a_user.figures(), len(a_user.choices("scanBox"))) == (pytest.approx([10], abs=0.1), 2)
