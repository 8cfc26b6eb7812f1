import gc
import threading
import time
import weakref

import numpy as np
import pytest

from MaterialDecompositionLib import DecompositionError, decompose
from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.core.lazy import per_slice_property
from MaterialDecompositionLib.core.parallel import in_parallel
from MaterialDecompositionLib.core.quantities import IODINE
from MaterialDecompositionLib.core.remembered import Remembered
from Testing.support.painted import CALIBRATION, painted_pair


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


def test_two_threads_work_on_a_property_of_their_own_slices_at_once():
    both_inside = threading.Barrier(2, timeout=5)

    class Slice:
        @per_slice_property
        def place(self):
            return both_inside.wait()

    assert sorted(in_parallel(lambda one: one.place, [Slice(), Slice()], threads=2)) == [0, 1]


def test_a_long_scan_is_saved_a_few_maps_at_a_time_and_gives_the_same_files(tmp_path, monkeypatch):
    maps = decompose(*painted_pair(noise_hu=10), calibration=CALIBRATION)
    maps.save(tmp_path / "at once", maps=["vnc", "z-effective"])
    monkeypatch.setattr("MaterialDecompositionLib.export.files._IN_MEMORY_BYTES", 0)
    made, alive, blank_image = [], [], Grid.blank_image

    def counted(grid, dtype):
        image = blank_image(grid, dtype)
        made.append((weakref.ref(image), np.dtype(dtype).itemsize))
        alive.append(sum(size for held, size in made if held() is not None))
        return image

    monkeypatch.setattr(Grid, "blank_image", counted)
    maps.save(tmp_path / "in parts", maps=["vnc", "z-effective"])
    assert len(made) == 8
    assert max(alive) == 8
    for path in (tmp_path / "at once").glob("*.nrrd"):
        assert path.read_bytes() == (tmp_path / "in parts" / path.name).read_bytes()


def test_a_measurement_with_the_standard_maps_holds_their_voxels():
    maps = decompose(*painted_pair(), calibration=CALIBRATION)
    assert np.shares_memory(maps.with_standard_maps().volumes[IODINE], voxels(maps.iodine))


def test_maps_that_would_not_fit_in_memory_are_refused_and_those_at_hand_are_not(monkeypatch):
    maps = decompose(*painted_pair(), calibration=CALIBRATION)
    iodine = maps.iodine
    monkeypatch.setattr("MaterialDecompositionLib.core.limits.free_memory", lambda: 100)
    with pytest.raises(DecompositionError, match="GiB is free"):
        maps.monoenergetic(50)
    assert maps.iodine is iodine
