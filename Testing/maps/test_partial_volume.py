"""A slice that cuts into bone holds a little mineral, which two energies cannot tell from a little iodine."""

import numpy as np
import pytest

from MaterialDecompositionLib import decompose
from Testing.support.painted import CALIBRATION, as_volume, disc, mean

BRAIN_HU = 30
GRAZED, DURA, MASS, DEEP = (16, 10), (16, 28), (16, 46), (46, 30)


@pytest.fixture(scope="module")
def maps():
    """Bone lies over the left of the middle slice. All discs but the mass have an iodine equivalent of 1."""
    ha, iodine = np.zeros((2, 3, 56, 64))
    ha[2, :, :28] = 900
    ha[1, disc(GRAZED, 6)] = 1 / CALIBRATION.ha_equivalent[0]
    iodine[1, disc(DURA, 6) | disc(DEEP, 6)] = 1
    iodine[1, disc(MASS, 6)] = 2.5
    pair = BRAIN_HU + np.multiply.outer(CALIBRATION.ha, ha) + np.multiply.outer(CALIBRATION.iodine, iodine)
    return decompose(*map(as_volume, pair.astype(np.float32)), calibration=CALIBRATION)


def readings(maps, place):
    return [mean(image, place, index=1) for image in (maps.iodine, maps.derived("other-iodine"))]


def test_a_little_of_the_bone_in_the_next_slice_is_not_shown_as_certain_iodine(maps):
    shown, other = readings(maps, GRAZED)
    assert other == pytest.approx(0, abs=0.05)
    assert shown < 2 * mean(maps.iodine_uncertainty, GRAZED, index=1)


def test_enhancement_under_the_same_bone_is_still_shown(maps):
    assert readings(maps, DURA)[0] == pytest.approx(1, abs=0.15)


def test_enhancement_away_from_bone_has_one_reading(maps):
    assert readings(maps, DEEP) == pytest.approx([1, 1], abs=0.15)


def test_clear_enhancement_beside_bone_has_one_reading(maps):
    assert readings(maps, MASS) == pytest.approx([2.5, 2.5], abs=0.2)
