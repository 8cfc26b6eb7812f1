"""Saved scenes, those of earlier releases too."""

import numpy as np
import pytest
import slicer

from Testing.support.nodes import load, ras
from Testing.support.painted import CALIBRATION, IODINE_AT, WATER_AT, disc, painted_hu
from Testing.support.paths import STORED

array = slicer.util.arrayFromVolume


def reopen(user, path):
    assert slicer.mrmlScene.WriteToMRB(str(path))
    slicer.mrmlScene.Clear()
    user.wait()
    assert (user.result, user.table()) == (None, [])
    assert slicer.mrmlScene.ReadFromMRB(str(path), True)
    user.wait()


def assert_scene_is_whole(user, method, index):
    """It has a circle of 10 mg/mL on this slice, which is the reference."""
    user.wait()
    assert (user.table()[0]["ROI"], user.table()[0]["%"]) == ("Circle 1", "100")
    assert user.figures()[0] == pytest.approx(10, abs=0.3)
    assert (user["methodBox"].currentText(), user["kevSlider"].value()) == (method, 55)
    assert user.result.calibration.iodine == pytest.approx(CALIBRATION.iodine, rel=0.01)
    assert user.result.iodine.GetVoxelValueUnits().GetCodeValue() == "mg/ml"
    user["kevSlider"].setValue(50)
    user.wait()
    image = array(user.result.record.GetNodeReference("monoenergetic"))
    assert image[index][disc(IODINE_AT, 3)].mean() == pytest.approx(10 * CALIBRATION.iodine[0], rel=0.02)
    user.click_cell(0, 1)
    user.view().drag(ras(IODINE_AT, index), ras(WATER_AT, index))
    assert user.figures()[0] == pytest.approx(0, abs=0.1)


def test_a_saved_scene_reopens_with_its_results_rois_settings_and_views(a_user, tmp_path):
    load(painted_hu(slices=9, iodine=6))
    a_user.choose("methodBox", "LS-MD")
    a_user.click("decomposeButton")
    a_user.draw("circleButton", ras(IODINE_AT, 4))
    a_user.click_cell(0, -2)
    a_user.choose("columnsBox", "Z-effective")
    a_user.choose("planeBox3", "Coronal")
    a_user.view("Green").sliceLogic().GetSliceCompositeNode().SetBackgroundVolumeID(a_user.result.high.GetID())
    table = a_user.table()
    reopen(a_user, tmp_path / "scene.mrb")
    assert (a_user.table(), a_user.shown("Green")[0]) == (table, a_user.result.high)
    assert a_user.view("Green").mrmlSliceNode().GetOrientation() == "Coronal"
    assert_scene_is_whole(a_user, "LS-MD", 4)


def test_a_version_1_scene_opens_whole(a_user):
    assert slicer.mrmlScene.ReadFromMRB(str(STORED / "scene-1.mrb"), True)
    assert_scene_is_whole(a_user, "LS-MD", 4)


def test_a_scene_of_release_0_2_0_opens_whole_and_says_to_decompose_again(a_user):
    assert slicer.mrmlScene.ReadFromMRB(str(STORED / "scene-0.2.0.mrb"), True)
    assert a_user.figures()[0] == pytest.approx(10, abs=0.3)
    assert "±" not in a_user.table()[0]["Iodine"], "That release's uncertainty was far too small."
    assert "decompose it again" in a_user["resultLabel"].text()
    assert "decompose it again" in a_user["warningLabel"].text()
    assert {one.quantity.label for one, _ in a_user.result.derived} >= {"Virtual non-contrast", "Monoenergetic 55 keV"}
    assert a_user.result.iodine_uncertainty
    a_user.click("decomposeButton")
    assert "decompose it again" not in a_user["resultLabel"].text() + a_user["warningLabel"].text()
    assert a_user.figures()[0] == pytest.approx(10, abs=0.3)


def test_a_scene_of_release_0_3_0_opens_whole_and_saves_as_a_new_one(a_user, tmp_path):
    assert slicer.mrmlScene.ReadFromMRB(str(STORED / "scene-0.3.0.mrb"), True)
    a_user.wait()
    reopen(a_user, tmp_path / "scene.mrb")
    assert (a_user["haematocritBox"].value(), a_user["allMethodsCheckBox"].isChecked()) == (40, True)
    assert [one.partition(" · ")[2] for one in a_user.captions()] == ["Iodine", "HA", "Soft tissue", "Z-effective"]
    assert np.any(array(a_user.shown("Yellow")[0])) and a_user.result.bone
    assert_scene_is_whole(a_user, "context-net", 2)
