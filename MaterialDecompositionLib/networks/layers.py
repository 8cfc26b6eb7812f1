"""What the networks share: their scaling, and the convolution that they are built from."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..physics.materials import IODINE_HU_AT_70_KEV
from .bands import with_rows_around
from .inputs import LEAKY_SLOPE
from .onednn import Kernel
from .winograd import Winograd

# A network reads (iodine equivalent, water equivalent) as an iodine image and as a 70 keV image,
# in which the noise of the two largely cancels.
_INPUT_UNIT_MG_ML = 3.0
_INPUT_UNIT_HU = 100.0

# For HA, iodine, soft tissue and log uncertainty: what an output of 0 means, and what a step of 1 means.
_OUTPUT_ZERO = (0.0, 0.0, 1000.0, 0.0)
_OUTPUT_UNIT = (150.0, 5.0, 200.0, 2.0)


def scaled_inputs(channels: Tensor) -> Tensor:
    """The channels with up to three pairs of (iodine equivalent, water equivalent) scaled, and the rest as they are."""
    count = channels.shape[1]
    mixing = torch.eye(count, device=channels.device)
    for iodine in range(0, min(count, 6), 2):
        mixing[iodine, iodine] = 1 / _INPUT_UNIT_MG_ML
        mixing[iodine, iodine + 1] = IODINE_HU_AT_70_KEV / _INPUT_UNIT_HU
        mixing[iodine + 1, iodine + 1] = 1 / _INPUT_UNIT_HU
    # The product also moves the channels last in memory, where convolutions are fastest.
    with torch.autocast(channels.device.type, enabled=False):
        scaled = channels.flatten(2).mT @ mixing
    return scaled.unflatten(1, channels.shape[2:]).permute(0, 3, 1, 2)


def pointwise(conv: nn.Conv2d, features: Tensor, precision: torch.dtype = torch.float32) -> Tensor:
    """A 1×1 convolution in this precision, as the matrix product that leaves its few channels first in memory.

    The bias is added in float32, which is also the type of the result.
    """
    assert conv.bias is not None
    if features.requires_grad:
        # A gradient with its channels first would slow every layer that it passes through.
        features.register_hook(lambda gradient: gradient.contiguous(memory_format=torch.channels_last))
    with torch.autocast(features.device.type, enabled=False):
        weight = conv.weight.flatten(1).to(precision).expand(len(features), -1, -1)
        # Unlike `flatten`, this gives strides that torch multiplies without a copy.
        pixels = features.permute(0, 2, 3, 1).reshape(len(features), -1, conv.in_channels)
        product = torch.bmm(weight, pixels.to(precision).mT)
        return product.float().add_(conv.bias[:, None]).unflatten(2, features.shape[2:])


def in_mg_ml(outputs: Tensor) -> Tensor:
    """A head's outputs as HA, iodine and soft tissue in mg/mL, and the logarithm of the uncertainty if there is one."""
    zero, unit = outputs.new_tensor([_OUTPUT_ZERO, _OUTPUT_UNIT])[:, : outputs.shape[1]]
    return torch.addcmul(zero[:, None], outputs.flatten(2), unit[:, None]).view(outputs.shape)


class ConvUnit(nn.Module):
    """Zero-padded convolution, batch normalisation and leaky ReLU."""

    def __init__(self, inputs: int, outputs: int, size: int, *, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, size, stride, padding=(size - 1) // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.02)
        nn.init.xavier_normal_(self.conv.weight)
        self._fused: Kernel | None = None
        self._winograd: Winograd | None = None

    def forward(self, features: Tensor) -> Tensor:
        """The unit's features. Outside training, the normalisation is folded into the convolution."""
        conv = self.conv
        padding = (conv.kernel_size[0] - 1) // 2, (conv.kernel_size[1] - 1) // 2
        if self.training:
            return functional.leaky_relu_(self.norm(conv(features)), LEAKY_SLOPE)
        if conv.kernel_size == (3, 3):
            features, rows = with_rows_around(self, features)
            padding = rows, 1
            if self._winograd and not rows and Winograd.takes(features):
                return functional.leaky_relu_(self._winograd(features), LEAKY_SLOPE)
        if self._fused:
            return self._fused(features, padding)
        return functional.leaky_relu_(functional.conv2d(features, *self.folded(), conv.stride, padding), LEAKY_SLOPE)

    def fuse(self, precision: torch.dtype) -> None:
        """From now on, call oneDNN directly in this precision. It is for inference on a processor only."""
        weight, bias = (tensor.detach().to(precision) for tensor in self.folded())
        self._fused = Kernel(weight, bias, stride=self.conv.stride[0], activates=True)
        self._winograd = Winograd(weight, bias) if Winograd.pays(weight) else None

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weight and bias of the one convolution that equals this one with its statistics frozen."""
        norm = self.norm
        assert norm.running_mean is not None and norm.running_var is not None
        gain = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        return self.conv.weight * gain[:, None, None, None], norm.bias - norm.running_mean * gain


def fuse_all(model: nn.Module, precision: torch.dtype) -> None:
    """Call `fuse` on each `ConvUnit` of the model."""
    for module in model.modules():
        if isinstance(module, ConvUnit):
            module.fuse(precision)


def can_fuse(precision: torch.dtype) -> bool:
    """Whether this torch has the private oneDNN calls of `ConvUnit.fuse`, and takes our arguments."""
    unit = ConvUnit(1, 1, 1).eval()
    try:
        unit.fuse(precision)
        unit(torch.zeros(1, 1, 1, 1))
    except (AttributeError, RuntimeError, TypeError):
        return False
    return True


class DensityHead(nn.Conv2d):
    """The last 1×1 convolution, to (HA, iodine, soft tissue) in mg/mL. It always runs in float32."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, 3, 1)
        nn.init.xavier_normal_(self.weight, gain=0.1)

    def forward(self, features: Tensor) -> Tensor:
        """The three densities in mg/mL, as (batch, material, row, column)."""
        return in_mg_ml(pointwise(self, features))
