"""The paper's loss."""

import torch
from torch import Tensor

ERROR_UNIT = (40.0, 1.0, 40.0)
"""The errors in HA, iodine and soft tissue, in mg/mL, that cost the same."""

_EPSILON = 1e-4
_LEAST_CORRELATION = 0.05


def paper_loss(predicted: Tensor, truth: Tensor, *, gradient_correlation: bool = True) -> Tensor:
    """Return the loss of eq. 1. ρ is taken over the whole batch, since a uniform patch has none, and kept positive."""
    unit = truth.new_tensor(ERROR_UNIT)[:, None, None]
    predicted, truth = predicted / unit, truth / unit
    loss = (predicted - truth).square().mean()
    if gradient_correlation:
        gradients = torch.stack([image_gradient(predicted).flatten(), image_gradient(truth).flatten()])
        centred = gradients - gradients.mean(dim=1, keepdim=True)
        correlation = torch.cosine_similarity(centred[0], centred[1], dim=0)
        loss = loss + 1 / (correlation.clamp(min=_LEAST_CORRELATION) + _EPSILON)
    return loss


def image_gradient(maps: Tensor) -> Tensor:
    """Return the sum of the absolute differences to the next row and the next column, which is eq. 2."""
    corner = maps[..., :-1, :-1]
    return (maps[..., 1:, :-1] - corner).abs() + (maps[..., :-1, 1:] - corner).abs()
