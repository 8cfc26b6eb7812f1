"""bone-net: it finds the skeleton."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .inputs import BONE_OFFSETS_MM, bone_features
from .layers import ConvUnit, pointwise
from .pyramid import Pyramid


class BoneNet(Pyramid):
    """In: both channels of five slices, at `COARSE_PIXEL_MM`. Out: the middle slice's log odds of bone."""

    def __init__(self) -> None:
        entry = ConvUnit(2 * len(BONE_OFFSETS_MM), 32, 4, stride=2)
        super().__init__(entry, (32, 48, 64, 96), down=(1, 2, 3, 3), up=(2, 2, 2))
        self.head = nn.Conv2d(32, 4, 1)
        nn.init.xavier_normal_(self.head.weight, gain=0.1)

    def forward(self, channels: Tensor) -> Tensor:
        """The log odds of bone, as (batch, 1, row, column)."""
        features = self.features(bone_features(channels).contiguous(memory_format=torch.channels_last))
        return functional.pixel_shuffle(pointwise(self.head, features), 2)
