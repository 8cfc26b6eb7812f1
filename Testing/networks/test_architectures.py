import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from MaterialDecompositionLib import DecompositionError
from MaterialDecompositionLib.networks.stored import Weights, shipped_weights
from MaterialDecompositionLib.networks.table import ARCHITECTURES
from MaterialDecompositionLib.research.training.recipes import SHIPPED, Recipe


def parameters(name):
    return sum(one.numel() for one in ARCHITECTURES[name].build().parameters())


def cost(name, *inputs):
    with FlopCounterMode(display=False) as counter:
        ARCHITECTURES[name].build().eval()(*inputs)
    return counter.get_total_flops()


def test_incept_net_has_the_channels_of_table_1_and_sees_19_pixels():
    network, image = ARCHITECTURES["incept-net"].build().eval(), torch.randn(1, 2, 41, 41, requires_grad=True)
    assert [block.outputs for block in network.body[1:]] == [120, 240, 120, 60]
    network(image)[0, 1, 20, 20].backward()
    assert (image.grad[0, 0] != 0).any(dim=0).sum() == 19
    assert 160_000 < parameters("incept-net") < 165_000


def test_u_net_has_40_per_cent_more_parameters():
    assert parameters("u-net") / parameters("incept-net") == pytest.approx(1.4, abs=0.02)


def test_context_net_and_bone_net_cost_at_most_a_tenth_of_incept_net():
    measuring = cost("context-net", torch.zeros(1, 16, 48, 48), torch.ones(1, 4))
    finding_bone = cost("bone-net", torch.zeros(1, 10, 32, 32))
    assert measuring + finding_bone <= cost("incept-net", torch.zeros(1, 2, 96, 96)) / 10


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_weights_record_the_recipe_that_train_uses(name):
    record = Weights.load(shipped_weights(name)).record
    assert Recipe(**record["recipe"]) == SHIPPED[name]
    assert record["history"]["seconds"] > 0


def test_pickled_and_foreign_files_are_refused(tmp_path):
    np.savez(tmp_path / "pickled.npz", weights=np.array([{}], object))
    torch.save({}, tmp_path / "torch.npz")
    (tmp_path / "cut.npz").write_bytes(shipped_weights("u-net").read_bytes()[:5000])
    for path in tmp_path.iterdir():
        with pytest.raises(DecompositionError, match="not a weights file"):
            Weights.load(path)
