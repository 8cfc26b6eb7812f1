"""What the desktop application does, and Slicer's core alone does not."""

import ast
import gc
import sys
import weakref

import numpy as np
import pytest
import slicer
from PySide6 import QtWidgets

from MaterialDecompositionLib.scene import statistics
from MaterialDecompositionLib.scene.result import Result
from MaterialDecompositionLib.scene.segmentations import is_bent
from MaterialDecompositionLib.scene.volumes import world_point
from Testing.harness import translation
from Testing.harness.application import ModuleWindow
from Testing.harness.dicom import load_multivolume, load_sequence
from Testing.support.dicom import study_slices
from Testing.support.nodes import import_dicom, load, load_dicom, ras, segment, use, volume_names
from Testing.support.painted import IODINE_AT, ORIGIN, disc, painted_hu
from Testing.support.paths import CHECKOUT

array = slicer.util.arrayFromVolume


def step(index):
    (browser,) = slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")
    browser.SetSelectedItemNumber(index)


def paint(user, point):
    user.click("paintButton")
    user.view().mrmlSliceNode().JumpSliceByOffsetting(*point)
    user.view().drag(point)
    user.wait()


@pytest.fixture(params=["sequence", "multivolume", "interleaved"])
def a_holder(request, a_slicer_module, tmp_path):
    """One node with both energies."""
    low, high = (import_dicom(tmp_path / "in", series) for series in study_slices())
    if request.param == "interleaved":
        return load_dicom(tmp_path / "in", [one for pair in zip(low, high, strict=True) for one in pair])
    return {"sequence": load_sequence, "multivolume": load_multivolume}[request.param]([low, high])


def test_a_pair_in_one_node_is_offered_and_decomposed(a_user, a_holder):
    a_user.choose("methodBox", "LS-MD")
    assert a_user["scanBox"].currentText().endswith("50/100 keV")
    a_user.click("decomposeButton")
    assert array(a_user.result.iodine)[:, IODINE_AT[1], IODINE_AT[0]] == pytest.approx([10, 11, 12, 13], abs=0.1)
    assert (a_user["scanBox"].count(), a_user.result.low is a_holder) == (1, False)


def test_the_console_takes_such_a_node_alone(a_logic, a_holder):
    for _ in range(2):
        nodes = a_logic.decompose(a_holder, method="ls-md")
    assert array(nodes.iodine)[2][IODINE_AT[::-1]] == pytest.approx(12, abs=0.1)
    assert len(volume_names()) == 1 + 2 + 2 * 5


def test_stepping_a_sequence_changes_no_result(a_logic, tmp_path):
    low, high = study_slices()
    proxy = load_sequence([import_dicom(tmp_path / "in", low), import_dicom(tmp_path / "in", high)])
    nodes = a_logic.decompose(proxy, load_dicom(tmp_path / "in", high), method="ls-md")
    before = array(nodes.low).copy()
    step(1)
    assert not np.array_equal(array(proxy), before)
    assert np.array_equal(array(nodes.low), before)
    assert np.abs(array(a_logic.monoenergetic(nodes, 50)) - before).max() < 1
    assert nodes.phase.instances == [one.SOPInstanceUID for one in low]


