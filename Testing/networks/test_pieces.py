import numpy as np
import pytest
import torch

from MaterialDecompositionLib.networks.layers import fuse_all
from MaterialDecompositionLib.networks.pieces import in_bands
from MaterialDecompositionLib.networks.table import ARCHITECTURES
from MaterialDecompositionLib.networks.tensors import as_array

ROWS, COLUMNS = np.indices((200, 148))
BODIES = {
    "all of the slice": ROWS >= 0,
    "a slanted band, whose columns change": np.abs(COLUMNS - 1.5 * ROWS) < 10,
    "a body far above its table": (np.hypot(ROWS - 15, COLUMNS - 110) < 12) | ((ROWS > 190) & (COLUMNS < 40)),
    "specks on either side in turn": (ROWS % 180 == 0) & (COLUMNS == 0) | (ROWS == 90) & (COLUMNS == 147),
    "one pixel": (ROWS == 199) & (COLUMNS == 0),
}


@pytest.mark.parametrize("name", ["incept-net", "incept-net-7x7", "u-net"])
@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("fused", [False, True])
def test_bands_give_what_the_whole_slice_gives(name, body, fused):
    torch.manual_seed(0)
    model, needed = ARCHITECTURES[name].build().eval(), BODIES[body]
    source = 50 * torch.randn(1, 2, *needed.shape)
    with torch.inference_mode():
        whole = as_array(model(source)[0])
        if fused:
            fuse_all(model, torch.float32)
        banded = in_bands(model, ARCHITECTURES[name], 16, source, needed)
    assert np.abs(banded - whole)[:, needed].max() < 1e-3 * whole[1].std()
    assert not banded[:, ~needed].any()
