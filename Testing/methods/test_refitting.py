import numpy as np
import pytest
from scipy import ndimage

from MaterialDecompositionLib.methods.refitting import lost_contrast
from Testing.support.painted import disc

LESION = disc((32, 28), 5)
NOISE = np.random.default_rng(0).normal(0, 0.5, LESION.shape).astype(np.float32)


def refitted(denoised, scanned, sd=0.5):
    return denoised + lost_contrast(np.float32(denoised), np.float32(scanned), sd, pixel_mm=1, block_px=1)


@pytest.mark.parametrize("contrast", [2, -2])
def test_a_lesion_that_was_smoothed_gets_some_of_its_contrast_back(contrast):
    truth = 3 + contrast * LESION
    smoothed = ndimage.gaussian_filter(np.float32(truth), 1.5)
    before, after = (abs((one - truth)[LESION].mean()) for one in (smoothed, refitted(smoothed, truth + NOISE)))
    assert after < 0.75 * before


def test_a_lesion_that_was_not_smoothed_is_not_raised_and_one_that_was_imagined_is_lowered():
    assert refitted(2.0 * LESION, 2 * LESION + NOISE)[LESION].mean() == pytest.approx(2, abs=0.1)
    assert refitted(2.0 * LESION, NOISE)[LESION].mean() < 1


def test_even_tissue_and_a_very_noisy_scan_get_no_noise_back():
    assert refitted(np.full(LESION.shape, 3.0), 3 + NOISE) == pytest.approx(3, abs=1e-3)
    assert np.array_equal(refitted(2.0 * LESION, 2 * LESION + 10 * NOISE, sd=5), 2 * LESION)
