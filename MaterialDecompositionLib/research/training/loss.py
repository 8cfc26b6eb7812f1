"""The paper's loss, and context-net's."""

import torch
from torch import Tensor
from torch.nn import functional

from ...physics.materials import IODINE_PER_HA

ERROR_UNIT = (40.0, 1.0, 40.0)
"""The errors in HA, iodine and soft tissue, in mg/mL, that cost the same."""

_EPSILON = 1e-4
_LEAST_CORRELATION = 0.05
_LEAST_INTERVAL = 0.02


def paper_loss(predicted: Tensor, truth: Tensor, *, gradient_correlation: bool = True) -> Tensor:
    """Eq. 1. ρ is taken over the whole batch, since a uniform patch has none, and is kept positive."""
    unit = truth.new_tensor(ERROR_UNIT)[:, None, None]
    predicted, truth = predicted / unit, truth / unit
    loss = (predicted - truth).square().mean()
    if gradient_correlation:
        gradients = torch.stack([image_gradient(predicted).flatten(), image_gradient(truth).flatten()])
        centred = gradients - gradients.mean(dim=1, keepdim=True)
        correlation = torch.cosine_similarity(centred[0], centred[1], dim=0)
        loss = loss + 1 / (correlation.clamp(min=_LEAST_CORRELATION) + _EPSILON)
    return loss


def context_loss(predicted: Tensor, truth: Tensor) -> Tensor:
    """Absolute error of the maps and of their steps, the 95th percentile of iodine's error, and which solute it is.

    Where bone and iodine are both possible, a square error would report a little of each, which is
    never right. An absolute error reports the likelier one, and the odds say that it was close.
    """
    densities, log_uncertainty, log_odds = predicted[:, :3], predicted[:, 3], predicted[:, 4]
    # Negative densities are reported as 0, so they cost little where 0 is the truth.
    densities = torch.where(truth > 1e-3, densities, functional.leaky_relu(densities, 0.02))
    error = (densities - truth) / truth.new_tensor(ERROR_UNIT)[:, None, None]
    # Small vessels and lesions have few pixels, so iodine's fine detail counts up to threefold.
    iodine = truth[:, 1:2]
    detail = (iodine - functional.avg_pool2d(iodine, 5, 1, 2, count_include_pad=False)).abs().clamp(max=1)
    size = functional.smooth_l1_loss(error, torch.zeros_like(error), reduction="none", beta=0.05)
    loss = ((1 + 2 * detail) * size).mean() + 0.5 * _steps(error, 1) + 0.4 * _steps(error[:, 1], 4)

    excess = (error[:, 1].detach().abs().clamp(min=_LEAST_INTERVAL) / 1.96).log() - log_uncertainty
    loss = loss + 0.05 * (excess.relu() - 0.05 * excess).mean()

    bone = IODINE_PER_HA * truth[:, 0]
    solutes = bone + truth[:, 1]
    share = bone / (solutes + 1e-6)
    return loss + 0.3 * functional.binary_cross_entropy_with_logits(log_odds, share, (solutes / 2).clamp(max=1))


def _steps(error: Tensor, lag: int) -> Tensor:
    down, across = error[..., lag:, :] - error[..., :-lag, :], error[..., lag:] - error[..., :-lag]
    return down.abs().mean() + across.abs().mean()


def image_gradient(maps: Tensor) -> Tensor:
    """Eq. 2."""
    corner = maps[..., :-1, :-1]
    return (maps[..., 1:, :-1] - corner).abs() + (maps[..., :-1, 1:] - corner).abs()
