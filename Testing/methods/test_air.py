"""context-net and bone-net leave out the air around the body, and nothing else."""

import numpy as np
import pytest

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.physics.air import around_matter
from Testing.support.painted import CALIBRATION, IODINE_AT, as_volume, disc, mean, painted_hu

FAR_AWAY = (170, 150)


def in_much_air():
    return np.pad(painted_hu(slices=2), ((0, 0), (0, 0), (0, 120), (0, 130)), constant_values=-1000)


def decomposed(hu):
    noisy = hu + np.random.default_rng(0).normal(0, 8, hu.shape)
    return decompose(*map(as_volume, noisy.astype(np.float32)), calibration=CALIBRATION)


def test_a_small_vial_far_from_the_body_is_measured_too():
    hu = in_much_air()
    hu[:, :, disc(FAR_AWAY, 6, hu.shape[2:])] = 5 * np.array(CALIBRATION.iodine)[:, None, None]
    maps = decomposed(hu)
    assert mean(maps.derived("iodine-equivalent"), FAR_AWAY) == pytest.approx(5, abs=0.3)
    assert mean(maps.iodine, IODINE_AT) == pytest.approx(10, abs=0.3)


def test_foam_that_is_nearly_as_light_as_air_keeps_its_level_and_air_its_noise():
    hu = in_much_air()
    hu[:, :, 120:, 130:] = -970
    maps = decomposed(hu)
    water = maps.derived("water-equivalent")
    assert [mean(water, place) for place in (FAR_AWAY, (170, 40))] == pytest.approx([-970, -1000], abs=3)
    assert voxels(maps.monoenergetic(70))[:, :100, 130:].std() > 3
    assert voxels(maps.valid).all()


@pytest.mark.parametrize("shape", [(1, 70), (70, 1), (37, 53)])
def test_the_box_reaches_matter_in_the_last_pixel(shape):
    hu = np.full(shape, -1000, np.float32)
    assert hu[around_matter(hu, 2, 8)].size
    hu[-1, -1] = 0
    assert hu[around_matter(hu, 2, 8)].max() == 0
