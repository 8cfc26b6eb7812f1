import re
from types import SimpleNamespace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import slicer
import vtk

from MaterialDecompositionLib import DecompositionError, decompose
from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.scene.volumes import add_volume, grid_of, ijk_to_ras, transform_between
from Testing.support.dicom import study_slices, write_study
from Testing.support.nodes import load, load_dicom, rows_of, segment, translation, volume_names
from Testing.support.painted import (
    CALIBRATION,
    IODINE_AT,
    ORIGIN,
    as_volume,
    disc,
    painted_hu,
    painted_pair,
    write_segmentation,
)
from Testing.support.paths import CHECKOUT

array = slicer.util.arrayFromVolume


def test_the_module_describes_itself(a_slicer_module):
    module = a_slicer_module.MaterialDecomposition(SimpleNamespace())
    assert module.parent.categories == ["Quantification"]
    assert not module.parent.icon.isNull()


def test_outputs_are_the_librarys_and_inherit_geometry_transform_and_study(a_logic):
    low, high = load()
    transform, hierarchy = translation(5, 0, 0), slicer.mrmlScene.GetSubjectHierarchyNode()
    study = hierarchy.CreateStudyItem(hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), "Patient"), "Study")
    for node in (low, high):
        node.SetAndObserveTransformNodeID(transform.GetID())
        hierarchy.CreateItem(study, node)
    nodes = a_logic.decompose(low, high)
    expected = decompose(*painted_pair(noise_hu=8), calibration=CALIBRATION)
    for quantity, node in nodes.volumes.items():
        assert np.array_equal(array(node), voxels(expected.images[quantity]))
        assert (grid_of(node), node.GetParentTransformNode()) == (grid_of(low), transform)
        assert hierarchy.GetItemParent(hierarchy.GetItemByDataNode(node)) == study
    assert nodes.iodine.GetVoxelValueUnits().GetCodeValue() == "mg/ml"
    assert "context-net; calibration: physics for 50keV and 100keV" in nodes.iodine.GetDescription()


def test_a_transform_on_one_input_is_honoured(a_logic):
    hu = painted_hu()
    (low,) = load(hu[:1], ["50keV"])
    high = add_volume("100keV", hu[1], Grid.of(as_volume(hu[1], origin=np.add(ORIGIN, (0, 0, 300)).tolist())))
    high.SetAndObserveTransformNodeID(translation(0, 0, -300).GetID())
    assert array(a_logic.decompose(low, high, method="ls-md").iodine)[2][disc(IODINE_AT, 3)] == pytest.approx(
        12, abs=0.1
    )


def test_an_error_leaves_the_scene_as_it_was(a_logic):
    low, high = load()
    with pytest.raises(DecompositionError, match="swapped"):
        a_logic.decompose(high, low)
    nodes = a_logic.decompose(low, high, method="ls-md")
    with pytest.raises(DecompositionError, match="a result of this module"):
        a_logic.decompose(nodes.iodine, high, calibration=CALIBRATION)
    assert len(volume_names()) == 7


def test_an_interleaved_volume_is_separated_by_its_files(a_logic, tmp_path):
    low, high = study_slices()
    node = load_dicom(tmp_path, [one for pair in zip(low, high, strict=True) for one in pair])
    for _ in range(2):
        nodes = a_logic.decompose(node, method="ls-md")
    assert array(nodes.iodine)[:, IODINE_AT[1], IODINE_AT[0]] == pytest.approx([10, 11, 12, 13], abs=0.1)
    assert len(volume_names()) == 1 + 2 + 2 * 5


def whole_volume_statistics(segmentation, segment_id, volume):
    """The steps of Segment Statistics: the whole segment resampled to the whole volume, then a stencil."""
    labelmap, reference, resampled = (slicer.vtkOrientedImageData() for _ in range(3))
    segmentation.GetBinaryLabelmapRepresentation(segment_id, labelmap)
    reference.SetExtent(volume.GetImageData().GetExtent())
    reference.SetGeometryFromImageToWorldMatrix(ijk_to_ras(volume))
    to_volume = transform_between(segmentation, volume)
    slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
        labelmap, reference, resampled, False, False, to_volume
    )
    stencil, moments, histogram = (
        vtk.vtkImageToImageStencil(),
        vtk.vtkImageAccumulate(),
        vtk.vtkImageHistogramStatistics(),
    )
    stencil.SetInputData(resampled)
    stencil.ThresholdByUpper(1)
    stencil.Update()
    for statistic in (moments, histogram):
        statistic.SetInputData(volume.GetImageData())
        statistic.SetStencilData(stencil.GetOutput())
        statistic.Update()
    found = (
        moments.GetMean(),
        moments.GetStandardDeviation(),
        [histogram.GetMedian()],
        moments.GetMin(),
        moments.GetMax(),
    )
    return [moments.GetVoxelCount(), *(values[0] for values in found)]


