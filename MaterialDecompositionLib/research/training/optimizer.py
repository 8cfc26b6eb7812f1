"""One update of a network's weights, by a recipe's optimiser and schedule."""

from typing import Any

import torch
from torch import Tensor, nn

from .muon import Muon
from .recipes import Recipe

_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.7
_SGD_DECAY = 0.001
_FEWEST_HIDDEN_CHANNELS = 12
"""A convolution with fewer on either side is left to AdamW."""
_MUON_WEIGHT_DECAY = 0.02
_LONGEST_GRADIENT = 1.0


class Optimizer:
    """Muon on the hidden convolutions and AdamW on the rest, or the paper's SGD on all."""

    def __init__(self, model: nn.Module, recipe: Recipe) -> None:
        self._recipe = recipe
        self._parameters = list(model.parameters())
        # Muon takes matrices, so it is given flat views that share the kernels' memory.
        self._kernels: list[tuple[Tensor, Tensor]] = []
        self._parts: list[torch.optim.Optimizer]
        if recipe.optimizer == "sgd":
            self._parts = [torch.optim.SGD(self._parameters)]
            return
        rest = []
        for parameter in self._parameters:
            if parameter.ndim == 4 and min(parameter.shape[:2]) >= _FEWEST_HIDDEN_CHANNELS:
                self._kernels.append((parameter, parameter.detach().view(len(parameter), -1)))
            else:
                rest.append(parameter)
        self._parts = [
            Muon([flat for _, flat in self._kernels], weight_decay=_MUON_WEIGHT_DECAY),
            torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0, fused=rest[0].is_cuda),
        ]

    def update(self, loss: Tensor, step: int) -> None:
        """Clip the loss's gradient, and move the weights at the learning rate of this step."""
        for parameter in self._parameters:
            parameter.grad = None
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._parameters, _LONGEST_GRADIENT, error_if_nonfinite=True)
        for kernel, flat in self._kernels:
            assert kernel.grad is not None
            flat.grad = kernel.grad.reshape(flat.shape)
        for part in self._parts:
            part.param_groups[0]["lr"] = self._learning_rate(step)
            part.step()

    def state_dict(self) -> list[dict[str, Any]]:
        """Return each optimiser's running averages, for a checkpoint."""
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        """Take up the running averages that `state_dict` returned."""
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)

    def _learning_rate(self, step: int) -> float:
        recipe = self._recipe
        if recipe.optimizer == "sgd":
            return recipe.learning_rate / (1 + _SGD_DECAY * step)
        return recipe.learning_rate * min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / recipe.steps) / _DECAY_SHARE)
