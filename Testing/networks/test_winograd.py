import pytest
import torch
from torch.nn import functional

from MaterialDecompositionLib.networks.winograd import Winograd


@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(4, 40, 40), (16, 48, 82)])
def test_it_gives_the_plain_convolution(rows, inputs, outputs):
    torch.manual_seed(0)
    weight, bias = torch.randn(outputs, inputs, 3, 3), torch.randn(outputs)
    features = torch.randn(1, inputs, rows + 2, 21).contiguous(memory_format=torch.channels_last)
    expected = functional.conv2d(features, weight, bias, padding=(0, 1))
    assert Winograd.pays(weight)
    assert Winograd.takes(features)
    assert (Winograd(weight, bias)(features) - expected).abs().max() < 1e-4 * expected.std()


def test_it_is_not_used_in_bfloat16_or_on_rows_that_do_not_come_in_fours():
    assert not Winograd.pays(torch.zeros(48, 48, 3, 3, dtype=torch.bfloat16))
    assert not Winograd.takes(torch.zeros(1, 48, 7, 8))
