"""context-net only measures: no shape and no prior overrules the pair."""

import numpy as np
import pytest
from scipy import ndimage

from MaterialDecompositionLib import Calibration, decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.networks.stored import Weights
from MaterialDecompositionLib.physics.materials import IODINE_HU_AT_70_KEV
from MaterialDecompositionLib.research.evaluation.trial import Trial
from MaterialDecompositionLib.simulation.phantom import Ellipse, Phantom, mixture
from MaterialDecompositionLib.simulation.phantoms import BLOOD, MUSCLE
from Testing.support.distorted import distorted, insert_phantom
from Testing.support.painted import CALIBRATION, as_volume, disc
from Testing.support.paths import STORED

SHAPE = (96, 96)
KV = Calibration.for_energies("80kV", "140kV")


def measured(iodine, water_hu, noise_hu):
    """The channels that come back from a 20 mm disc in muscle."""
    inside = disc((48, 48), 10, SHAPE)
    hu = np.where(inside, water_hu + iodine * np.reshape(CALIBRATION.iodine, (2, 1, 1, 1)), 40)
    noisy = np.float32(hu + np.random.default_rng(0).normal(0, noise_hu, (2, 5, *SHAPE)))
    maps = decompose(*(as_volume(one, (1, 1, 3)) for one in noisy), calibration=CALIBRATION)
    return [
        voxels(maps.derived(name))[:, disc((48, 48), 7, SHAPE)].mean()
        for name in ("iodine-equivalent", "water-equivalent")
    ]


@pytest.mark.parametrize("noise_hu", [0, 15, 50])
@pytest.mark.parametrize(
    ("iodine", "water_hu"),
    [(1.5, 0), (-1, 430), (45, 50), (3, 900), (3, -700)],
    ids=["isodense", "uric acid", "peak", "Teflon", "lung"],
)
def test_a_regions_mean_is_what_the_pair_shows(iodine, water_hu, noise_hu):
    found = measured(iodine, water_hu, noise_hu)
    assert found[0] == pytest.approx(iodine, abs=0.1 + noise_hu / 200, rel=0.01)
    assert found[1] == pytest.approx(water_hu, abs=4 + noise_hu / 7, rel=0.02)


def test_a_lesion_in_one_slice_is_neither_averaged_away_nor_spread():
    hu = np.full((2, 5, *SHAPE), 40.0)
    hu[:, 2, disc((48, 48), 7, SHAPE)] += 1.5 * np.reshape(CALIBRATION.iodine, (2, 1))
    noisy = np.float32(hu + np.random.default_rng(0).normal(0, 20, hu.shape))
    iodine = voxels(decompose(*(as_volume(one, (1, 1, 3)) for one in noisy), calibration=CALIBRATION).iodine)
    assert iodine[:, disc((48, 48), 5, SHAPE)].mean(axis=1) == pytest.approx([0, 0, 1.5, 0, 0], abs=0.25)


def a_calcified_aorta():
    rings = [("wall", mixture(BLOOD, ha=700), 16.5), ("lumen", mixture(BLOOD, iodine=4.5), 15)]
    return Phantom(
        (
            Ellipse("body", MUSCLE, (0, 0), (150, 150)),
            *(Ellipse(name, held, (20, 0), (radius,) * 2) for name, held, radius in rings),
        ),
        320,
    )


@pytest.mark.parametrize("scanner", ["dual-source", "monoenergetic"])
def test_a_bright_ring_erases_nothing(scanner):
    assert Trial.of(a_calcified_aorta(), scanner, size=320).mean("context-net", "lumen") == pytest.approx(4.5, abs=0.3)


@pytest.mark.parametrize(
    ("name", "as_released"), [("weights-1.npz", [3.27, 10.76, 18.25]), ("weights-0.2.0.npz", [3.11, 10.25, 19.23])]
)
def test_weights_adapted_by_earlier_releases_measure_and_erase_nothing(name, as_released):
    weights = Weights.load(STORED / name)
    lumen = distorted(a_calcified_aorta(), weights.calibration)
    assert lumen.mean(weights, "lumen") == pytest.approx(4.5, abs=0.8)
    assert lumen.maps(weights).provenance["method"] == "context-net"
    rods = distorted(insert_phantom(3, 10, 19), weights.calibration)
    assert [rods.mean(weights, f"iodine {amount}") for amount in (3, 10, 19)] == pytest.approx(as_released, abs=0.1)


@pytest.fixture(scope="module")
def hidden_lesions():
    """Noisy tissue with 2 mg/mL. Nine lesions of 10 mm have 2 more, which their lower density hides at 70 keV."""
    shape = (192, 192)
    lesions = [disc((column, row), 5, shape) for column in (48, 96, 144) for row in (48, 96, 144)]
    added = np.zeros((5, *shape))
    added[1:4] = 2 * np.sum(lesions, axis=0)
    hu = 45 - IODINE_HU_AT_70_KEV * added + (2 + added) * np.reshape(KV.iodine, (2, 1, 1, 1))
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=hu.shape), 0.6, axes=(2, 3))
    noisy = np.float32(hu + np.reshape([36, 24], (2, 1, 1, 1)) * noise / noise.std())
    maps = decompose(*(as_volume(one, (1, 1, 3)) for one in noisy), calibration=KV)
    return voxels(maps.derived("iodine-equivalent"))[2] - 2, voxels(maps.iodine_uncertainty)[2], lesions


def test_a_lesion_that_noise_nearly_hides_is_not_shown_as_certainly_absent(hidden_lesions):
    added, uncertainty, lesions = hidden_lesions
    assert sum(abs(added[one].mean() - 2) <= 2 * uncertainty[one].mean() for one in lesions) >= len(lesions) - 1


def test_the_same_noise_draws_no_lesion_where_there_is_none(hidden_lesions):
    added, _, lesions = hidden_lesions
    plain = ~ndimage.binary_dilation(np.any(lesions, axis=0), iterations=6)
    assert np.abs(added[8:-8, 8:-8][plain[8:-8, 8:-8]]).max() < 1
