"""A 3 × 3 convolution in half the products, by Winograd's F(4, 3) down the columns (Lavin and Gray, 2016).

Six rows are mixed into six others, each of those is convolved with a kernel of one row, and the results are mixed into
four rows of the output.
"""

import torch
from torch import Tensor

from .onednn import Kernel

_ROWS_AT_ONCE = 4
_FEWEST_CHANNELS = 40
"""With fewer, mixing the rows takes as long as the products that it saves."""

# The polynomials are taken at 0, 1, -1, 2, -2 and infinity.
_OF_ROWS = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
_OF_KERNEL_IN_24THS = ((6, 0, 0), (-4, -4, -4), (-4, 4, -4), (1, 2, 4), (1, -2, 4), (0, 0, 24))
_AT_ONE = 1
"""The result that every output row holds once, and that can therefore carry the bias."""


class Winograd:
    """It is for float32, since mixing rows costs digits that bfloat16 lacks."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        mixed = torch.einsum("mr,oirc->moic", weight.new_tensor(_OF_KERNEL_IN_24THS) / 24, weight)
        self._kernels = [Kernel(one[:, :, None], bias if at == _AT_ONE else None) for at, one in enumerate(mixed)]
        self._of_rows = weight.new_tensor(_OF_ROWS)
        self._outputs = len(weight)

    @staticmethod
    def pays(weight: Tensor) -> bool:
        """Whether it is quicker for this kernel than the plain convolution."""
        outputs, inputs, *size = weight.shape
        return weight.dtype == torch.float32 and size == [3, 3] and min(inputs, outputs) >= _FEWEST_CHANNELS

    @staticmethod
    def takes(rows: Tensor) -> bool:
        """Whether these rows, less the one above and the one below, come in whole groups."""
        return (rows.shape[2] - 2) % _ROWS_AT_ONCE == 0

    def __call__(self, rows: Tensor) -> Tensor:
        """The convolution of one slice's rows, which have their channels last, but for the first and the last row."""
        _, channels, _, width = rows.shape
        groups = rows[0].permute(1, 2, 0).flatten(1).unfold(0, len(self._kernels), _ROWS_AT_ONCE).mT
        mixed = rows.new_empty((len(self._kernels), len(groups), width * channels))
        for group, place in zip(groups, mixed.unbind(1), strict=True):
            torch.mm(self._of_rows, group, out=place)
        images = mixed.view(-1, 1, len(groups), width, channels).permute(0, 1, 4, 2, 3)
        zero, one, minus_one, two, minus_two, infinity = (
            kernel(image, (0, 1)) for kernel, image in zip(self._kernels, images, strict=True)
        )

        even_ones, odd_ones = one + minus_one, one.sub_(minus_one)
        even_twos, odd_twos = torch.add(two, minus_two, out=minus_one), two.sub_(minus_two)
        outputs = rows.new_empty((1, len(groups), _ROWS_AT_ONCE, width, self._outputs))
        first, second, third, fourth = outputs.permute(2, 0, 4, 1, 3)
        torch.add(zero.add_(even_ones), even_twos, out=first)
        torch.add(odd_ones, odd_twos, alpha=2, out=second)
        torch.add(even_ones, even_twos, alpha=4, out=third)
        torch.add(infinity.add_(odd_ones), odd_twos, alpha=8, out=fourth)
        return outputs.flatten(1, 2).permute(0, 3, 1, 2)
