"""These run only where there is a CUDA card."""

import numpy as np
import pytest
import torch

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.maps import bone
from MaterialDecompositionLib.methods.table import NETWORKS
from MaterialDecompositionLib.networks import inference
from MaterialDecompositionLib.networks.stored import Weights, shipped_weights
from MaterialDecompositionLib.research.evaluation.trial import Trial
from MaterialDecompositionLib.simulation.phantoms import abdomen_phantom

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA card.")


@pytest.fixture(scope="module")
def pair():
    return Trial.of(abdomen_phantom(), "dual-source", dose_mgy=10, slices=12, size=384).images


@pytest.fixture(autouse=True)
def own_bone_net():
    bone._network.cache_clear()
    yield
    bone._network.cache_clear()


def on_the_processor(monkeypatch):
    monkeypatch.setenv("MATERIAL_DECOMPOSITION_PRECISION", "float32")
    monkeypatch.setattr(inference, "best_device", lambda: torch.device("cpu"))
    bone._network.cache_clear()


@pytest.mark.parametrize("method", NETWORKS)
def test_the_card_gives_the_processors_maps(pair, method, monkeypatch):
    monkeypatch.delattr(inference, "_PROCESSOR")  # So that falling back to it fails.
    maps = decompose(*pair, method=method)
    iodine, mask = voxels(maps.iodine), voxels(maps.bone)
    on_the_processor(monkeypatch)
    expected = decompose(*pair, method=method)
    assert np.quantile(np.abs(iodine - voxels(expected.iodine)), 0.9999) < 0.02
    assert mask.any()
    assert (mask != voxels(expected.bone)).sum() < mask.sum() / 1000


@pytest.mark.parametrize("name", NETWORKS)
def test_a_card_with_no_memory_left_leaves_the_work_to_the_processor(pair, name, monkeypatch):
    expected = decompose(*pair, method=name)
    bone._network.cache_clear()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.0)
    try:
        monkeypatch.setenv("MATERIAL_DECOMPOSITION_PRECISION", "float32")
        maps = decompose(*pair, weights=Weights.load(shipped_weights(name)))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert np.quantile(np.abs(voxels(maps.iodine) - voxels(expected.iodine)), 0.9999) < 0.02
