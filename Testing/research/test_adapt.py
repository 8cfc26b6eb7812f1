import pytest

from MaterialDecompositionLib import Calibration, DecompositionError, decompose
from MaterialDecompositionLib.networks.stored import Weights, shipped_weights
from MaterialDecompositionLib.research.adapting import adapt
from Testing.support.distorted import before_and_after, write_site_scan
from Testing.support.site import write_phantom


def test_adapting_halves_the_error_on_unseen_inserts_without_false_iodine(tmp_path, command):
    low, high, inserts = write_site_scan(tmp_path)
    out = command("adapt", low, high, inserts, "--out", tmp_path / "w.npz")
    assert "held-out inserts (iodine 5, iodine 16)" in out
    (before, after), (false_before, false_after) = before_and_after(Weights.load(tmp_path / "w.npz"))
    assert after <= before / 2
    assert max(false_before, false_after) < 0.15
    assert decompose(low, high, weights=tmp_path / "w.npz").calibration.source == "phantom"
    with pytest.raises(DecompositionError, match="own calibration"):
        decompose(low, high, weights=tmp_path / "w.npz", calibration=Calibration.for_energies("80kV", "140kV"))


def test_weights_that_are_no_better_are_not_kept(tmp_path, command, monkeypatch):
    monkeypatch.setattr(adapt, "train", lambda *_, **__: Weights.load(shipped_weights("u-net")))
    error = command("adapt", *write_phantom(tmp_path), "--method", "u-net", "--out", tmp_path / "w.npz", fails=True)
    assert "nothing was written" in error
    assert not (tmp_path / "w.npz").exists()


def test_too_few_concentrations_are_refused(tmp_path, command):
    files = write_phantom(tmp_path, renamed={"iodine 5": "a", "iodine 10": "b"})
    assert "needs 4 iodine concentrations" in command("adapt", *files, "--out", tmp_path / "w.npz", fails=True)
