"""The comparator U-net (Gong et al., section 2.4): max pooling down, average un-pooling up."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layers import ConvUnit, DensityHead, scaled_inputs


class UNet(nn.Module):
    """Three scales, as wide as gives it the paper's 40 % more parameters than Incept-net."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList([_stage(2, 24), _stage(24, 48), _stage(48, 82)])
        self.up = nn.ModuleList([_stage(82 + 48, 48), _stage(48 + 24, 24)])
        self.head = DensityHead(24)

    def forward(self, equivalents: Tensor) -> Tensor:
        features = self.down[0](scaled_inputs(equivalents))
        skips = []
        for stage in self.down[1:]:
            skips.append(features)
            features = stage(functional.max_pool2d(features, 2))
        for stage in self.up:
            features = stage(torch.cat([functional.interpolate(features, scale_factor=2), skips.pop()], dim=1))
        densities: Tensor = self.head(features)
        return densities


def _stage(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(ConvUnit(inputs, outputs, 3), ConvUnit(outputs, outputs, 3))
