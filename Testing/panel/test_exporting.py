import threading

import numpy as np
import pydicom
import pytest
import slicer
from PIL import Image

from MaterialDecompositionLib import Maps, write_referral
from MaterialDecompositionLib.scene.steps import Work
from MaterialDecompositionLib.scene.volumes import world_point
from Testing.harness.application import Questions
from Testing.support.dicom import study_slices
from Testing.support.nodes import load_dicom, segment
from Testing.support.painted import IODINE_AT, ORIGIN, disc, painted_hu

POSITIONS = [(ORIGIN[0], ORIGIN[1] + index, ORIGIN[2] - 3 * index) for index in range(4)]
"""Tilted, and numbered from the head down."""


@pytest.fixture
def a_pair(a_slicer_module, tmp_path):
    slices = study_slices(painted_hu(iodine=2), ("Venous 50keV", "Venous 100keV"), positions=POSITIONS)
    return [load_dicom(tmp_path / "in", series) for series in slices]


@pytest.fixture
def a_reader(a_user, a_pair):
    """Has measured 3 mg/mL on the second slice."""
    a_user.choose("methodBox", "LS-MD")
    a_user.click("decomposeButton")
    a_user.draw("circleButton", world_point(a_user.result.iodine, (*IODINE_AT, 1)).tolist())
    return a_user


def entries(folder):
    return {path.name for path in folder.iterdir() if path.suffix != ".json"}


def series_in_database():
    (study,) = slicer.dicomDatabase._studies
    files = map(slicer.dicomDatabase.filesForSeries, slicer.dicomDatabase.seriesForStudy(study))
    return [pydicom.dcmread(first) for first, *_ in files]


def test_by_default_key_images_iodine_and_vnc_go_and_a_second_export_asks(a_reader, tmp_path):
    out = tmp_path / "out"
    a_reader.click("exportButton", answer=out)
    first = {f"venous-{name}" for name in ("key-image-1.png", "key-images", "iodine", "vnc")}
    assert entries(out) == first
    a_reader.choose("exportMapsBox", "Virtual non-contrast")
    a_reader.choose("exportMapsBox", "Monoenergetic")
    for answer, expected in ((False, first), (True, first ^ {"venous-vnc", "venous-mono-55kev"})):
        Questions.answer = answer
        a_reader.click("exportButton", answer=out)
        assert entries(out) == expected
    assert len(Questions.asked) == 2


def test_the_database_gets_series_of_their_own_with_the_roi_where_it_was_drawn(a_reader):
    a_reader.click("measurementsCheckBox")
    a_reader.click("databaseButton")
    added = series_in_database()[2:]
    assert len({one.SeriesNumber for one in added}) == len(added) == 5
    assert all("Venous" in one.SeriesDescription for one in added)
    (rois,) = [one for one in added if one.Modality == "SEG"]
    (frame,) = rois.PerFrameFunctionalGroupsSequence
    row, column = np.argwhere(rois.pixel_array).mean(axis=0)
    centre = np.add(frame.PlanePositionSequence[0].ImagePositionPatient, (2 * column, 2 * row, 0))
    assert centre == pytest.approx(np.add(POSITIONS[1], (2 * IODINE_AT[0], 2 * IODINE_AT[1], 0)), abs=1.1)
    Questions.answer = False
    a_reader.click("databaseButton")
    assert len(series_in_database()) == 7


def test_a_kept_view_is_the_key_image_and_the_report_names_nobody_unless_asked(a_reader, tmp_path):
    a_reader.choose("planeBox3", "Coronal")
    a_reader.choose("keyViewBox", "Keep view 3")
    a_reader.choose("formatBox", "NRRD")
    a_reader.click("exportButton", answer=tmp_path / "out")
    with Image.open(tmp_path / "out" / "venous-key-image-1.png") as picture:
        assert "non-contrast" in picture.info["Description"] and "oronal" in picture.info["Description"]
    for is_named in (False, True):
        a_reader.click("reportPageButton", answer=tmp_path / "report.html")
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert ("Circle 1" in page, "Testfall" in page) == (True, is_named)
        a_reader.click("identifiersCheckBox")


def test_the_whole_result_opens_in_python(a_reader, tmp_path):
    a_reader.choose("formatBox", "The whole result")
    a_reader.click("exportButton", answer=tmp_path / "out")
    iodine = Maps.load(tmp_path / "out").iodine
    place = np.add(POSITIONS[1], (2 * IODINE_AT[0], 2 * IODINE_AT[1], 0)).tolist()
    assert iodine[iodine.TransformPhysicalPointToIndex(place)] == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("form", ["DICOM CT", "The whole result"])
def test_a_cancelled_export_has_stopped_and_left_nothing_even_if_slicer_then_idles(
    a_reader, tmp_path, monkeypatch, form
):
    begun, report = threading.Event(), Work._report

    def slowly(work, share):
        if any(tmp_path.glob("**/*iodine*")):
            begun.set()
            threading.Event().wait(0.1)
        report(work, share)

    monkeypatch.setattr(Work, "_report", slowly)
    a_reader.choose("formatBox", form)
    a_reader.click("exportButton", answer=tmp_path / "out", wait=False)
    a_reader.wait(until=begun.is_set)
    a_reader.click("cancelButton", wait=False)
    a_reader.idle(0.1)
    assert [path for path in tmp_path.rglob("*") if path.is_file() and path.parent.name != "in"] == []
    assert a_reader.message == "Cancelled."


def test_the_console_makes_the_same_reading_and_export(a_logic, a_pair, tmp_path):
    nodes = a_logic.decompose(*a_pair, method="ls-md")
    for node in a_pair:
        slicer.mrmlScene.RemoveNode(node)
    reading = a_logic.reading(nodes, segment(nodes.iodine, {"rod": disc(IODINE_AT, 3)}), reference="rod")
    assert reading.readouts[0].sentence.endswith("iodine 3.5 mg/mL")
    assert len(write_referral(tmp_path / "out", [reading], format="dicom", key_images=False)) == 8
    assert a_logic.add_to_dicom_database([reading], maps=[], measurements=True) == 3
