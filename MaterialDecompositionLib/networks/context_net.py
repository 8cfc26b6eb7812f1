"""context-net: a small multi-scale network that sees centimetres of the slice, and the slices beside it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .diffusion import evening_change
from .layers import ConvUnit, in_mg_ml, pointwise_float32, scaled_inputs

_WIDTHS = (32, 48, 64, 80)
_CONVOLUTIONS_DOWN = (1, 1, 2, 5)
_CONVOLUTIONS_UP = (2, 2, 2)
_GUIDE_UNIT = 3.0


class Residual(ConvUnit):
    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3)
        nn.init.constant_(self.norm.weight, 0.5)

    def forward(self, features: Tensor) -> Tensor:
        change = super().forward(features)
        return features + change if change.requires_grad else change.add_(features)


class ContextNet(nn.Module):
    """A residual U-net on four scales, from a half to a sixteenth of the image's size.

    In: the channels of `networks.inputs.context_channels`. Out: HA, iodine, soft tissue, the logarithm of
    iodine's uncertainty from noise, and the log odds that the solute is HA rather than iodine.
    No convolution runs at full size, which is what makes it cheap.
    """

    def __init__(self) -> None:
        super().__init__()
        finer, coarser = _WIDTHS[:-1], _WIDTHS[1:]
        self.shrink = nn.ModuleList([ConvUnit(8, _WIDTHS[0], 4, stride=2)])
        self.shrink.extend(ConvUnit(fine, coarse, 2, stride=2) for fine, coarse in zip(finer, coarser, strict=True))
        self.down = nn.ModuleList(map(_stage, _WIDTHS, _CONVOLUTIONS_DOWN))
        self.grow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in zip(finer, coarser, strict=True))
        self.up = nn.ModuleList(map(_stage, finer, _CONVOLUTIONS_UP))
        self.head = nn.Conv2d(_WIDTHS[0], 4 * 4, 1)
        nn.init.xavier_normal_(self.head.weight, gain=0.1)
        # For each block of 2 × 2 pixels: its region, its strictness, and the odds of HA.
        self.guide = nn.Conv2d(_WIDTHS[0], 3, 1)

    def forward(self, channels: Tensor) -> Tensor:
        features = scaled_inputs(channels)
        skips = []
        for shrink, stage in zip(self.shrink, self.down, strict=True):
            features = stage(shrink(features))
            skips.append(features)
        for scale in reversed(range(len(self.up))):
            features = self.up[scale](skips[scale] + functional.interpolate(self.grow[scale](features), scale_factor=2))
        features = features.float()
        blocks = in_mg_ml(pointwise_float32(self.head, features).unflatten(1, (4, 4)))
        ha, iodine, soft_tissue, log_uncertainty = blocks.unbind(1)
        region, log_strictness, log_odds = (_GUIDE_UNIT * pointwise_float32(self.guide, features)).split(1, dim=1)
        iodine = iodine + evening_change(iodine.mean(dim=1, keepdim=True), region, log_strictness)
        outputs = torch.stack([ha, iodine, soft_tissue, log_uncertainty, log_odds.expand_as(ha)], dim=1)
        # From the four pixels of each block to rows and columns.
        return outputs.unflatten(2, (2, 2)).permute(0, 1, 4, 2, 5, 3).flatten(4).flatten(2, 3)


def _stage(width: int, convolutions: int) -> nn.Sequential:
    return nn.Sequential(*(Residual(width) for _ in range(convolutions)))
