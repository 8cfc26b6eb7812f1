import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from MaterialDecompositionLib.core.separable import resized, smoothed

SHAPES = [((1, 4), (6, 9)), ((11, 13), (64, 50)), ((20, 20), (21, 7)), ((64, 50), (19, 15))]


@pytest.mark.parametrize(("before", "after"), SHAPES)
def test_resizing_gives_what_pillow_gives(before, after):
    image = np.random.default_rng(0).normal(size=before).astype(np.float32)
    expected = np.asarray(Image.fromarray(image).resize(after[::-1], Image.Resampling.BILINEAR))
    assert resized(image, after) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("before", "after"), SHAPES)
def test_flags_are_resized_without_blending(before, after):
    flags = np.random.default_rng(0).choice(np.uint8([0, 4, 12]), before)
    expected = np.asarray(Image.fromarray(flags).resize(after[::-1], Image.Resampling.NEAREST))
    assert np.array_equal(resized(flags, after), expected)


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (17, 12)])
def test_smoothing_gives_what_scipy_gives(shape):
    image = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    assert smoothed(image, 1.2, 2.5) == pytest.approx(ndimage.gaussian_filter(image, 1.2, truncate=2.5), abs=1e-6)
