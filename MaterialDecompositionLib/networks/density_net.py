"""The context-net of releases 0.1.0 and 0.2.0, which gave densities. Weights that sites adapted then still need it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .diffusion import LARGEST_EXPONENT
from .layers import ConvUnit, in_mg_ml, pointwise, scaled_inputs
from .pyramid import Pyramid

_GUIDE_UNIT = 3.0
_LAGS = (8, 4, 2, 1)
"""In blocks of 2 × 2 pixels."""


class DensityNet(Pyramid):
    """In: `inputs.density_channels`. Out: HA, iodine, soft tissue, and the logarithm of iodine's SD."""

    def __init__(self) -> None:
        super().__init__(ConvUnit(8, 32, 4, stride=2), (32, 48, 64, 80), down=(1, 1, 2, 5), up=(2, 2, 2))
        self.head = nn.Conv2d(32, 4 * 4, 1)
        self.guide = nn.Conv2d(32, 3, 1)

    def forward(self, channels: Tensor) -> Tensor:
        """The four outputs of each pixel, as (batch, output, row, column)."""
        features = self.features(scaled_inputs(channels))
        blocks = in_mg_ml(pointwise(self.head, features).unflatten(1, (4, 4)))
        ha, iodine, soft_tissue, log_sd = blocks.unbind(1)
        region, log_strictness, _ = (_GUIDE_UNIT * pointwise(self.guide, features)).split(1, dim=1)
        iodine = iodine + _evening_change(iodine.mean(dim=1, keepdim=True), region, log_strictness)
        return functional.pixel_shuffle(torch.cat([ha, iodine, soft_tissue, log_sd], dim=1), 2)


def _evening_change(iodine: Tensor, region: Tensor, log_strictness: Tensor) -> Tensor:
    """What to add to each block's iodine, along the last two axes.

    Blocks trade iodine where their `region` labels agree and their difference is small for their
    strictness. What one gains the other loses, so no iodine is made or lost.
    """
    strictness, evened = log_strictness.clamp(max=LARGEST_EXPONENT).exp(), iodine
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
            flow = step * torch.exp(-distance.clamp(max=LARGEST_EXPONENT)) / 3
            across = (0, 0) * (axis == -2)
            evened = evened + functional.pad(flow, (*across, 0, lag)) - functional.pad(flow, (*across, lag, 0))
    return evened - iodine
