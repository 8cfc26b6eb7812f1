import numpy as np
import pytest
import SimpleITK as sitk
from scipy import special

from MaterialDecompositionLib import DecompositionError, decompose
from MaterialDecompositionLib.core.grid import Grid, voxels
from Testing.support.painted import CALIBRATION

LOW_GRID = Grid((160, 144, 24), (-120, -108, -30), (1.5, 1.5, 2.5), (1, 0, 0, 0, 1, 0, 0, 0, 1))
BALLS = [
    ((-40, -20, 0), 22, "iodine", 10),
    ((35, 25, 8), 16, "ha", 500),
    ((30, -40, -10), 14, "ha", 300),
    ((-20, 45, -5), 17, "gas", 1),
]


def scan(energy, grid=LOW_GRID, move=lambda points: points):
    """An egg of water with balls in it, seen on any grid after any motion."""
    points = move(grid.points(np.stack(np.indices(grid.size[::-1])[::-1], axis=-1).astype(float)))

    def inside(depth_mm):
        return special.ndtr(depth_mm / 1.5)

    hu = 1000 * inside(85 * (1 - np.linalg.norm(points / (100, 80, 70), axis=-1))) - 1000
    slopes = {"iodine": CALIBRATION.iodine[energy], "ha": CALIBRATION.ha[energy], "gas": -1000}
    for centre, radius, material, amount in BALLS:
        hu += slopes[material] * amount * inside(radius - np.linalg.norm(points - centre, axis=-1))
    return grid.place(sitk.GetImageFromArray(np.float32(hu + np.random.default_rng(energy).normal(0, 10, hu.shape))))


def shifted(shift_mm, degrees=0):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return lambda points: points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + shift_mm


def tv(high):
    return decompose(scan(0), high, method="tv-md", calibration=CALIBRATION)


@pytest.fixture(scope="module")
def still():
    return tv(scan(1))


def assert_like(maps, still):
    valid = voxels(maps.valid) > 0
    assert valid[4:-4, 20:-20, 20:-20].mean() > 0.97
    assert np.percentile(np.abs(voxels(maps.iodine) - voxels(still.iodine))[valid], 99) < 2.5
    assert maps.iodine.EvaluateAtPhysicalPoint(BALLS[0][0]) == pytest.approx(10, abs=0.5)


def test_a_pair_that_lines_up_is_left_alone(still):
    assert not still.provenance["alignment"]["resampled"]
    assert voxels(still.valid).all()


def test_another_grid_is_resampled_and_what_it_lacks_is_no_data(still):
    maps = tv(scan(1, Grid((230, 200, 25), (-115.3, -100.6, -26.2), (1, 1, 2), LOW_GRID.direction)))
    assert Grid.of(maps.iodine) == Grid.of(still.iodine)
    assert maps.provenance["alignment"]["corrected_mm"] == 0
    assert not voxels(maps.valid)[0].any()
    assert_like(maps, still)


@pytest.mark.parametrize(
    ("shift_mm", "degrees"), [((0.7, 0, 0), 0), ((4, -3, 2), 2), ((0, 0, 6), 0), ((-12, 8, -7), -4)]
)
def test_rigid_motion_is_corrected(still, shift_mm, degrees):
    maps = tv(scan(1, move=shifted(shift_mm, degrees)))
    assert maps.provenance["alignment"]["corrected_mm"] >= 0.8 * np.linalg.norm(shift_mm)
    assert maps.provenance["alignment"]["remaining_mm"] < 0.25
    assert_like(maps, still)


@pytest.mark.parametrize(
    "move", [lambda points: points * (1, 1.08, 1), lambda points: points * (-1, 1, 1) + 9 * np.sin(points / 20)]
)
def test_breathing_and_other_anatomy_are_refused(move):
    with pytest.raises(DecompositionError, match="do not line up"):
        tv(scan(1, move=move))


def test_a_little_local_motion_is_marked():
    def move(points):
        return points + (3, 0, 0) * (np.linalg.norm(points - BALLS[2][0], axis=-1, keepdims=True) < 22)

    valid = tv(scan(1, move=move)).valid
    assert valid[valid.TransformPhysicalPointToIndex((16, -40, -10))] == 0
    assert valid[valid.TransformPhysicalPointToIndex(BALLS[0][0])] == 1
