"""From a network's name or weights to a torch module, and the device to run it on."""

import torch
from torch import nn

from ..core.errors import DecompositionError
from .migration import current_tensors
from .stored import Weights
from .table import ARCHITECTURES
from .tensors import as_tensor

_FIRST_CUDA_WITH_BFLOAT16 = (8, 0)


def trained(weights: Weights) -> nn.Module:
    """The network that holds these weights, ready for inference."""
    try:
        model: nn.Module = ARCHITECTURES[weights.network].build()
        model.load_state_dict({name: as_tensor(tensor) for name, tensor in current_tensors(weights).items()})
    except (KeyError, RuntimeError, BufferError) as error:
        raise DecompositionError(f"These weights do not fit the architecture {weights.network!r}.") from error
    return model.eval()


def best_device() -> torch.device:
    """A GPU if there is one that this torch can run the networks on, and otherwise the processor."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    # The networks need autocast, which Apple's GPUs have from torch 2.5 on.
    has_autocast = getattr(torch.amp, "is_autocast_available", lambda _: False)
    return torch.device("mps" if torch.backends.mps.is_available() and has_autocast("mps") else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the processor computes in bfloat16, rather than emulating it. False where torch cannot tell."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= _FIRST_CUDA_WITH_BFLOAT16
    if device.type != "cpu":
        return False
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)())
