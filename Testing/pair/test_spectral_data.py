import numpy as np

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.pair.spectral_data import copied
from Testing.support.painted import WATER_AT, disc, painted_hu


def test_a_rim_that_is_the_same_in_both_images_is_a_copy_and_a_patch_of_water_is_not():
    low, high = painted_hu(noise_hu=10)[:, 0]
    rim, patch = ~disc((32, 28), 18), disc((30, 28), 5)
    assert copied(low, np.where(disc(WATER_AT, 7) | patch, low, high)) is None
    found = copied(low, np.where(rim | patch, low, high))
    assert found[disc((32, 28), 23) & rim].mean() > 0.95
    assert not found[patch].any()


def test_real_monoenergetic_images_that_share_their_noise_get_no_holes(real_data):
    maps = decompose(real_data / "philips-iqon-monoenergetic", method="ls-md")
    water = disc((256, 256), 200, (512, 512))
    assert voxels(maps.virtual_non_contrast())[0][water].min() > -200
