import pytest
import torch

from MaterialDecompositionLib.networks.diffusion import diffuse

HALVES = (torch.arange(40) >= 20).float().expand(1, 1, 30, 40)
NOISE = 0.1 * torch.randn(1, 1, 30, 40, generator=torch.Generator().manual_seed(0))


def test_noise_goes_but_a_step_between_regions_and_the_total_stay():
    evened = diffuse(0.5 * HALVES + NOISE, 5 * HALVES, torch.ones_like(NOISE))
    assert (evened - 0.5 * HALVES).abs().max() < 0.05
    assert evened.sum().item() == pytest.approx((0.5 * HALVES + NOISE).sum().item(), abs=1e-3)


def test_closed_blocks_keep_their_values():
    assert torch.equal(diffuse(NOISE, 0 * HALVES, 0 * HALVES), NOISE)
