import numpy as np
import pytest
from scipy import ndimage

from MaterialDecompositionLib.core.filters import box_mean, local_maximum


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 3), (17, 12)])
@pytest.mark.parametrize("size", [3, 7, 11])
def test_window_filters_give_what_scipy_gives_with_the_edge_repeated(shape, size):
    image = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    assert box_mean(image, size) == pytest.approx(ndimage.uniform_filter(image, size, mode="nearest"), abs=1e-5)
    assert np.array_equal(local_maximum(image, size), ndimage.maximum_filter(image, size, mode="nearest"))
