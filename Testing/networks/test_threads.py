import pytest
import torch

from MaterialDecompositionLib.core.parallel import in_parallel
from MaterialDecompositionLib.networks import threads


def count_after_sharing(_):
    threads.take_share_of_threads()
    torch.ones(100_000).sum()
    return torch.get_num_threads()


@pytest.mark.skipif(not threads._COUNTS_BY_THREAD, reason="This torch has one pool for the whole process.")
def test_slices_share_torchs_threads_and_leave_the_programs_own_count_alone():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        assert list(in_parallel(count_after_sharing, range(6), threads=2)) == [2] * 6
        assert count_after_sharing(None) == 4
        assert list(in_parallel(count_after_sharing, [0], threads=2)) == [4], "A later thread that works alone."
    finally:
        torch.set_num_threads(before)
