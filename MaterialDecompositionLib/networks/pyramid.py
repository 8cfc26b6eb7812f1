"""The body that context-net and bone-net share."""

import itertools

from torch import Tensor, nn
from torch.nn import functional

from .layers import ConvUnit


class Residual(ConvUnit):
    """A 3×3 convolution that is added to its input."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3)
        nn.init.constant_(self.norm.weight, 0.5)

    def forward(self, features: Tensor) -> Tensor:
        """The features with the convolution's result added."""
        change = super().forward(features)
        return features + change if change.requires_grad else change.add_(features)


class Pyramid(nn.Module):
    """A residual U-net. Each scale is half the size of the one before, and the first is what `entry` gives.

    `down` and `up` count the convolutions at each scale, from the finest.
    """

    def __init__(self, entry: ConvUnit, widths: tuple[int, ...], down: tuple[int, ...], up: tuple[int, ...]) -> None:
        super().__init__()
        steps = list(itertools.pairwise(widths))
        self.shrink = nn.ModuleList([entry, *(ConvUnit(fine, coarse, 2, stride=2) for fine, coarse in steps)])
        self.down = nn.ModuleList(map(_stage, widths, down))
        self.grow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.up = nn.ModuleList(map(_stage, widths, up))

    def features(self, features: Tensor) -> Tensor:
        """The last features of the finest scale."""
        skips = []
        for shrink, stage in zip(self.shrink, self.down, strict=True):
            features = stage(shrink(features))
            skips.append(features)
        for scale in reversed(range(len(self.up))):
            grown = functional.interpolate(self.grow[scale](features), scale_factor=2)
            features = self.up[scale](grown.add_(skips[scale]))
        return features


def _stage(width: int, convolutions: int) -> nn.Sequential:
    return nn.Sequential(*(Residual(width) for _ in range(convolutions)))
