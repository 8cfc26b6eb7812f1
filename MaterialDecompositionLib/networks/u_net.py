"""The comparator U-net (Gong et al., section 2.4): max pooling down, average un-pooling up."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .inputs import LEAKY_SLOPE
from .layers import ConvUnit, DensityHead, scaled_inputs


class Merge(ConvUnit):
    """A 3×3 `ConvUnit` over coarse features, un-pooled to twice their size, and the fine features that were skipped."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__(coarse + fine, fine, 3)
        self._widths = [coarse, fine]
        self._split: tuple[Tensor, Tensor, Tensor] | None = None

    def forward(self, features: tuple[Tensor, Tensor]) -> Tensor:  # type: ignore[override]
        """The merged features at the fine scale, from (coarse, fine)."""
        coarse, fine = features
        if not self._split:
            return super().forward(torch.cat([functional.interpolate(coarse, scale_factor=2), fine], dim=1))
        of_coarse, of_fine, bias = self._split
        merged = functional.conv2d(fine, of_fine, bias, padding=1)
        merged += functional.conv_transpose2d(coarse, of_coarse, stride=2, padding=1)
        return functional.leaky_relu_(merged, LEAKY_SLOPE)

    def fuse(self, precision: torch.dtype) -> None:
        """From now on, convolve the coarse features without un-pooling them, in four ninths of the products.

        A coarse pixel becomes four equal fine ones, so it adds four shifted copies of the kernel to the output.
        """
        weight, bias = (tensor.detach() for tensor in self.folded())
        of_coarse, of_fine = weight.split(self._widths, dim=1)
        kernel = of_coarse.flip(2, 3).transpose(0, 1)
        copies = [functional.pad(kernel, (left, 1 - left, top, 1 - top)) for top in (0, 1) for left in (0, 1)]
        self._split = torch.stack(copies).sum(dim=0).to(precision), of_fine.to(precision), bias.to(precision)


class UNet(nn.Module):
    """Three scales, as wide as gives it the paper's 40 % more parameters than Incept-net."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList([_stage(2, 24), _stage(24, 48), _stage(48, 82)])
        self.up = nn.ModuleList(
            nn.Sequential(Merge(coarse, fine), ConvUnit(fine, fine, 3)) for coarse, fine in ((82, 48), (48, 24))
        )
        self.head = DensityHead(24)

    def forward(self, equivalents: Tensor) -> Tensor:
        """HA, iodine and soft tissue in mg/mL, from a batch of slices' two channels."""
        features = self.down[0](scaled_inputs(equivalents))
        skips = []
        for stage in self.down[1:]:
            skips.append(features)
            features = stage(functional.max_pool2d(features, 2))
        for stage in self.up:
            features = stage((features, skips.pop()))
        densities: Tensor = self.head(features)
        return densities


def _stage(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(ConvUnit(inputs, outputs, 3), ConvUnit(outputs, outputs, 3))
