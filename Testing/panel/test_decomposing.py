import sys
import threading
from types import SimpleNamespace

import pytest
import slicer

from MaterialDecompositionLib import Calibration
from MaterialDecompositionLib.methods import ls_md
from MaterialDecompositionLib.methods.table import TORCH_VERSIONS
from Testing.harness.application import Questions
from Testing.support.dicom import study_slices
from Testing.support.nodes import load, load_dicom, ras, volume_names
from Testing.support.painted import IODINE_AT, painted_hu

array = slicer.util.arrayFromVolume


@pytest.fixture
def a_gate(monkeypatch):
    """Lets LS-MD do two slices, and holds the rest until it is opened; with `fail` set, they raise."""
    gate, solve, started = SimpleNamespace(open=threading.Event(), fail=False), ls_md.solve, []

    def gated(scanned):
        started.append(scanned)
        if len(started) > 2 and gate.open.wait(60) and gate.fail:
            raise MemoryError
        return solve(scanned)

    monkeypatch.setattr(ls_md, "solve", gated)
    monkeypatch.setattr("MaterialDecompositionLib.core.parallel.cores", lambda: 1)
    yield gate
    gate.open.set()


def start_gated_run(user):
    user.choose("methodBox", "LS-MD")
    user.click("decomposeButton", wait=False)
    user.wait(until=lambda: user["progressBar"].maximum() == 100 and user["progressBar"].value() > 0)
    user.wait(until=lambda: user.shown("Slice4")[1] and not user.shown("Slice4")[1].GetSaveWithScene())


def test_from_two_series_to_a_reading_in_three_actions(a_user):
    load(painted_hu()[:1], ["2: Abd VNC"])
    load()
    a_user.wait()
    assert [a_user[name].placeholderText() for name in ("lowEnergyEdit", "highEnergyEdit")] == ["50keV", "100keV"]
    assert "physics for 50keV and 100keV" in a_user["calibrationLabel"].text()
    a_user.click("decomposeButton")
    a_user.draw("circleButton", ras(IODINE_AT, 2))
    assert a_user.figures() == pytest.approx([12], abs=0.3)


def test_a_disabled_button_says_why_and_unknown_energies_are_asked_for(a_user):
    def obstacle():
        assert not a_user["decomposeButton"].isEnabled()
        return a_user["obstacleLabel"].text()

    assert "Load a study" in obstacle()
    load(names=("scan low", "scan high"))
    a_user.wait()
    assert "do not state their energies" in obstacle()
    a_user.type("lowEnergyEdit", "50 keV")
    assert "both energies" in obstacle()
    a_user.type("highEnergyEdit", "55keV")
    assert "too close" in obstacle()
    a_user.type("highEnergyEdit", "100keV")
    a_user.click("decomposeButton")
    assert a_user.result.calibration.energies == ("50keV", "100keV")
    a_user.choose("highSelector", "scan low")
    assert "two different volumes" in obstacle()
    assert a_user["lowEnergyEdit"].text() == "", "Typed energies must not carry over to other volumes."


def test_a_calibration_file_is_used_or_refused(a_user, tmp_path):
    load()
    Calibration.for_energies("80kV", "140kV").save(tmp_path / "other.json")
    Calibration(iodine=(55, 11), ha=(2.3, 0.9)).save(tmp_path / "ours.json")
    a_user.open("phantomSection")
    a_user.click("calibrationButton", answer=tmp_path / "other.json")
    assert "contradicts" in a_user["obstacleLabel"].text()
    a_user.click("calibrationButton")
    a_user.click("calibrationButton", answer=tmp_path / "ours.json")
    a_user.click("decomposeButton")
    assert a_user.result.calibration.iodine == (55, 11)


def test_the_viewed_slice_comes_first_and_cancel_leaves_the_earlier_result(a_user, a_gate):
    load(painted_hu(slices=12))
    a_user.wait()
    a_user.click("decomposeButton")
    earlier, names = a_user.result, volume_names()
    a_user.view().mrmlSliceNode().JumpSliceByOffsetting(*ras(IODINE_AT, 9))
    start_gated_run(a_user)
    filling = a_user.shown("Slice4")[1]
    assert array(filling)[9].any()
    assert not array(filling)[3].any()
    assert not filling.GetSaveWithScene()
    a_user.click("cancelButton")
    assert (volume_names(), a_user.result, a_user.shown("Slice4")[1]) == (names, earlier, earlier.iodine)
    assert a_user["decomposeButton"].isEnabled()


