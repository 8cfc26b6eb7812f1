import numpy as np
import pytest

from MaterialDecompositionLib import Calibration, DecompositionError, decompose
from MaterialDecompositionLib.networks.stored import Weights, shipped_weights
from MaterialDecompositionLib.simulation.phantom import Ellipse, Phantom, mixture
from MaterialDecompositionLib.simulation.phantoms import WATER, abdomen_phantom, ring
from MaterialDecompositionLib.site import adapt
from Testing.support.distorted import distorted, write_scan
from Testing.support.site import write_phantom


def phantom(*iodine_mg_ml):
    inserts = [(f"iodine {amount}", mixture(WATER, iodine=amount), 28) for amount in iodine_mg_ml]
    inserts += [(f"HA {amount}", mixture(WATER, ha=amount), 28) for amount in (200, 400)]
    return Phantom((Ellipse("water", WATER, (0, 0), (150, 150)), *ring(inserts, 85)), 320)


def test_adapting_halves_the_error_on_unseen_inserts_without_false_iodine(tmp_path, command):
    site = distorted(phantom(2, 5, 8, 12, 16, 22), size=384)
    out = command("adapt", *write_scan(tmp_path, site, site.regions), "--steps", 400, "--out", tmp_path / "w.npz")
    assert "held-out inserts (iodine 5, iodine 16)" in out
    adapted = Weights.load(tmp_path / "w.npz")

    amounts = (3, 6, 10, 14, 19)
    unseen, abdomen = distorted(phantom(*amounts), size=384), distorted(abdomen_phantom(), size=384)
    unseen.calibration = abdomen.calibration = adapted.calibration
    before, after = (
        unseen.mae(method, [f"iodine {amount}" for amount in amounts]) for method in ("context-net", adapted)
    )
    tissues = ("muscle", "visceral fat", "cyst", "haematoma", "trabecular bone")
    false_before, false_after = (
        np.mean([abdomen.mean(method, name) for name in tissues]) for method in ("context-net", adapted)
    )
    print(f"MAE {before:.2f} to {after:.2f}; false iodine {false_before:.3f} to {false_after:.3f}")
    assert after <= before / 2
    assert false_after <= false_before + 0.02

    assert decompose(*unseen.images, weights=tmp_path / "w.npz").calibration.source == "phantom"
    with pytest.raises(DecompositionError, match="own calibration"):
        decompose(*unseen.images, weights=adapted, calibration=Calibration.for_energies("80kV", "140kV"))


def test_weights_that_are_no_better_are_not_kept(tmp_path, command, monkeypatch):
    monkeypatch.setattr(adapt, "train", lambda *_, **__: Weights.load(shipped_weights("u-net")))
    error = command("adapt", *write_phantom(tmp_path), "--method", "u-net", "--out", tmp_path / "w.npz", fails=True)
    assert "nothing was written" in error
    assert not (tmp_path / "w.npz").exists()


def test_too_few_concentrations_are_refused(tmp_path, command):
    files = write_phantom(tmp_path, renamed={"iodine 5": "a", "iodine 10": "b"})
    assert "needs 4 iodine concentrations" in command("adapt", *files, "--out", tmp_path / "w.npz", fails=True)
