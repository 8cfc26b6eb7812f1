"""Averaging within regions, by trades between blocks that neither make nor lose anything."""

import math

import torch
from torch import Tensor

_LAGS = (8, 4, 2, 1)
"""In blocks. Together they reach 15 blocks each way."""
_MOST_TRADED = 0.3
"""The share of their difference that two blocks trade at once."""
LARGEST_EXPONENT = 30
"""Beyond it, an exponential would leave the numbers that a processor is quick at."""
_LARGEST_POWER_OF_2 = LARGEST_EXPONENT * math.log2(math.e)


def diffuse(values: Tensor, region: Tensor, openness: Tensor) -> Tensor:
    """The `values` after blocks have traded them along the last two axes, where `region` agrees and both are open.

    What one block gains the other loses, so each channel's total stays as it was measured.
    """
    # A power of 2 takes torch a quarter of the time that one of e takes.
    values, labels = values.clone(), region * math.sqrt(math.log2(math.e))
    for lag in _LAGS:
        for axis in (-1, -2):
            length = values.shape[axis] - lag
            if length <= 0:
                continue
            here, there = (
                [one.narrow(axis, start, length) for one in (values, labels, openness)] for start in (0, lag)
            )
            exponent = labels.new_zeros(())
            for step in (there[1] - here[1]).split(1, dim=1):
                exponent = torch.addcmul(exponent, step, step, value=-1)
            share = (here[2] * there[2]) * exponent.clamp(min=-_LARGEST_POWER_OF_2).exp2()
            difference = there[0] - here[0]
            values.narrow(axis, 0, length).addcmul_(difference, share, value=_MOST_TRADED)
            values.narrow(axis, lag, length).addcmul_(difference, share, value=-_MOST_TRADED)
    return values
