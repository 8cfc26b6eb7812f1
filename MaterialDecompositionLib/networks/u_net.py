"""The comparator U-net (Gong et al., section 2.4): max pooling down, average un-pooling up."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .bands import in_pairs, joined, with_rows_around
from .inputs import LEAKY_SLOPE
from .layers import ConvUnit, DensityHead, scaled_inputs
from .onednn import Kernel
from .winograd import Winograd


class Merge(ConvUnit):
    """A 3×3 `ConvUnit` over coarse features, un-pooled to twice their size, and the fine features that were skipped."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__(coarse + fine, fine, 3)
        self._widths = [coarse, fine]
        self._of_coarse: list[Kernel] = []

    def forward(self, features: tuple[Tensor, Tensor]) -> Tensor:  # type: ignore[override]
        """The merged features at the fine scale, from (coarse, fine)."""
        coarse, fine = features
        if not self._fused:
            return super().forward(joined((self, "un-pooled"), [functional.interpolate(coarse, scale_factor=2), fine]))
        coarse, _ = with_rows_around((self, "coarse"), coarse)
        count = coarse.shape[2] - 2
        fine, _ = with_rows_around((self, "fine"), fine, 2 * count)
        merged = self._winograd(fine) if self._winograd and Winograd.takes(fine) else self._fused(fine, (0, 1))
        for row, kernel in enumerate(self._of_coarse):
            pairs = kernel(coarse[:, :, row : row + count + 1], (0, 1))
            pixels = pairs.permute(0, 2, 3, 1).view(1, count, -1, merged.shape[1])
            merged[:, :, row::2] += pixels[:, :, 1:-1].permute(0, 3, 1, 2)
        return functional.leaky_relu_(merged, LEAKY_SLOPE)

    def fuse(self, precision: torch.dtype) -> None:
        """From now on, convolve the coarse features without un-pooling them, in four ninths of the products.

        A coarse pixel becomes four equal fine ones, so a fine pixel's window holds only 2 × 2 different values. There
        is a kernel for the even rows and one for the odd, and each gives two fine pixels side by side.
        """
        weight, bias = (tensor.detach() for tensor in self.folded())
        of_coarse, of_fine = weight.split(self._widths, dim=1)
        even, odd = weight.new_tensor([[[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 0, 1]]])
        self._of_coarse = [
            Kernel(torch.cat([rows @ of_coarse @ columns.T for columns in (odd, even)]).to(precision))
            for rows in (even, odd)
        ]
        of_fine, bias = of_fine.to(precision), bias.to(precision)
        self._fused = Kernel(of_fine, bias)
        self._winograd = Winograd(of_fine, bias) if Winograd.pays(of_fine) else None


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
            features = stage(functional.max_pool2d(in_pairs(stage, features), 2))
        for stage in self.up:
            features = stage((features, skips.pop()))
        densities: Tensor = self.head(features)
        return densities


def _stage(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(ConvUnit(inputs, outputs, 3), ConvUnit(outputs, outputs, 3))
