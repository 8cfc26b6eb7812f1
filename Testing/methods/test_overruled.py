import numpy as np

from MaterialDecompositionLib.methods.overruled import overruled_variance
from Testing.support.painted import disc

LESION = disc((32, 28), 5)
NOISE = np.random.default_rng(0).normal(0, 2, LESION.shape).astype(np.float32)
EVERYWHERE = np.ones_like(LESION)


def test_a_lesion_that_was_erased_or_imagined_is_in_doubt_by_much_of_its_contrast():
    for contrast in (2, -2):
        assert np.sqrt(overruled_variance(NOISE + contrast * LESION, EVERYWHERE, 1))[LESION].mean() > 1.2


def test_noise_alone_leaves_most_pixels_in_no_doubt():
    assert np.mean(overruled_variance(NOISE, EVERYWHERE, 1) == 0) > 0.6


def test_a_slice_without_tissue_has_no_usual_noise():
    assert overruled_variance(np.ones((5, 5), np.float32), np.zeros((5, 5), bool), 3).min() >= 1
