"""A convolution as one call of oneDNN, the library that torch computes with on a processor. These calls are private."""

import torch
from torch import Tensor

from .inputs import LEAKY_SLOPE

_TYPICAL_SIDE_PX = 64
_NO_DILATION, _ONE_GROUP = (1, 1), 1


class Kernel:
    """Weights in the layout that oneDNN computes with. One that `activates` ends with the leaky ReLU."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, *, stride: int = 1, activates: bool = False) -> None:
        self._geometry = (stride, stride), _NO_DILATION, _ONE_GROUP
        # Without the size of an input, oneDNN guesses a layout that it may have to change again at every call.
        size = 1, weight.shape[1], _TYPICAL_SIDE_PX, _TYPICAL_SIDE_PX
        padding = [(length - 1) // 2 for length in weight.shape[2:]]
        self._weight = torch.ops.mkldnn._reorder_convolution_weight(weight.contiguous(), padding, *self._geometry, size)
        self._bias, self._precision = bias, weight.dtype
        self._activation = ("leaky_relu", [LEAKY_SLOPE], "") if activates else ("none", [], "")

    def __call__(self, features: Tensor, padding: tuple[int, int]) -> Tensor:
        """The convolution, with so many rows and columns of zeros around the features."""
        convolved: Tensor = torch.ops.mkldnn._convolution_pointwise.default(
            features.to(self._precision), self._weight, self._bias, padding, *self._geometry, *self._activation
        )
        return convolved
