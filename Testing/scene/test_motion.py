import numpy as np
import pytest
import slicer

from MaterialDecompositionLib import Maps
from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.motion.field import Field
from MaterialDecompositionLib.scene.result import Result
from MaterialDecompositionLib.scene.source import Source
from MaterialDecompositionLib.scene.volumes import add_volume
from Testing.support.exam import sample
from Testing.support.nodes import volume_names

SHIFT_MM = (5.0, -3.0, 0.0)


def load_moved_pair():
    nodes = []
    for image, energy, shift in zip(sample().phases["Venous"], sample().energies, (0, 1), strict=True):
        grid = Grid.of(image)
        moved = Grid.from_steps(grid.size, np.add(grid.origin, np.multiply(SHIFT_MM, shift)), grid.steps)
        nodes.append(add_volume(energy, voxels(image).copy(), moved))
    return nodes


def test_the_motion_is_saved_with_the_scene_exported_and_removed_with_the_result(a_logic, tmp_path):
    a_logic.decompose(*load_moved_pair(), method="ls-md")
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    (result,) = Result.all()
    a_logic.export(result, tmp_path / "out", format="nrrd")
    assert Maps.load(tmp_path / "out").transform.TransformPoint((0, 0, 0)) == pytest.approx(SHIFT_MM, abs=0.5)
    result.remove()
    assert len(volume_names()) == 2


def test_alignment_shows_its_progress_and_can_be_cancelled(a_user):
    load_moved_pair()
    a_user.choose("methodBox", "LS-MD")
    a_user.click("decomposeButton", wait=False)
    a_user.wait(until=lambda: a_user["progressBar"].maximum() == 100)
    assert len(volume_names()) == 2, "No map has been begun, so the progress is the alignment's."
    a_user.click("cancelButton")
    assert (a_user.result, len(volume_names())) == (None, 2)


def test_the_motion_of_a_series_under_a_grid_transform_is_exported_in_the_patients_millimetres():
    own = Grid.from_steps((10, 10, 4), np.array([0.0, 0, 9]), np.diag([2.0, 2, -1]))
    true = Grid.from_steps((10, 10, 4), np.zeros(3), np.array([[2.0, 0, 0], [0, 2, 1], [0, 0, 3]]))
    one_slice_on = Field(np.tile(np.float32([0.5, 0, -1]), (1, 1, 1, 1)), Field.still(own).grid)
    placed = Source(None, true, np.array([3, 2, 1, 0])).placed_motion(one_slice_on, own)
    assert placed.at(np.array([[5.0, 5, 4]])) == pytest.approx(np.array([[0.5, -1, -3]]))
