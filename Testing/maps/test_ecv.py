"""The extracellular volume, which takes its parameters from the user, through each interface."""

import csv

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from MaterialDecompositionLib import DecompositionError, batch, decompose
from Testing.support.dicom import write_study
from Testing.support.nodes import load, use
from Testing.support.painted import CALIBRATION, IODINE_AT, disc, mean, painted_pair, write_segmentation

# The rod holds 10 mg/mL in its first slice, and 13 in its last.
SLICE = np.arange(4)[:, None, None]
ROIS = {"muscle": disc(IODINE_AT, 3) & (SLICE == 0), "blood": disc(IODINE_AT, 3) & (SLICE == 3)}
PER_CENT = pytest.approx(100 * (1 - 0.4) * 10 / 13, abs=3)


def test_the_command_takes_the_bloods_iodine(tmp_path, command):
    arguments = ("decompose", write_study(tmp_path / "study"), "--maps", "ecv", "--out", tmp_path / "out")
    assert "haematocrit" in command(*arguments, fails=True)
    command(*arguments, "--blood-iodine", 13, "--haematocrit", 0.4)
    assert mean(sitk.ReadImage(tmp_path / "out" / "ecv.nrrd"), IODINE_AT) == PER_CENT


@pytest.mark.parametrize(("blood", "haematocrit", "cause"), [(13, 42, "as a fraction"), (0.1, 0.4, "at least")])
def test_what_cannot_be_a_patients_is_refused(blood, haematocrit, cause):
    maps = decompose(*painted_pair(), method="ls-md", calibration=CALIBRATION)
    with pytest.raises(DecompositionError, match=cause):
        maps.derived("ecv", blood_iodine=blood, haematocrit=haematocrit)


def test_a_batch_never_takes_one_patients_haematocrit_for_anothers(tmp_path):
    (tmp_path / "rois").mkdir()
    for name in "ab":
        write_segmentation(tmp_path / "rois" / f"{name}.seg.nrrd", painted_pair()[0], ROIS)
    options = {"segmentations": tmp_path / "rois", "maps": ["ecv"], "reference": "blood", "haematocrit": {"a": 0.4}}
    outcomes = batch([write_study(tmp_path / name) for name in "ab"], tmp_path / "out", **options)
    assert [outcome.status for outcome in outcomes] == ["done", "failed"]
    rows = list(csv.DictReader((tmp_path / "out" / "results.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [float(value) for key, value in rows[0].items() if key.endswith("mean [%]")] == [PER_CENT]


def test_the_panel_asks_for_the_blood_and_follows_the_haematocrit(a_user):
    def in_view():
        return slicer.util.arrayFromVolume(a_user.shown("Yellow")[1])[0][IODINE_AT[::-1]]

    load()
    use(a_user, ROIS)
    a_user.click("decomposeButton")
    a_user.choose("columnsBox", "Extracellular")
    a_user.choose("mapBox4", "Extracellular")
    assert "haematocrit" in a_user.view("Yellow").caption
    assert "haematocrit" in a_user["roiTable"].item(0, 4).toolTip()
    a_user.click_cell(list(ROIS).index("blood"), -2)
    a_user.type("haematocritBox", "40")
    assert float(a_user["roiTable"].item(0, 5).text()) == PER_CENT
    before = float(in_view())
    assert before == PER_CENT
    a_user.type("haematocritBox", "70")
    assert in_view() == pytest.approx(before / 2, rel=0.01)
    a_user.click_cell(list(ROIS).index("blood"), -2)
    assert a_user.result.record.GetNodeReference("ecv") is None
