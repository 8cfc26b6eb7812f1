import re
from unittest.mock import Mock

import pydicom
import pytest

from MaterialDecompositionLib import DecompositionError, batch
from MaterialDecompositionLib.export.record import is_whole
from MaterialDecompositionLib.measuring import placed
from MaterialDecompositionLib.motion.carrying import Carrier, NotPlacedError
from Testing.support.dicom import write_phases, write_study
from Testing.support.painted import IODINE_AT, WATER_AT, disc, painted_pair, write_segmentation
from Testing.support.readings import IDENTIFIERS, dsrdump


def draw(path, **places):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_segmentation(path, painted_pair()[0], {name: disc(at, 3) for name, at in places.items()})


def words(path):
    return re.sub(r"base64,[^\"]*|</?b(di)?>", "", path.read_text(encoding="utf-8"))


def run(folder, **options):
    (outcome,) = batch([folder / "case"], folder / "out", segmentations=folder / "rois", method="ls-md", **options)
    return outcome


def test_a_case_gets_a_report_without_identifiers_and_its_measurements_as_dicom(tmp_path, command):
    write_study(tmp_path / "case", names=("Müller 50keV", "Müller 100keV"), **IDENTIFIERS)
    draw(tmp_path / "rois" / "case.seg.nrrd", lesion=IODINE_AT)
    options = ("--segmentations", tmp_path / "rois", "--method", "ls-md", "--report")
    command("batch", tmp_path / "case", *options, "--format", "dicom", "--out", tmp_path / "out")
    case = tmp_path / "out" / "case"
    assert "<td>11.5</td>" in words(case / "report.html")
    assert not re.search("Müller|4711|1950|2026-", words(case / "report.html"))
    assert '"Mass concentration")="11.5"' in dsrdump(case / "measurements.dcm")
    numbers = [pydicom.dcmread(path).SeriesNumber for path in (*case.glob("*.dcm"), *case.glob("*/00001.dcm"))]
    assert len(set(numbers)) == len(numbers) == 7

    assert run(tmp_path, format="dicom", report=True).status == "done before"
    (case / "report.html").unlink()
    assert (run(tmp_path, format="dicom", report=True).status, is_whole(case)) == ("done", True)

    command("batch", tmp_path / "case", *options, "--identifiers", "--out", tmp_path / "named")
    assert "Müller, Testfall" in words(tmp_path / "named" / "case" / "report.html")
    assert not list((tmp_path / "named").rglob("*.dcm"))


def test_one_report_holds_every_phase_and_says_what_is_missing(tmp_path, monkeypatch):
    def not_placed(self, region):
        raise NotPlacedError("it lies outside the other scan")

    monkeypatch.setattr(Carrier, "__init__", lambda *volumes: None)
    monkeypatch.setattr(Carrier, "carry", not_placed)
    write_phases(tmp_path / "case", "arterial", "venous", "delayed")
    draw(tmp_path / "rois" / "case" / "arterial.seg.nrrd", lesion=IODINE_AT, cyst=WATER_AT)
    draw(tmp_path / "rois" / "case" / "venous.seg.nrrd", lesion=IODINE_AT)
    delayed = [path for path in (tmp_path / "case").iterdir() if pydicom.dcmread(path).SeriesNumber == 3]
    delayed[0].write_bytes(delayed[0].read_bytes()[:-100])
    options = {"report": True, "format": "dicom", "drawn_on": "arterial"}
    assert run(tmp_path, **options).status == "failed"

    case = tmp_path / "out" / "case"
    page = words(case / "report.html")
    assert re.search(r"1 lesion</td>.*?Arterial</td>.*?<td>2\.5</td>.*?Venous</td>.*?<td>3\.5</td>.*?2 cyst", page)
    assert "No reading: not placed: it lies outside the other scan." in page
    assert "<dt>Delayed</dt><dd>could not be decomposed" in page
    assert "cyst, venous: no reading" in dsrdump(case / "venous" / "measurements.dcm")

    assert (run(tmp_path, **options).status, words(case / "report.html")) == ("failed", page)
    (case / "report.html").write_text("my notes")
    assert "was added or changed" in run(tmp_path, **options).reason
    assert (case / "report.html").read_text() == "my notes"


def test_the_table_and_the_report_share_one_measurement_of_each_roi(tmp_path, monkeypatch):
    measured = Mock(wraps=placed.figures_of_each)
    monkeypatch.setattr(placed, "figures_of_each", measured)
    write_study(tmp_path / "case")
    draw(tmp_path / "rois" / "case.seg.nrrd", lesion=IODINE_AT)
    assert (run(tmp_path, report=True).status, measured.call_count) == ("done", 1)


def test_identifiers_need_a_report(tmp_path):
    (tmp_path / "rois").mkdir()
    with pytest.raises(DecompositionError, match="Only a report"):
        run(tmp_path, identifiers=True)
