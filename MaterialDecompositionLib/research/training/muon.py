"""Muon (Jordan et al., 2024), which torch has only from 2.9 on."""

import math

import torch
from torch import Tensor

from ...networks.build import has_fast_bfloat16

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)
"""The coefficients of the odd polynomial that draws singular values towards 1."""
_ITERATIONS = 5
_LEAST_NORM = 1e-7
_ADAMW_STEP_RMS = 0.2
"""Steps are scaled to this, so that one learning rate serves both optimisers."""


class Muon(torch.optim.Optimizer):
    """Nesterov momentum on matrices, with each step made nearly orthogonal, and decoupled weight decay."""

    def __init__(self, matrices: list[Tensor], *, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Move each matrix once, along its orthogonalised momentum."""
        (group,) = self.param_groups
        for matrix in group["params"]:
            average = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            average.lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonalised(matrix.grad.lerp(average, _MOMENTUM))
            length = group["lr"] * (_ADAMW_STEP_RMS * math.sqrt(max(matrix.shape)))
            matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(direction, alpha=length)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """By Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    if has_fast_bfloat16(matrix.device):
        matrix = matrix.bfloat16()
    matrix = matrix / matrix.norm().clamp(min=_LEAST_NORM)
    linear, cubic, quintic = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
