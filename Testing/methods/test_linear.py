import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.restoration import denoise_tv_chambolle

from MaterialDecompositionLib import Calibration, decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.methods import tv_md
from MaterialDecompositionLib.methods.noise import noise_covariance
from MaterialDecompositionLib.methods.table import METHODS
from Testing.support.painted import as_volume, disc

CALIBRATION = Calibration(iodine=(34.0, 15.9), ha=(1.58, 1.01), water=(1.4, -5.5))


def uniform(low, high, method, noise_hu=0.0, calibration=CALIBRATION):
    rng = np.random.default_rng(1)
    pair = [as_volume(np.float32(value + rng.normal(0, noise_hu, (1, 96, 96)))) for value in (low, high)]
    maps = decompose(*pair, method=method, calibration=calibration)
    return {quantity.key: float(voxels(image).mean()) for quantity, image in maps.images.items()}


@pytest.mark.parametrize("method", ["ls-md", "tv-md"])
@given(ha=st.floats(-80, 700), iodine=st.floats(-1.5, 30))
def test_in_tissue_they_are_the_linear_model_negative_values_included(method, ha, iodine):
    low, high = np.array(CALIBRATION.water) + ha * np.array(CALIBRATION.ha) + iodine * np.array(CALIBRATION.iodine)
    if low + high > -260 and (low - high > -30 or low < 60):
        maps = uniform(low, high, method)
        expected = {"ha": ha, "iodine": iodine, "soft_tissue": 1000 * (1 - ha / 3160 - iodine / 4933)}
        assert maps == pytest.approx(expected | {"mass_conservation": 1, "valid": 1}, abs=0.01)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("noise_hu", [5, 45])
@pytest.mark.parametrize("hu", [-1000, -850, -500, -300, -200])
def test_tissue_and_air_show_no_iodine_or_bone(method, noise_hu, hu):
    maps = uniform(hu, hu, method, noise_hu, Calibration.for_energies("80kV", "140kV"))
    assert abs(maps["iodine"]) < 0.6
    assert abs(maps["ha"]) < 15
    assert maps["mass_conservation"] == pytest.approx(1 + hu / 1000, abs=0.04)


def test_iodine_in_lung_is_kept():
    maps = uniform(-800 + 1.4 * 0.2 + 1.5 * 34, -800 - 5.5 * 0.2 + 1.5 * 15.9, "ls-md", 20)
    assert maps["iodine"] == pytest.approx(1.5, abs=0.1)


def test_noisy_fat_is_not_taken_for_gas():
    assert uniform(-110, -85, "ls-md", 25)["mass_conservation"] == pytest.approx(1, abs=0.005)


def test_noise_is_measured_past_the_edges_in_the_image():
    covariance = np.array([[2.0, -45], [-45, 1400]])
    noise = np.random.default_rng(0).multivariate_normal([0, 0], covariance, (256, 256)).transpose(2, 0, 1)
    anatomy = sum(disc((40 * n, 128), 15, (256, 256)) for n in range(6)) * np.array([10, 300])[:, None, None]
    assert noise_covariance(np.float32(noise + anatomy)) == pytest.approx(covariance, rel=0.15)


def noisy_discs(channels):
    clean = np.array([6 * disc((20, 20), 9), -2.0 * disc((40, 30), 12)])[:channels]
    return clean + ndimage.gaussian_filter(np.random.default_rng(2).normal(0, 2, clean.shape), (0, 0.6, 0.6))


def test_admm_reaches_the_minimum_that_scikit_image_finds_for_one_channel():
    noisy = noisy_discs(1)
    reference = denoise_tv_chambolle(noisy[0], weight=tv_md.WEIGHT, eps=1e-12, max_num_iter=20_000)
    assert np.std(tv_md.denoise(np.float32(noisy), tv_md.WEIGHT, tolerance=1e-5)[0] - reference) < 0.005


def test_admm_reaches_the_minimum_that_a_dual_solver_finds_for_two():
    noisy = noisy_discs(2)

    def primal(dual):
        return noisy + np.diff(dual[0], axis=1, prepend=0) + np.diff(dual[1], axis=2, prepend=0)

    dual = ahead = np.zeros((2, *noisy.shape))
    for step in range(3000):
        image = primal(ahead)
        moved = (
            ahead
            + np.array([np.diff(image, axis=1, append=image[:, -1:]), np.diff(image, axis=2, append=image[..., -1:])])
            / 8
        )
        earlier, dual = dual, moved / np.maximum(np.sqrt((moved**2).sum(axis=(0, 1))) / tv_md.WEIGHT, 1)
        ahead = dual + step / (step + 3) * (dual - earlier)
    assert np.std(tv_md.denoise(np.float32(noisy), tv_md.WEIGHT, tolerance=1e-5) - primal(dual)) < 0.005
    assert np.std(tv_md.denoise(np.float32(noisy), tv_md.WEIGHT) - primal(dual)) < 0.03, "In SDs of the noise."


@pytest.mark.parametrize("noise_hu", [3, 30])
def test_tv_follows_the_noise_and_keeps_a_tenth_of_it(noise_hu):
    pair = [as_volume(one) for one in np.random.default_rng(3).normal(0, noise_hu, (2, 1, 96, 96)).astype(np.float32)]
    tv, ls = (
        voxels(decompose(*pair, method=name, calibration=CALIBRATION).iodine).std() for name in ("tv-md", "ls-md")
    )
    assert 0.1 <= tv / ls < 0.125


def test_ls_md_has_the_noise_that_solving_two_equations_gives():
    noise_hu = np.array([12.0, 7.0])
    pair = np.float32(np.random.default_rng(4).normal(0, noise_hu[:, None, None, None], (2, 1, 96, 96)))
    maps = decompose(*map(as_volume, pair), method="ls-md", calibration=CALIBRATION)
    inverse = np.linalg.inv(np.column_stack([CALIBRATION.iodine, CALIBRATION.ha]))
    expected = np.linalg.norm(inverse * noise_hu, axis=1)
    assert [voxels(image).std() for image in (maps.iodine, maps.ha)] == pytest.approx(expected, rel=0.03)
