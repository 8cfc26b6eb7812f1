import gc
import time
import weakref

import pytest

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.core.parallel import in_parallel
from MaterialDecompositionLib.core.remembered import Remembered
from Testing.support.painted import painted_pair


@pytest.mark.parametrize("method", ["context-net", "ls-md"])
def test_a_dropped_result_is_freed_without_a_garbage_collection(method):
    decompose(*painted_pair(), method=method, energies=("80kV", "140kV")).virtual_non_contrast()
    gc.disable()
    try:
        maps = decompose(*painted_pair(), method=method, energies=("80kV", "140kV"))
        maps.virtual_non_contrast()
        holders = [weakref.ref(one) for one in (maps.measurement, maps.pair, *maps.measurement.volumes.values())]
        del maps
        assert [holder() is None for holder in holders] == [True] * len(holders)
    finally:
        gc.enable()


def test_threads_share_one_result_and_only_the_latest_are_kept():
    remembered, computed = Remembered(2), []

    def slow_square(index):
        computed.append(index)
        time.sleep(0.01)
        return index**2

    squares = in_parallel(lambda index: remembered.get(index, slow_square), [3, 3, 3, 3], threads=4)
    assert list(squares) == [9] * 4
    assert [remembered.get(index, slow_square) for index in (4, 5, 4, 3)] == [16, 25, 16, 9]
    assert computed == [3, 4, 5, 3]
