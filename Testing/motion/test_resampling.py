import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.methods.noise import noise_covariance
from MaterialDecompositionLib.motion.field import Field
from MaterialDecompositionLib.motion.resampling import Spline
from MaterialDecompositionLib.reading.coverage import NO_DATA_HU

GRID = Grid.from_steps((96, 80, 12), np.zeros(3), np.diag([0.8, 0.8, 2.0]))


def noise(seed):
    white = np.random.default_rng(seed).normal(0, 40, GRID.size[::-1])
    return ndimage.gaussian_filter(white, 0.7, axes=(1, 2)).astype(np.float32)


def shifted(volume, shift_voxels):
    field = Field.sampled(sitk.TranslationTransform(3, (GRID.steps @ shift_voxels).tolist()), GRID)
    return voxels(Spline(GRID.place(sitk.GetImageFromArray(volume))).on(GRID, field))


def test_a_turned_and_flipped_grid_gets_scipys_cubic_spline():
    steps = Rotation.from_euler("xz", (10, 30), degrees=True).as_matrix() * (1.1, -1.1, 1)
    grid, volume = Grid.from_steps((30, 25, 6), np.array([15.0, 40, 9]), steps), noise(0)
    result = voxels(Spline(GRID.place(sitk.GetImageFromArray(volume))).on(grid))
    expected = ndimage.map_coordinates(volume, GRID.array_indices(grid.all_points()), mode="mirror")
    assert result == pytest.approx(expected, abs=0.01)


def test_padding_is_not_smeared_into_the_data():
    volume = np.full(GRID.size[::-1], 40, np.float32)
    volume[:, :, 60:] = NO_DATA_HU
    result = shifted(volume, (0.5, 0, 0.5))
    assert (result[-1] == NO_DATA_HU).all()
    assert (result[:-1, :, :55] > NO_DATA_HU).all()
    assert result[result > NO_DATA_HU] == pytest.approx(40, abs=15)


def test_half_a_voxel_changes_the_measured_noise_of_the_difference_by_under_a_tenth():
    def measured_sd(high):
        differences = (noise(1) - high)[2:-2, :-2, :-2]
        return np.mean([np.sqrt(noise_covariance(np.stack([one, 0 * one]))[0, 0]) for one in differences])

    assert measured_sd(shifted(noise(2), (0.5, 0.5, 0.5))) == pytest.approx(measured_sd(noise(2)), rel=0.1)
