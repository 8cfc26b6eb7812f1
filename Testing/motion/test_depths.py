import numpy as np
import pytest
import SimpleITK as sitk

from MaterialDecompositionLib.core.grid import Grid
from MaterialDecompositionLib.motion.depths import Depths
from MaterialDecompositionLib.motion.field import Field

GRID = Grid.from_steps((101, 101, 5), np.array([-150.0, -150, -6]), np.eye(3) * 3)
MIDDLE = np.zeros((1, 3))


def trunk(fat_mm=10, middle_hu=40):
    radii_mm = np.linalg.norm(GRID.all_points()[..., :2], axis=-1)
    hu = np.select([radii_mm < 10, radii_mm < 80, radii_mm < 80 + fat_mm], [middle_hu, 40, -100], -1000)
    return GRID.place(sitk.GetImageFromArray(hu.astype(np.float32)))


def depth(scan, other, points):
    return Depths.of(scan, other, Field.still(GRID), bone_value=150).at(points)


def test_the_wall_of_a_large_patient_does_not_count_as_deep():
    in_the_wall = np.array([[75.0, 0, 0]])
    assert depth(trunk(60), trunk(60), in_the_wall).skin_mm[0] == pytest.approx(20, abs=3)


def test_what_is_bright_in_one_scan_alone_is_not_bone():
    bright = trunk(middle_hu=400)
    assert depth(bright, bright, MIDDLE).inward_mm[0] == 0
    assert depth(bright, trunk(), MIDDLE).inward_mm[0] > 50
