import numpy as np
import pytest

from MaterialDecompositionLib.simulation.projector import back_projected, projected

SIZE, VIEWS = 20, 12


@pytest.mark.parametrize(("row", "column"), [(2, 5), (3, 17), (18, 4), (11, 16)])
def test_a_pixel_in_any_quarter_traces_its_own_sine(row, column):
    images = np.zeros((SIZE, SIZE, 2), np.float32)
    images[row, column, 1] = 3
    empty, sinogram = np.moveaxis(projected(images, VIEWS), -1, 0)
    angles, rays = np.arange(VIEWS) * np.pi / VIEWS, np.arange(sinogram.shape[1]) - (sinogram.shape[1] - 1) / 2
    y, x = row - (SIZE - 1) / 2, column - (SIZE - 1) / 2
    assert not empty.any()
    assert sinogram.sum(axis=1) == pytest.approx(3)
    assert sinogram @ rays / 3 == pytest.approx(y * np.sin(angles) + x * np.cos(angles), abs=1e-5)


def test_back_projection_is_the_adjoint():
    rng = np.random.default_rng(0)
    images, sinograms = rng.normal(size=(SIZE, SIZE, 2)), rng.normal(size=(VIEWS, SIZE * 3 // 2, 2))
    assert np.vdot(projected(images, VIEWS), sinograms) == pytest.approx(
        np.vdot(images, back_projected(sinograms, SIZE)), rel=1e-6
    )
