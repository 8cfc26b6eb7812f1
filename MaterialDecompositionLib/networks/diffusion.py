"""context-net's last step, which evens out iodine within each region that the network finds uniform."""

import torch
from torch import Tensor
from torch.nn import functional

_LAGS = (8, 4, 2, 1)
"""In blocks of 2 × 2 pixels."""


def evening_change(iodine: Tensor, region: Tensor, log_strictness: Tensor) -> Tensor:
    """What to add to each block's iodine, along the last two axes.

    Blocks trade iodine where their `region` labels agree and their difference is small for their
    strictness. What one gains the other loses, so no iodine is made or lost.
    """
    strictness, evened = log_strictness.clamp(max=30).exp(), iodine
    for lag in _LAGS:
        for axis in (-1, -2):
            length = iodine.shape[axis] - lag
            if length <= 0:
                continue
            here, there = (
                [one.narrow(axis, start, length) for one in (evened, region, strictness)] for start in (0, lag)
            )
            step = there[0] - here[0]
            distance = (here[2] + there[2]) * step.square() + (there[1] - here[1]).square()
            flow = step * torch.exp(-distance.clamp(max=30)) / 3
            across = (0, 0) * (axis == -2)
            evened = evened + functional.pad(flow, (*across, 0, lag)) - functional.pad(flow, (*across, lag, 0))
    return evened - iodine