@pytest.mark.parametrize("trouble", ["error", "closing", "deleting"])
def test_trouble_in_mid_run_leaves_no_half_made_result(a_user, a_gate, trouble):
    load(painted_hu(slices=12))
    a_user.wait()
    start_gated_run(a_user)
    a_gate.fail = trouble == "error"
    if trouble == "closing":
        slicer.mrmlScene.Clear()
    elif trouble == "deleting":
        slicer.mrmlScene.RemoveNode(a_user.shown("Slice4")[1])
    a_gate.open.set()
    a_user.wait()
    assert a_user.result is None
    assert len(volume_names()) == (0 if trouble == "closing" else 2)
    assert {"error": "not enough memory", "closing": "", "deleting": "deleted"}[trouble] in a_user.message


@pytest.mark.parametrize(
    ("situation", "message"),
    [
        ("no extension", "Extensions Manager"),
        ("declines", "needs PyTorch"),
        ("offline", "console says why"),
        ("agrees", ""),
    ],
)
def test_missing_torch_is_offered_and_the_method_never_changes_silently(a_user, monkeypatch, situation, message):
    installed = []

    def install(askConfirmation, torchVersionRequirement):
        if situation == "offline":
            raise OSError
        # The real one lets the event loop run for each line that pip prints.
        slicer.app.processEvents()
        assert a_user["progressBar"].isVisible() and "Installing" in a_user.message
        assert not (a_user["decomposeButton"].isEnabled() or a_user["methodBox"].isEnabled())
        installed.append(torchVersionRequirement)

    for module in ("torch_offer", "decompose_section"):
        monkeypatch.setattr(f"MaterialDecompositionLib.panel.{module}.has_torch", lambda: bool(installed))
    extension = SimpleNamespace(PyTorchUtilsLogic=lambda: SimpleNamespace(installTorch=install))
    monkeypatch.setitem(sys.modules, "PyTorchUtils", None if situation == "no extension" else extension)
    monkeypatch.setattr("MaterialDecompositionLib.panel.torch_offer.installed_torch", lambda: None)
    Questions.answer = situation != "declines"
    load()
    a_user.wait()
    a_user.click("decomposeButton")
    assert message in a_user.message
    assert a_user.panel.settings.method == "context-net"
    assert (a_user.result is not None, installed) == (
        (True, [TORCH_VERSIONS]) if situation == "agrees" else (False, [])
    )
    a_user.choose("methodBox", "TV-MD")
    a_user.click("decomposeButton")
    assert a_user.result.method.name == "tv-md"


def test_on_a_mac_torch_is_installed_without_downgrading_numpy(a_user, monkeypatch):
    installed = []
    for module in ("torch_offer", "decompose_section"):
        monkeypatch.setattr(f"MaterialDecompositionLib.panel.{module}.has_torch", lambda: bool(installed))
    mac = SimpleNamespace(system=lambda: "Darwin", machine=lambda: "x86_64")
    monkeypatch.setattr("MaterialDecompositionLib.panel.torch_offer.platform", mac)
    monkeypatch.setattr("MaterialDecompositionLib.panel.torch_offer.installed_torch", lambda: None)
    monkeypatch.setattr(slicer.util, "pip_install", installed.extend, raising=False)
    a_user.choose("methodBox", "U-net")
    assert installed == ["torch>=2.2.2,<3"]


def test_two_patient_ids_need_the_users_word(a_user, tmp_path):
    low, high = study_slices()
    for dataset in high:
        dataset.PatientID = "other"
    for box, node in [("lowSelector", load_dicom(tmp_path, low)), ("highSelector", load_dicom(tmp_path, high))]:
        a_user.choose(box, node.GetName())
    assert "one phantom" in a_user["obstacleLabel"].text()
    a_user.open("phantomSection")
    a_user.click("sameObjectCheckBox")
    a_user.click("decomposeButton")
    assert a_user.result.provenance["same_object"]
