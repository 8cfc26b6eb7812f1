"""A saved result gives any map later, with no input and no network."""

import numpy as np
import pytest

from MaterialDecompositionLib import DecompositionError, Maps, decompose
from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.maps.table import offered
from MaterialDecompositionLib.methods.table import METHODS
from MaterialDecompositionLib.networks.inference import Network
from Testing.support.dicom import write_study
from Testing.support.painted import CALIBRATION, IODINE_AT, mean, painted_pair
from Testing.support.paths import STORED


@pytest.mark.parametrize("method", METHODS)
def test_every_map_is_the_same_after_loading(tmp_path, monkeypatch, method):
    maps = decompose(*painted_pair(noise_hu=8), method=method, calibration=CALIBRATION)
    maps.save(tmp_path / "out")
    if METHODS[method].only_measures:
        monkeypatch.setattr(Network, "__call__", None)
    loaded = Maps.load(tmp_path / "out")
    assert Grid.of(loaded.iodine) == Grid.of(maps.iodine)
    for name in set(offered(METHODS[method])) - {"ecv"}:
        assert np.array_equal(voxels(loaded.derived(name)), voxels(maps.derived(name))), name


def test_a_result_in_dicom_loads_too(tmp_path):
    decompose(write_study(tmp_path / "study")).save(tmp_path / "out", format="dicom")
    loaded = Maps.load(tmp_path / "out")
    loaded.save(tmp_path / "more", maps=["z-effective"])
    assert mean(Maps.load(tmp_path / "more").iodine, IODINE_AT, index=1) == pytest.approx(11, abs=0.2)


def test_a_result_of_format_1_loads_whole():
    loaded = Maps.load(STORED / "result-1")
    assert loaded.provenance["version"] == 1
    assert voxels(loaded.iodine) == pytest.approx(2, abs=0.01)
    assert voxels(loaded.derived("iodine-equivalent")).min() > 1.9


def test_a_damaged_or_foreign_folder_is_refused(tmp_path):
    with pytest.raises(DecompositionError, match="holds no result"):
        Maps.load(tmp_path)
    decompose(*painted_pair(), calibration=CALIBRATION).save(tmp_path / "out")
    archive = tmp_path / "out" / "measurement.npz"
    archive.write_bytes(archive.read_bytes()[:5000])
    with pytest.raises(DecompositionError, match="damaged"):
        Maps.load(tmp_path / "out")