def test_two_frames_of_a_sequence_without_dicom_are_picked_by_stepping(a_user):
    hu = painted_hu()
    proxy = load_sequence(load([hu[0], hu[0] // 2, hu[1]], "abc"))
    for box, index in (("lowSelector", 0), ("highSelector", 2)):
        step(index)
        a_user.panel.refresh()
        a_user.choose(box, proxy.GetName())
    a_user.type("lowEnergyEdit", "50keV")
    a_user.type("highEnergyEdit", "100keV")
    a_user.choose("methodBox", "LS-MD")
    a_user.click("decomposeButton")
    assert array(a_user.result.iodine)[2][IODINE_AT[::-1]] == pytest.approx(12, abs=0.1)


def test_a_sequence_of_two_frames_without_dicom_is_offered_and_asks_for_its_energies(a_user):
    proxy = load_sequence(load(names="ab"))
    a_user.choose("methodBox", "LS-MD")
    a_user.click("decomposeButton")
    assert "energies" in a_user.message
    a_user.type("lowEnergyEdit", "50keV")
    a_user.type("highEnergyEdit", "100keV")
    a_user.click("decomposeButton")
    in_console = a_user.logic.decompose(proxy, energies=("50keV", "100keV"), method="ls-md")
    assert np.array_equal(array(Result.all()[0].iodine), array(in_console.iodine))
    assert array(in_console.iodine)[2][disc(IODINE_AT, 3)].mean() == pytest.approx(12, abs=0.3)


def test_the_real_philips_files_as_a_sequence(a_user, real_data):
    import pydicom

    paths = sorted(path for path in (real_data / "philips-iqon-monoenergetic").rglob("*") if path.suffix == ".dcm")
    for path in paths:
        slicer.dicomDatabase.add(path)
    load_sequence([[pydicom.dcmread(path)] for path in paths])
    a_user.click("decomposeButton")
    a_user.draw("circleButton", world_point(a_user.result.iodine, (256, 256, 0)).tolist())
    assert a_user.figures()[0] < 0.3


@pytest.fixture
def a_tilted_series(a_slicer_module, tmp_path):
    """Its slices are 2 mm apart and then 6 mm, and each lies further back by a third of that."""
    heights = np.cumsum([0, 2, 2, 2, 6, 6, 6, 6])
    positions = [(ORIGIN[0], ORIGIN[1] + height / 3, ORIGIN[2] + height) for height in heights]
    slices = study_slices(painted_hu(slices=8, iodine=2), positions=positions, SliceThickness=6)
    return [load_dicom(tmp_path / "in", series) for series in slices]


def test_paint_circles_and_the_bone_mask_land_at_the_cursor_on_a_tilted_uneven_series(
    a_user, a_tilted_series, tmp_path
):
    a_user.click("decomposeButton")
    result = a_user.result
    rod = world_point(result.iodine, (*IODINE_AT, 6))
    assert is_bent(result.iodine) and not is_bent(result.bone)
    paint(a_user, rod.tolist())
    a_user.draw("circleButton", np.add(rod, (0, 0, 2)).tolist())
    assert a_user.figures() == pytest.approx([8, 8], abs=0.3)
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    assert a_user.figures() == pytest.approx([8, 8], abs=0.3)
    assert a_user.result.provenance["bone"] != "given by the user", "The mask must come back voxel for voxel."


def test_rois_that_an_earlier_release_put_under_the_transform_are_taken_out_of_it(a_user, a_tilted_series):
    a_user.window.leave()
    result, node = a_user.logic.decompose(*a_tilted_series, method="ls-md"), a_user.logic.getParameterNode()
    rois = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    rois.SetAndObserveTransformNodeID(result.low.GetTransformNodeID())
    rois.SetReferenceImageGeometryParameterFromVolumeNode(result.low)
    segment(result.low, {f"{k}": disc(IODINE_AT, 3) & (np.arange(8)[:, None, None] == k) for k in (1, 6)}, rois)
    rois.GetSegmentation().CollapseBinaryLabelmaps(False)
    node.RemoveAttribute("has_phases")
    for role, one in (("low", result.low), ("high", result.high), ("result", result.record), ("segmentation", rois)):
        node.SetNodeReferenceID(role, one.GetID())
    a_user.window.enter()
    assert (a_user.figures(), a_user.figures("Voxels")) == (pytest.approx([3, 8], abs=0.1), [29, 29])
    assert not is_bent(rois)


def test_after_close_scene_painting_one_roi_still_leaves_the_others(a_user):
    for _ in range(2):
        slicer.mrmlScene.Clear()
        load()
        a_user.choose("methodBox", "LS-MD")
        a_user.click("decomposeButton")
        for _ in range(2):
            paint(a_user, ras(IODINE_AT, 2))
        first, second = a_user.figures("Voxels")
        assert first == second > 10


def test_close_scene_frees_the_maps(a_user):
    load()
    use(a_user, {"rod": disc(IODINE_AT, 3)})
    a_user.click("decomposeButton")
    a_user.click("curveButton")
    volumes = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    voxels = [
        weakref.ref(node.GetImageData().GetPointData().GetScalars()._numpy_reference.base) for node in volumes[2:]
    ]
    del volumes
    slicer.mrmlScene.Clear()
    a_user.wait()
    for _ in range(2):
        # VTK lets go of a dead object's Python attributes when it next stores another's.
        load()[0].GetImageData().mark = True
        gc.collect()
    assert len(voxels) == 15
    assert [one for one in voxels if one() is not None] == []


def test_the_panel_measures_nothing_once_it_is_left_and_adopts_no_segmentation(a_user, monkeypatch):
    low, _ = load()
    rois = segment(low, {"rod": disc(IODINE_AT, 3)})
    a_user.choose("methodBox", "LS-MD")
    a_user.click("decomposeButton")
    assert a_user.table() == []
    a_user.choose("segmentationSelector", rois.GetName())
    a_user.window.leave()
    with monkeypatch.context() as patch:
        patch.setattr(statistics, "figures_of_each", None)
        segment(low, {"more": disc(IODINE_AT, 2)}, rois)
        a_user.wait()
        assert (len(a_user.table()), a_user.message) == (1, "")
    a_user.window.enter()
    assert len(a_user.figures()) == 2


def test_the_editor_has_its_keys_only_while_it_is_open(a_user):
    load()
    a_user.wait()
    editor, seen = a_user["segmentEditor"], []
    for action in (a_user.wait, lambda: a_user.click("paintButton"), a_user.window.leave, a_user.window.enter):
        action()
        seen.append(editor._has_keys)
    a_user.open("editorSection")
    assert [*seen, editor._has_keys] == [False, True, False, True, False]


def test_an_older_slicer_loads_the_module_and_is_told_which_version_it_needs(a_slicer_module, monkeypatch):
    ast.parse((CHECKOUT / "MaterialDecomposition" / "MaterialDecomposition.py").read_text(), feature_version=(3, 9))
    monkeypatch.setattr(slicer.app, "minorVersion", 10)
    window = ModuleWindow()
    window.enter()
    assert "needs 3D Slicer 5.12 or later, and this is 5.10" in window.findChild(QtWidgets.QLabel).text()
    with pytest.raises(RuntimeError, match=r"5\.12"):
        a_slicer_module.MaterialDecompositionLogic()


@pytest.fixture
def a_library_of_its_own(a_slicer_module):
    """Other tests keep the modules that they have imported."""
    kept = {name: module for name, module in sys.modules.items() if name.startswith("MaterialDecompositionLib")}
    yield
    ModuleWindow.current.quit()
    for name in [name for name in sys.modules if name.startswith("MaterialDecompositionLib")]:
        del sys.modules[name]
    sys.modules.update(kept)


def test_reload_reads_the_library_anew_and_all_text_passes_through_translation(
    a_user, a_library_of_its_own, monkeypatch
):
    monkeypatch.setattr(translation, "MARK", "«{}»")
    earlier = type(a_user.panel)
    a_user.window.module_widget.onReload()
    assert type(a_user.panel) is not earlier
    load()
    a_user.choose("methodBox", "LS-MD")
    texts = [a_user[name].text() for name in ("patientLabel", "calibrationLabel", "calibrationButton", "headButton")]
    a_user.click("decomposeButton")
    a_user.draw("circleButton", ras(IODINE_AT, 2))
    texts += [a_user["resultLabel"].text(), a_user.view().caption[-7:], a_user.table()[0]["«ROI»"]]
    texts += [a_user[name].itemText(0) for name in ("compareBox", "columnsBox", "mapBox1", "planeBox1", "formatBox")]
    assert [text for text in texts if not text.startswith("«")] == []


def test_the_self_test_passes_and_prints_one_report(a_slicer_module, capsys):
    database = slicer.dicomDatabase
    a_slicer_module.MaterialDecompositionTest().runTest()
    report = capsys.readouterr().out
    assert "2 scans from 3 volumes, 1 of them a sequence" in report
    assert "under a grid transform" in report
    assert (len(Result.all()), slicer.dicomDatabase) == (6, database)
