import pytest
import torch

from MaterialDecompositionLib.networks.diffusion import evening_change

HALVES = (torch.arange(40) >= 20).float().expand(30, 40)
NOISE = 0.1 * torch.randn(30, 40, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(
    ("step", "region", "log_strictness"), [(0.5, 5 * HALVES, -5), (5, 0 * HALVES, 0)], ids=["by label", "by size"]
)
def test_noise_goes_but_a_step_and_the_total_stay(step, region, log_strictness):
    change = evening_change(step * HALVES + NOISE, region, torch.full_like(NOISE, log_strictness))
    assert (NOISE + change).abs().max() < 0.05
    assert change.sum() == pytest.approx(0, abs=1e-3)
