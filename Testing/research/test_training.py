import dataclasses

import numpy as np
import pytest
import torch

from MaterialDecompositionLib import DecompositionError
from MaterialDecompositionLib.networks.stored import Weights
from MaterialDecompositionLib.research.training import loop, patients
from MaterialDecompositionLib.research.training.batches import batches
from MaterialDecompositionLib.research.training.loop import train
from MaterialDecompositionLib.research.training.loss import image_gradient, paper_loss
from MaterialDecompositionLib.research.training.recipes import SHIPPED, paper_recipe

SHORT = dataclasses.replace(SHIPPED["u-net"], steps=30, batch=2, patch_px=24, frozen_norm_from=0.5)


def test_the_loss_is_equations_1_and_2():
    assert image_gradient(torch.tensor([[1.0, 4], [-1, 0]])).item() == 5
    truth = torch.rand(2, 3, 8, 8)
    predicted = truth + 0.1 * torch.rand(2, 3, 8, 8)
    scaled = [maps / torch.tensor([40, 1, 40])[:, None, None] for maps in (predicted, truth)]
    correlation = np.corrcoef([image_gradient(maps).flatten().tolist() for maps in scaled])[0, 1]
    expected = (scaled[0] - scaled[1]).square().mean().item() + 1 / (correlation + 1e-4)
    assert paper_loss(predicted, truth).item() == pytest.approx(expected, rel=1e-4)


def test_the_papers_samples_span_gas_fat_dense_tissue_iodine_and_bone():
    name = "incept-net"
    data = batches(SHIPPED[name])
    ha, iodine, soft = np.concatenate(
        [truth.reshape(3, -1) for number in range(8) for _, truth in data(number)], axis=1
    )
    plain = (ha == 0) & (iodine == 0)
    for kind in (soft < 300, plain & (abs(soft - 945) < 20), plain & (soft > 1040), iodine > 10, ha > 400):
        assert kind.mean() > 0.002
    assert np.array_equal(data(3)[0][0], batches(SHIPPED[name])(3)[0][0])


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path):
    def interrupt(history):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(SHORT, checkpoint=tmp_path / "run", report=interrupt)
    with pytest.raises(DecompositionError, match="another recipe"):
        train(dataclasses.replace(SHORT, seed=5), checkpoint=tmp_path / "run")
    reported = []
    resumed = train(SHORT, checkpoint=tmp_path / "run", report=lambda history: reported.append(history.steps[-1]))
    assert reported == [20, 30]
    assert resumed.fingerprint == train(SHORT).fingerprint


def test_the_papers_recipe_learns():
    recipe = dataclasses.replace(paper_recipe("u-net"), steps=120, batch=8, patch_px=24)
    losses = train(recipe).record["history"]["training_loss"]
    assert np.mean(losses[-3:]) < 0.7 * np.mean(losses[:3])


def test_the_command_writes_weights_and_leaves_no_checkpoint(tmp_path, command):
    command("train", "u-net", "--steps", 2, "--out", tmp_path / "w.npz")
    assert Weights.load(tmp_path / "w.npz").record["recipe"]["steps"] == 2
    assert [path.name for path in tmp_path.iterdir()] == ["w.npz"]


def test_a_network_that_learns_from_patients_asks_for_them(tmp_path, command):
    assert "folder of public data" in command("train", "bone-net", "--out", tmp_path / "w.npz", fails=True)


def test_no_patient_is_both_trained_and_tested_on():
    assert len({*patients.TRAINING, *patients.VALIDATION, *patients.TEST}) == sum(
        map(len, (patients.TRAINING, patients.VALIDATION, patients.TEST))
    )


@pytest.mark.parametrize("name", ["context-net", "bone-net"])
def test_training_on_patients_learns_and_resumes_to_the_same_weights(name, real_data, tmp_path, monkeypatch):
    def interrupt(history):
        raise KeyboardInterrupt

    for names in ("TRAINING", "VALIDATION"):
        monkeypatch.setattr(loop, names, ("limb-plain-sts-008",))
    recipe = dataclasses.replace(SHIPPED[name], steps=30, batch=3, patch_px=48, scenes=4, new_scenes_per_step=0.1)
    options = {"patients": real_data / "patients", "checkpoint": tmp_path / "run"}
    with pytest.raises(KeyboardInterrupt):
        train(recipe, **options, report=interrupt)
    resumed = train(recipe, **options)
    assert resumed.fingerprint == train(recipe, patients=real_data / "patients", workers=1).fingerprint
    losses = resumed.record["history"]["validation_loss"]
    assert losses[-1] < losses[0]
