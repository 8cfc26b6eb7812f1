"""From a network's name or weights to a torch module, and the device to run it on."""

import torch
from torch import nn

from ..core.errors import DecompositionError
from .migration import current_tensors
from .stored import Weights
from .table import ARCHITECTURES


def trained(weights: Weights) -> nn.Module:
    """The network that holds these weights, ready for inference."""
    try:
        model: nn.Module = ARCHITECTURES[weights.network].build()
        model.load_state_dict({name: torch.from_numpy(tensor) for name, tensor in current_tensors(weights).items()})
    except (KeyError, RuntimeError) as error:
        raise DecompositionError(f"These weights do not fit the architecture {weights.network!r}.") from error
    return model.eval()


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the processor computes in bfloat16, rather than emulating it."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
