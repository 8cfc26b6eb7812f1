import dataclasses
import sys

import numpy as np
import pytest
import SimpleITK as sitk
import torch

from MaterialDecompositionLib import DecompositionError, decompose
from MaterialDecompositionLib.core.filters import block_mean, to_even
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.methods.noise import noise_covariance
from MaterialDecompositionLib.methods.table import NETWORKS
from MaterialDecompositionLib.networks import inference
from MaterialDecompositionLib.networks.build import trained
from MaterialDecompositionLib.networks.inputs import context_channels, scan_constants
from MaterialDecompositionLib.networks.layers import can_fuse
from MaterialDecompositionLib.networks.stored import Weights, shipped_weights
from MaterialDecompositionLib.networks.tensors import as_array, as_tensor
from MaterialDecompositionLib.physics.air import occupied
from Testing.support.painted import CALIBRATION, HA_AT, IODINE_AT, as_volume, disc, mean, painted_hu, painted_pair


def network_input(name, height, width):
    hu = np.tile(painted_hu(slices=1)[:, 0], (1, 8, 8))[:, :height, :width]
    equivalents = CALIBRATION.equivalents(np.float32(hu + np.random.default_rng(0).normal(0, 20, hu.shape)))
    if name != "context-net":
        return (equivalents,)
    even = to_even(equivalents)
    return context_channels(even, [block_mean(even, 2)] * 4), scan_constants(noise_covariance(equivalents), 2)


def plain_float32(name, *inputs):
    with torch.inference_mode():
        return as_array(trained(Weights.load(shipped_weights(name)))(*(as_tensor(one)[None] for one in inputs))[0])


@pytest.mark.parametrize("name", NETWORKS)
def test_tiles_leave_no_seams(name, monkeypatch):
    monkeypatch.setenv("MATERIAL_DECOMPOSITION_PRECISION", "float32")
    inputs = network_input(name, *((432, 512) if name == "context-net" else (144, 160)))
    network = inference.Network(Weights.load(shipped_weights(name)))
    network.tile_px = 64
    error = np.abs(network(*inputs) - plain_float32(name, *inputs))[1]
    assert error[... if name == "context-net" else occupied(inputs[0])].max() < 0.005
    assert np.sqrt(np.mean(error**2)) < 0.02, "Air that is skipped must be as good as empty."


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("shape", [(201, 267), (1, 5)])
def test_bfloat16_agrees_with_float32_at_odd_sizes(name, shape, monkeypatch):
    monkeypatch.delenv("MATERIAL_DECOMPOSITION_PRECISION", raising=False)
    if not can_fuse(torch.bfloat16):
        pytest.skip("This processor or this torch cannot even emulate bfloat16.")
    monkeypatch.setattr(inference, "has_fast_bfloat16", lambda _: True)
    monkeypatch.setattr(inference, "best_device", lambda: torch.device("cpu"))
    assert inference.Network(Weights.load(shipped_weights(name))).precision == torch.bfloat16
    hu = np.tile(painted_hu(slices=1, noise_hu=20), (1, 1, 8, 8))[..., : shape[0], : shape[1]]
    fast = voxels(decompose(*map(as_volume, hu), method=name, calibration=CALIBRATION).iodine)[0]
    monkeypatch.setenv("MATERIAL_DECOMPOSITION_PRECISION", "float32")
    error = fast - voxels(decompose(*map(as_volume, hu), method=name, calibration=CALIBRATION).iodine)[0]
    assert error.shape == shape
    assert error.any() or shape == (1, 5), "The two precisions round differently, except in air."
    assert np.sqrt(np.mean(error**2)) < 0.1
    assert abs(error[disc(IODINE_AT, 5, shape) | (shape[0] == 1)].mean()) < 0.05


@pytest.mark.parametrize(
    ("failure", "tiles"),
    [
        (torch.cuda.OutOfMemoryError("CUDA out of memory."), [512, 256, 128]),
        (RuntimeError("CUDA error: no kernel image is available for execution on the device"), [512]),
    ],
)
def test_a_failing_gpu_leaves_the_work_to_the_cpu_once_smaller_tiles_cannot_help(failure, tiles, monkeypatch):
    network, (channels,) = inference.Network(Weights.load(shipped_weights("u-net"))), network_input("u-net", 64, 64)
    expected, tried, on_cpu = network(channels), [], network._in_pieces

    def in_pieces(channels):
        if network.device.type == "cpu":
            return on_cpu(channels)
        tried.append(network.tile_px)
        raise failure

    network.device, network.tile_px = torch.device("cuda"), 512
    monkeypatch.setattr(network, "_in_pieces", in_pieces)
    assert np.array_equal(network(channels), expected)
    assert tried == tiles


def test_a_gpu_that_cannot_even_take_the_weights_is_left_alone(monkeypatch):
    def full(model, device):
        if device.type == "cuda":
            raise torch.cuda.OutOfMemoryError("CUDA out of memory.")
        return model

    monkeypatch.setattr(inference, "best_device", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.nn.Module, "to", full)
    assert inference.Network(Weights.load(shipped_weights("u-net"))).device.type == "cpu"


@pytest.mark.parametrize("method", NETWORKS)
def test_networks_read_the_painted_inserts(method):
    maps = decompose(*painted_pair(noise_hu=15), method=method, calibration=CALIBRATION)
    assert mean(maps.iodine, IODINE_AT, index=1) == pytest.approx(11, abs=0.4)
    assert mean(maps.ha, HA_AT) == pytest.approx(400, rel=0.05)
    assert mean(maps.iodine, HA_AT) < 0.3
    assert (maps.iodine_uncertainty is not None) == (method == "context-net")


@pytest.mark.parametrize("method", NETWORKS)
@pytest.mark.parametrize(
    "foreign_hu", [(1016, 888), (2900, 2800), (2950, 550), (100, 400)], ids=["Teflon", "metal", "barium", "motion"]
)
def test_what_is_none_of_our_materials_is_marked_and_stays_possible(method, foreign_hu):
    hu = painted_hu(noise_hu=10)
    hu[:, :, disc((30, 42), 5)] = np.array(foreign_hu)[:, None, None]
    maps = decompose(*map(as_volume, hu), method=method, calibration=CALIBRATION)
    assert mean(maps.valid, (30, 42)) == 0
    assert mean(maps.valid, IODINE_AT) == 1
    assert min(voxels(image).min() for image in (maps.ha, maps.iodine, maps.soft_tissue)) >= 0
    assert voxels(maps.soft_tissue).max() <= 1120


def test_without_torch_a_network_is_an_error_not_another_method(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(DecompositionError, match="needs PyTorch"):
        decompose(*painted_pair(), calibration=CALIBRATION)


def test_weights_choose_their_own_method_and_fit_no_other():
    maps = decompose(*painted_pair(), weights=shipped_weights("u-net"), calibration=CALIBRATION)
    assert maps.provenance["method"] == "u-net"
    assert isinstance(maps.iodine, sitk.Image)
    with pytest.raises(DecompositionError, match="for u-net"):
        decompose(*painted_pair(), method="incept-net", weights=shipped_weights("u-net"), calibration=CALIBRATION)


def test_weights_that_give_nan_are_an_error():
    weights = Weights.load(shipped_weights("u-net"))
    broken = dataclasses.replace(weights, tensors=weights.tensors | {"head.bias": np.full(3, np.nan, np.float32)})
    with pytest.raises(DecompositionError, match="not finite"):
        decompose(*painted_pair(), weights=broken, calibration=CALIBRATION)
