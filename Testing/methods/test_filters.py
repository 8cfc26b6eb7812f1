import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from MaterialDecompositionLib.core.filters import box_mean, local_maximum, resized


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 3), (17, 12)])
@pytest.mark.parametrize("size", [3, 7, 11])
def test_window_filters_give_what_scipy_gives_with_the_edge_repeated(shape, size):
    image = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    assert box_mean(image, size) == pytest.approx(ndimage.uniform_filter(image, size, mode="nearest"), abs=1e-5)
    assert np.array_equal(local_maximum(image, size), ndimage.maximum_filter(image, size, mode="nearest"))


@pytest.mark.parametrize(("before", "after"), [((1, 4), (6, 9)), ((11, 13), (64, 50)), ((20, 20), (21, 7))])
def test_enlarging_gives_what_pillow_gives(before, after):
    image = np.random.default_rng(0).normal(size=before).astype(np.float32)
    expected = np.asarray(Image.fromarray(image).resize(after[::-1], Image.Resampling.BILINEAR))
    assert resized(image, after) == pytest.approx(expected, abs=1e-6)
