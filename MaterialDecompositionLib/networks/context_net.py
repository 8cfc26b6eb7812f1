"""context-net: it removes the noise from the two channels, and knows nothing of materials."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .diffusion import diffuse
from .inputs import NEIGHBOURS
from .layers import ConvUnit, pointwise
from .pyramid import Pyramid

_FEATURES = 32
_HEAD = {"sharing": 2 * len(NEIGHBOURS), "nudge": 2, "region": 3, "openness": 2, "gains": 3, "detail": 8, "log_sd": 1}
_WIDE_BLOCKS = 8
_TYPICAL = (1.5, 20.0, 24.0, 0.75)
"""Of each of `inputs.scan_constants`."""

# The scales of the features and of the head's outputs. Weights were trained with them, so none can change.
_LEVEL_UNIT_MG_ML, _LEVEL_UNIT_HU = 5, 100
_GUIDE_GAIN, _LOG_SD_GAIN = 3, 2
_TYPICAL_NOISE_LEFT = 0.2
"""The share of the iodine equivalent's SD that an output of 0 stands for."""


class ContextNet(Pyramid):
    """It works on blocks of 2 × 2 pixels, and mostly decides which measured values to average.

    Blocks are averaged with the slices beside them, and then trade values within each region that the network finds
    uniform. What the network adds of its own is in units of the noise, so a quiet image comes out as it went in.

    In: `inputs.context_channels` and `inputs.scan_constants`. Out: each block's four iodine equivalents, its four
    water equivalents, and the logarithm of the SD that the iodine equivalent still has.
    """

    def __init__(self) -> None:
        super().__init__(ConvUnit(_FEATURES, 32, 3), (32, 32, 48, 64), down=(0, 1, 2, 3), up=(1, 2, 2))
        self.head = nn.Conv2d(32, sum(_HEAD.values()), 1)
        nn.init.xavier_normal_(self.head.weight, gain=0.1)

    def forward(self, channels: Tensor, constants: Tensor) -> Tensor:
        """The nine outputs of each block, as (batch, output, row, column)."""
        iodine_sd, quiet_sd, weight = constants[:, :3, None, None, None].unbind(1)
        white = _whitened(channels, constants)
        detail, beside, mean = white[:, :, :4], white[:, :, 4:8], white[:, :, 8]

        features = self.features(_described(white, constants))
        # The head gives shares, and amounts in units of the noise, which need no more digits than its features have.
        head = pointwise(self.head, features, torch.float32 if features.requires_grad else features.dtype)
        sharing, nudge, region, openness, gains, added, log_sd = head.split(list(_HEAD.values()), dim=1)
        mean = torch.add(mean + nudge, (sharing.sigmoid().view_as(beside) * beside).sum(dim=2), alpha=1 / 3)
        mean = diffuse(mean, _GUIDE_GAIN * region, (_GUIDE_GAIN * openness + 1).sigmoid())

        own_iodine, own_quiet, quiet_to_iodine = gains.split(1, dim=1)
        iodine, quiet = (mean[:, channel, None] + added.view_as(detail)[:, channel] for channel in range(2))
        iodine = iodine.addcmul_(own_iodine, detail[:, 0]).addcmul_(quiet_to_iodine, detail[:, 1]).mul_(iodine_sd)
        water = quiet.addcmul_(own_quiet + 0.5, detail[:, 1]).mul_(quiet_sd).addcmul_(iodine, -weight)
        return torch.cat([iodine, water, _LOG_SD_GAIN * log_sd + (_TYPICAL_NOISE_LEFT * iodine_sd).log()], dim=1)


def _whitened(channels: Tensor, constants: Tensor) -> Tensor:
    """By channel: a block's eight values less its own mean, and then that mean.

    The channels become the iodine equivalent and the quietest image, whose noise is independent, in units of their SDs.
    """
    iodine_sd, quiet_sd, weight = constants[:, :3, None, None, None].unbind(1)
    values = channels.unflatten(1, (2, 8))
    white = channels.new_empty((len(channels), 2, 9, *channels.shape[2:]))
    white[:, :, 8] = (values[:, :, 0] + values[:, :, 1]).add_(values[:, :, 2]).add_(values[:, :, 3]).mul_(1 / 4)
    torch.sub(values, white[:, :, 8:], out=white[:, :, :8])
    iodine, water = white.unbind(1)
    water.addcmul_(iodine, weight).mul_(1 / quiet_sd)
    iodine.mul_(1 / iodine_sd)
    return white


def _described(white: Tensor, constants: Tensor) -> Tensor:
    """What the convolutions see: contrasts at four scales in units of the noise, the levels, and the constants."""
    mean = white[:, :, 8]
    iodine, quiet = (mean * constants[:, :2, None, None]).unbind(1)
    # A product has the precision that autocast is set to, which versions of torch tell in different ways.
    precision = (constants @ constants.T).dtype
    # With each row's features together in memory, moving them last at the end stays within the processor's cache.
    rows, columns = white.shape[3:]
    values = white.new_empty((len(white), rows, _FEATURES, columns), dtype=precision).transpose(1, 2)
    values[:, :18] = white.flatten(1, 2)
    for first, blocks in ((18, 2), (20, _WIDE_BLOCKS)):
        around = functional.interpolate(functional.avg_pool2d(mean, blocks), scale_factor=blocks, mode="bilinear")
        values[:, first : first + 2] = around.sub_(mean).mul_(2)
    values[:, 22] = iodine / _LEVEL_UNIT_MG_ML
    values[:, 23] = quiet / _LEVEL_UNIT_HU
    values[:, 24] = (quiet - constants[:, 2, None, None] * iodine) / _LEVEL_UNIT_HU
    _compress(values[:, :25])
    values[:, 25:29] = _compress((constants / constants.new_tensor(_TYPICAL)).log().to(precision))[:, :, None, None]
    values[:, 29:] = 0
    return values.contiguous(memory_format=torch.channels_last)


def _compress(values: Tensor) -> Tensor:
    """In place. Noise passes almost as it is, and an edge of 100 SDs stays in the range of what was trained on."""
    return values.mul_(values.abs().add_(2).rsqrt_())
