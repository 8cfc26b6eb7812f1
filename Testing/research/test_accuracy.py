"""The shipped weights' accuracy, on simulated scans and on the one real pair."""

import re
from functools import partial

import numpy as np
import pytest
import SimpleITK as sitk

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.methods.table import METHODS
from MaterialDecompositionLib.research.evaluation import trial
from MaterialDecompositionLib.research.evaluation.scans import Scans
from MaterialDecompositionLib.research.evaluation.targets import NOISE_INSERTS, targets
from MaterialDecompositionLib.simulation.phantoms import PAPER_TEST_INSERTS
from Testing.support.painted import mean
from Testing.support.paths import DATA


@pytest.fixture(scope="module")
def scans():
    return Scans(5, DATA if DATA.is_dir() else None)


def test_at_routine_dose_ls_md_has_the_papers_noise(scans):
    assert scans.inserts["photon-counting", 13].sd("ls-md", "water") == pytest.approx(4, abs=0.4)


@pytest.mark.parametrize("scanner", ["photon-counting", "dual-source"])
@pytest.mark.parametrize("dose_mgy", [7, 13])
class TestBesideThePaper:
    @pytest.mark.parametrize(
        ("method", "most_error"), [("incept-net", 0.5), ("u-net", 0.66), ("tv-md", 1.33), ("ls-md", 1.57)]
    )
    def test_each_method_is_at_least_as_accurate(self, scans, scanner, dose_mgy, method, most_error):
        assert scans.inserts[scanner, dose_mgy].mae(method, PAPER_TEST_INSERTS) <= most_error

    @pytest.mark.parametrize(("method", "least_removed"), [("incept-net", 0.88), ("u-net", 0.88), ("tv-md", 0.8)])
    def test_the_other_methods_remove_most_of_ls_mds_noise(self, scans, scanner, dose_mgy, method, least_removed):
        assert scans.inserts[scanner, dose_mgy].noise_removed(method, NOISE_INSERTS) >= least_removed


def test_context_net_meets_its_targets_and_comes_within_a_tenth_of_a_point_of_that_for_noise(scans):
    found = list(targets(scans, "context-net"))
    assert found
    assert [one.name for one in found if np.isnan(one.values).any()] == [], "min and max pass over NaN."
    # The last of that would cost small lesions the contrast that refitting gives back.
    (noise,) = (one for one in found if one.name == "Iodine noise removed")
    assert min(noise.values) > noise.lowest - 0.001
    found.remove(noise)
    assert {one.name: max(one.values) for one in found if not one.is_met} == {}


@pytest.mark.parametrize("method", [None, *list(METHODS)[1:]])
def test_the_real_philips_water_is_water(real_data, tmp_path, command, method):
    files = [real_data / "philips-iqon-monoenergetic" / f"{kev}.dcm" for kev in (50, 150)]
    assert "50keV and 150keV" in command(
        "decompose", *files, "--out", tmp_path, *(["--method", method] if method else [])
    )
    maps = {path.stem: sitk.ReadImage(path) for path in tmp_path.glob("*.nrrd")}
    for name, (expected, tolerance) in {
        "iodine": (0, 0.3),
        "ha": (0, 10),
        "soft-tissue": (1000, 15),
        "valid": (1, 0),
    }.items():
        assert mean(maps[name], (256, 256), 40) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("method", ["context-net", "incept-net", "u-net"])
def test_each_network_marks_the_real_teflon_pin_as_not_valid(real_data, method):
    maps = decompose(real_data / "philips-iqon-monoenergetic", method=method)
    assert mean(maps.valid, (367, 260), 12) == 0


def test_the_report_holds_every_figure_and_needs_no_other_file(tmp_path, command, monkeypatch):
    # Coarse scans take half the time, and no figure's value is read here.
    monkeypatch.setitem(trial.Trial.of.__kwdefaults__, "size", 256)
    monkeypatch.setattr(trial, "Scanner", partial(trial.Scanner, views=180))
    tables = command("evaluate", "--out", tmp_path / "report.html", "--slices", 1, "--ablation-steps", 2)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert {
        int(number) for pair in re.findall(r"Figures? (\d+)(?: and (\d+))?", page) for number in pair if number
    } == set(range(3, 13))
    assert set(re.findall(r'src="([^":]*)', page)) == {"data"}
    assert "| Incept-net |" in tables