@pytest.mark.parametrize("shift_mm", [None, (7.3, -3.1, 2.2)])
@pytest.mark.parametrize("finer", [1, 1.7])
def test_statistics_match_a_whole_volume_stencil(a_logic, shift_mm, finer):
    nodes = a_logic.decompose(*load(), method="ls-md")
    other = add_volume(
        "other", np.zeros((4, 56, 64), np.int16), Grid.of(as_volume(painted_hu()[0], spacing=(2 / finer, 2 / finer, 3)))
    )
    segmentation = segment(other, {"a": disc((30, 36), 9), "overlaps a": disc((36, 40), 8), "apart": disc((50, 20), 4)})
    segmentation.GetSegmentation().CollapseBinaryLabelmaps(False)
    if shift_mm:
        segmentation.SetAndObserveTransformNodeID(translation(*shift_mm).GetID())
    rows = rows_of(a_logic.statistics(nodes, segmentation))
    for row, segment_id in zip(rows, segmentation.GetSegmentation().GetSegmentIDs(), strict=True):
        ours = [
            row["Voxels"],
            *(row[f"Iodine {name} [mg/mL]"] for name in ("mean", "SD", "median", "minimum", "maximum")),
        ]
        assert ours == pytest.approx(whole_volume_statistics(segmentation, segment_id, nodes.iodine), abs=0.01)


def test_invalid_voxels_are_counted_and_left_out_and_empty_segments_have_no_figures(a_logic):
    hu = painted_hu()
    hu[0, 0, IODINE_AT[1], IODINE_AT[0]] = 3071
    nodes = a_logic.decompose(*load(hu), method="ls-md")
    segmentation = segment(nodes.low, {"insert": disc(IODINE_AT, 2), "empty": disc((0, 0), -1)})
    insert, empty = rows_of(a_logic.statistics(nodes, segmentation, reference="insert"))
    assert (insert["Voxels"], insert["Invalid voxels"], insert["Iodine / reference"]) == (4 * 13 - 1, 1, 1)
    assert (insert["Iodine minimum [mg/mL]"], insert["Volume [mL]"]) == pytest.approx((10, 51 * 0.012), abs=0.1)
    assert (empty["Voxels"], empty["Warning"], np.isnan(empty["Iodine mean [mg/mL]"])) == (0, "empty", True)


def test_a_series_under_an_acquisition_transform_is_exported_at_its_files_positions(a_logic, tmp_path):
    positions = [(ORIGIN[0], ORIGIN[1] + index, ORIGIN[2] - 3 * index) for index in range(4)]
    nodes = [load_dicom(tmp_path / "in", series) for series in study_slices(positions=positions)]
    assert all(node.GetParentTransformNode() for node in nodes)
    a_logic.export(a_logic.decompose(*nodes, method="ls-md"), tmp_path / "out")
    written = map(pydicom.dcmread, (tmp_path / "out" / "iodine").iterdir())
    found = {tuple(one.ImagePositionPatient): one.pixel_array[IODINE_AT[::-1]] * one.RescaleSlope for one in written}
    assert found == pytest.approx(dict(zip(positions, (10, 11, 12, 13), strict=True)), abs=0.1)


def test_the_documented_console_examples_run(a_logic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        slicer.util, "loadVolume", lambda path: slicer.modules.volumes.logic().AddArchetypeVolume(str(path), path.stem)
    )
    load_segments = slicer.modules.segmentations.logic().LoadSegmentationFromFile
    monkeypatch.setattr(slicer.util, "loadSegmentation", lambda path: load_segments(str(path)))
    for name in ("a", "b"):
        (tmp_path / "cases" / name).mkdir(parents=True)
        (tmp_path / "rois").mkdir(exist_ok=True)
        write_study(tmp_path / "studies" / name)
        for image, stem in zip(painted_pair(), ("low", "high"), strict=True):
            sitk.WriteImage(image, tmp_path / "cases" / name / f"{stem}.nrrd")
        write_segmentation(tmp_path / "rois" / f"{name}.seg.nrrd", image, {"lesion": disc(IODINE_AT, 3)})
    names = {"slicer": slicer}
    for example in re.findall(
        r"```python\n(.*?)```", (CHECKOUT / "docs" / "python.md").read_text(encoding="utf-8"), re.DOTALL
    ):
        exec(example, names)
    assert names["iodine"] == pytest.approx({"a": 11.5, "b": 11.5}, abs=0.3)
    assert (tmp_path / "results" / "results.csv").read_text(encoding="utf-8").count("lesion") == 2
