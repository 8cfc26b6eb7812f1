import json

import numpy as np
import pytest
import slicer

from MaterialDecompositionLib.core.quantities import BONE
from MaterialDecompositionLib.networks.inference import Network
from MaterialDecompositionLib.scene.bone import adding_segmentation, mask_of
from MaterialDecompositionLib.scene.segments import labelmap_from
from MaterialDecompositionLib.scene.steps import finish
from MaterialDecompositionLib.scene.volumes import ijk_to_ras
from Testing.support.dicom import study_slices
from Testing.support.nodes import load, load_dicom, ras, rows_of, segment, translation
from Testing.support.painted import IODINE_AT, WATER_AT, disc, painted_hu

array = slicer.util.arrayFromVolume
ROD = disc(IODINE_AT, 9)


@pytest.fixture
def a_reader(a_user):
    load(painted_hu(iodine=1, noise_hu=5))
    a_user.wait()
    a_user.click("decomposeButton")
    a_user.draw("circleButton", ras(IODINE_AT, 2))
    return a_user


def paint_bone(result, mask):
    stroke = labelmap_from(mask[None], np.array([0, 0, 2]), ijk_to_ras(result.iodine))
    segment_id = result.bone.GetSegmentation().GetNthSegmentID(0)
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(stroke, result.bone, segment_id)


def reading(user):
    return user.figures()[0]


def test_the_mask_is_an_outline_of_its_own_and_no_roi(a_reader):
    bone = a_reader.result.bone
    assert (bone.GetDisplayVisibility(), bone.GetDisplayNode().GetOpacity2DFill()) == (1, 0)
    assert [row["ROI"] for row in a_reader.table()] == ["Circle 1"]
    a_reader.click("showBoneButton")
    assert not bone.GetDisplayVisibility()


def test_editing_the_mask_changes_every_map_with_no_network_run(a_reader, monkeypatch):
    result = a_reader.result
    vnc = a_reader.logic.virtual_non_contrast(result)
    monkeypatch.setattr(Network, "__call__", None)
    a_reader.click("editBoneButton")
    assert a_reader["segmentEditor"].segmentationNode() is result.bone
    paint_bone(result, ROD)
    assert reading(a_reader) == pytest.approx(0, abs=0.05)
    assert a_reader["warningLabel"].text() == (
        "⚠ Circle 1: in bone, two readings are possible: 3.0 mg/mL of iodine if it enhances, or 0.0 if it is calcium."
    )
    assert a_reader.table()[0]["Iodine"] == "⚠ 0.0 or 3.0"
    assert array(result.iodine)[3][IODINE_AT[::-1]] == pytest.approx(4, abs=0.2)
    assert array(vnc)[2][disc(IODINE_AT, 4)].mean() > 40
    assert result.provenance["bone"] == "given by the user"

    paint_bone(result, disc(WATER_AT, 2))
    assert (reading(a_reader), a_reader["warningLabel"].text()) == (pytest.approx(3, abs=0.2), "")
    a_reader.click("editBoneButton")
    a_reader.open("editorSection")
    assert a_reader["segmentEditor"].segmentationNode() is a_reader.panel.settings.segmentation


def test_another_segmentation_takes_its_place_and_is_followed_in_a_reopened_scene(a_reader, tmp_path):
    segment(a_reader.result.low, {"spine": ROD}).SetName("Atlas")
    a_reader.wait()
    a_reader.choose("boneSelector", "Atlas")
    assert reading(a_reader) == pytest.approx(0, abs=0.05)
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    a_reader.wait()
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    assert reading(a_reader) == pytest.approx(0, abs=0.05)
    a_reader.result.bone.SetAndObserveTransformNodeID(translation(0, 0, 9).GetID())
    assert reading(a_reader) == pytest.approx(3, abs=0.2)


def test_the_console_needs_no_panel_and_no_inputs_to_follow_an_edit(a_logic, tmp_path):
    low, high = load(painted_hu(iodine=1))
    nodes = a_logic.decompose(low, high, bone=segment(low, {"spine": ROD}))
    assert array(nodes.iodine)[2][IODINE_AT[::-1]] == 0
    for node in (low, high):
        slicer.mrmlScene.RemoveNode(node)
    paint_bone(nodes, disc(WATER_AT, 2))
    assert array(nodes.iodine)[2][IODINE_AT[::-1]] == pytest.approx(3, abs=0.2)
    a_logic.export(nodes, tmp_path, format="nrrd")
    assert json.loads((tmp_path / "provenance.json").read_bytes())["bone"] == "given by the user"


@pytest.mark.parametrize("heights_mm", [(0, 3, 6, 9), (0, 2, 4, 8)])
def test_the_mask_that_was_found_becomes_a_segment_voxel_for_voxel_and_can_be_edited(a_logic, tmp_path, heights_mm):
    series = study_slices(painted_hu(iodine=1), positions=[(0, 0, height) for height in heights_mm])
    nodes = a_logic.decompose(*(load_dicom(tmp_path, one) for one in series))
    found = array(nodes.stored[BONE])
    found[:] = 0
    found[1:3] = ROD
    expected = found.copy()
    finish(adding_segmentation(nodes))
    assert (mask_of(nodes.bone, nodes.iodine) == expected).all()
    assert nodes.bone.GetSaveWithScene()
    nodes.bone.GetSegmentation().ClearSegment(nodes.bone.GetSegmentation().GetNthSegmentID(0))
    assert not found.any()


def test_cancelling_while_the_mask_is_copied_leaves_no_segmentation(a_logic, monkeypatch):
    nodes = a_logic.decompose(*load())
    before = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    monkeypatch.setattr("MaterialDecompositionLib.scene.bone.filling_segment", lambda *arguments: iter([None]))
    steps = adding_segmentation(nodes)
    next(steps)
    steps.close()
    assert slicer.util.getNodesByClass("vtkMRMLSegmentationNode") == before == [nodes.bone]


def test_two_results_without_a_stored_mask_each_find_it_once(a_logic, monkeypatch):
    results = [a_logic.decompose(*load(), method="ls-md") for _ in range(2)]
    before = [array(a_logic.monoenergetic(one, 50)).copy() for one in results]
    monkeypatch.setattr(Network, "__call__", None)
    slicer.mrmlScene.RemoveNode(translation(0, 0, 1))
    assert np.array_equal([array(a_logic.monoenergetic(one, 50)) for one in results], before)


def test_a_segment_that_lies_mostly_outside_the_scan_says_so(a_logic):
    nodes = a_logic.decompose(*load(), method="ls-md")
    rois = segment(nodes.low, {"rod": disc(IODINE_AT, 3)})
    rois.SetAndObserveTransformNodeID(translation(0, 0, 9).GetID())
    assert rows_of(a_logic.statistics(nodes, rois))[0]["Warning"] == "75% of it lies outside the scan"
