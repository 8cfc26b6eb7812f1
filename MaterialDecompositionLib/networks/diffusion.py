"""Averaging within regions, by trades between blocks that neither make nor lose anything."""

import torch
from torch import Tensor

_LAGS = (8, 4, 2, 1)
"""In blocks. Together they reach 15 blocks each way."""
_MOST_TRADED = 0.3
"""The share of their difference that two blocks trade at once."""
LARGEST_EXPONENT = 30
"""Beyond it, an exponential would leave the numbers that a processor is quick at."""


def diffuse(values: Tensor, region: Tensor, openness: Tensor) -> Tensor:
    """The `values` after blocks have traded them along the last two axes, where `region` agrees and both are open.

    What one block gains the other loses, so each channel's total stays as it was measured.
    """
    values = values.clone()
    for lag in _LAGS:
        for axis in (-1, -2):
            length = values.shape[axis] - lag
            if length <= 0:
                continue
            here, there = (
                [one.narrow(axis, start, length) for one in (values, region, openness)] for start in (0, lag)
            )
            apart = (there[1] - here[1]).square().sum(dim=1, keepdim=True).clamp(max=LARGEST_EXPONENT)
            flow = (there[0] - here[0]) * (here[2] * there[2]) * torch.exp(-apart)
            values.narrow(axis, 0, length).add_(flow, alpha=_MOST_TRADED)
            values.narrow(axis, lag, length).sub_(flow, alpha=_MOST_TRADED)
    return values
