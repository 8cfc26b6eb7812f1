"""What differs between the versions of torch. `make test-torch` runs the real ends of the range."""

import tomllib
from copy import deepcopy
from functools import cache
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch

from MaterialDecompositionLib import DecompositionError, decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.maps import bone
from MaterialDecompositionLib.methods.table import NETWORKS, TORCH_VERSIONS, has_torch
from MaterialDecompositionLib.networks.build import best_device, has_fast_bfloat16
from MaterialDecompositionLib.networks.inference import Network
from MaterialDecompositionLib.networks.stored import Weights, shipped_weights
from MaterialDecompositionLib.networks.tensors import as_array, as_tensor
from MaterialDecompositionLib.research.training import muon
from Testing.support.painted import CALIBRATION, painted_pair
from Testing.support.paths import CHECKOUT


def iodine(method):
    """With a bone-net of its own, since the usual one is built once and kept."""
    with mock.patch.object(bone, "_network", cache(bone._network.__wrapped__)):
        return voxels(decompose(*painted_pair(noise_hu=15), method=method, calibration=CALIBRATION).iodine).copy()


def test_pip_is_asked_for_the_same_range():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert f"torch{TORCH_VERSIONS}" in project["dependencies"]


@pytest.mark.parametrize("version", ["2.2.2", "2.2.2+cu121", "2.10.0+cpu", "2.15.0.dev20261201"])
def test_a_version_in_the_range_counts(version, monkeypatch):
    monkeypatch.setattr(torch, "__version__", version)
    assert has_torch()


@pytest.mark.parametrize("version", ["1.13.1", "2.2.1", "3.0.0a0+git1234"])
def test_a_version_outside_the_range_is_named_and_the_bone_mask_does_without_it(version, monkeypatch):
    monkeypatch.setattr(torch, "__version__", version)
    with pytest.raises(DecompositionError) as refusal:
        iodine("context-net")
    assert f'cannot run on PyTorch {version}; install "torch{TORCH_VERSIONS}"' in str(refusal.value)
    monkeypatch.setattr(torch, "inference_mode", None)
    assert decompose(*painted_pair(), method="ls-md", calibration=CALIBRATION).bone.GetSize()


def hide_onednn(monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace())


def change_onednn(monkeypatch):
    def refuse(*_):
        raise RuntimeError("Overloaded torch operator invoked from Python failed to match any schema")

    calls = {"_reorder_convolution_weight": lambda weight, *_: weight, "_convolution_pointwise": refuse}
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace(**calls))


def hide_the_processor(monkeypatch):
    for name in ("get_capabilities", "_is_avx512_bf16_supported"):
        monkeypatch.delattr(torch.cpu, name, raising=False)


@pytest.mark.parametrize("method", NETWORKS)
@pytest.mark.parametrize("alter", [hide_onednn, change_onednn, hide_the_processor])
def test_without_its_private_calls_a_network_gives_the_float32_numbers(method, alter, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MATERIAL_DECOMPOSITION_PRECISION", "float32")
        expected = iodine(method)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True}, raising=False)
    alter(monkeypatch)
    assert Network(Weights.load(shipped_weights(method))).precision == torch.float32
    difference = np.abs(iodine(method) - expected)
    assert difference.max() < 0.02, "In mg/mL. context-net stores iodine in steps of about 0.01."
    assert difference.mean() < 1e-4


def test_a_torch_that_has_only_the_private_query_is_asked_that(monkeypatch):
    hide_the_processor(monkeypatch)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True, raising=False)
    assert has_fast_bfloat16(torch.device("cpu"))


def test_a_macs_gpu_is_used_only_by_a_torch_that_has_autocast_for_it(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.amp, "is_autocast_available", lambda _: True, raising=False)
    assert best_device().type == "mps"
    monkeypatch.delattr(torch.amp, "is_autocast_available")
    assert best_device().type == "cpu"


def test_reversed_read_only_and_scalar_arrays_cross_to_torch_and_back():
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    for array in (values, values[:, ::-1], values.T, np.broadcast_to(values, (2, 2, 3)), np.array(7)):
        back = as_array(as_tensor(array))
        assert back.dtype == array.dtype
        assert back.tolist() == array.tolist()


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="This torch has no Muon to compare with.")
@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_our_muon_takes_torchs_steps_and_resumes_its_checkpoints(shape, monkeypatch):
    monkeypatch.setattr(muon, "has_fast_bfloat16", lambda _: True)
    start, *gradients = torch.randn(5, *shape, generator=torch.Generator().manual_seed(0))
    theirs = torch.optim.Muon([start], lr=0.01, weight_decay=0.02, adjust_lr_fn="match_rms_adamw")
    start.grad = gradients.pop()
    theirs.step()
    copy = start.clone()
    ours = muon.Muon([copy], weight_decay=0.02)
    ours.load_state_dict(deepcopy(theirs.state_dict()))
    for gradient in gradients:
        start.grad, copy.grad = gradient, gradient.clone()
        theirs.step()
        ours.step()
    assert torch.equal(copy, start)
