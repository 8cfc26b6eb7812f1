"""From a network's name or weights to a torch module, and the device to run it on."""

from collections.abc import Callable
from functools import partial

import torch
from torch import nn

from ..core.errors import DecompositionError
from .context_net import ContextNet
from .incept_net import InceptNet
from .migration import current_tensors
from .stored import Weights
from .u_net import UNet

ARCHITECTURES: dict[str, Callable[[], nn.Module]] = {
    "context-net": ContextNet,
    "incept-net": InceptNet,
    "incept-net-7x7": partial(InceptNet, branches=4),
    "u-net": UNet,
}


def trained(weights: Weights) -> nn.Module:
    try:
        model = ARCHITECTURES[weights.network]()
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
