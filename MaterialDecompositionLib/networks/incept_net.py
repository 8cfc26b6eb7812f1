"""Incept-net (Gong et al., Table 1 and Figure 1)."""

from torch import Tensor, nn

from .bands import joined
from .layers import ConvUnit, DensityHead, scaled_inputs


class InceptionBlock(nn.Module):
    """Parallel branches: a 1×1 convolution, followed by none, one, two or more of 3×3.

    The branches' 1×1 convolutions are computed as one. Inception-B also passes its input on.
    """

    def __init__(self, inputs: int, width: int, branches: int, *, bypass: bool) -> None:
        super().__init__()
        self.bypass = bypass
        self.outputs = width * branches + (inputs if bypass else 0)
        self.entry = ConvUnit(inputs, width * branches, 1)
        self.branches = nn.ModuleList(
            nn.Sequential(*(ConvUnit(width, width, 3) for _ in range(depth))) for depth in range(branches)
        )

    def forward(self, features: Tensor) -> Tensor:
        """The branches' features side by side, after the input if it is passed on."""
        entries = self.entry(features).chunk(len(self.branches), dim=1)
        outputs = [branch(entry) for branch, entry in zip(self.branches, entries, strict=True)]
        return joined(self, [features, *outputs] if self.bypass else outputs)


class InceptNet(nn.Module):
    """The paper's network. With `branches=4`, it is the variant with a factorised 7×7 branch (Figure 11)."""

    def __init__(self, branches: int = 3) -> None:
        super().__init__()
        layers: list[nn.Module] = [ConvUnit(2, 60, 3)]
        channels = 60
        for width, bypass in ((20, True), (40, True), (40, False), (20, False)):
            block = InceptionBlock(channels, width, branches, bypass=bypass)
            layers.append(block)
            channels = block.outputs
        self.body = nn.Sequential(*layers)
        self.head = DensityHead(channels)

    def forward(self, equivalents: Tensor) -> Tensor:
        """HA, iodine and soft tissue in mg/mL, from a batch of slices' two channels."""
        densities: Tensor = self.head(self.body(scaled_inputs(equivalents)))
        return densities
