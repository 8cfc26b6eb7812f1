import dataclasses

import numpy as np
import pytest

from MaterialDecompositionLib import Calibration
from MaterialDecompositionLib.core.quantities import HA, IODINE
from MaterialDecompositionLib.methods.table import METHODS
from MaterialDecompositionLib.networks.stored import shipped_weights
from MaterialDecompositionLib.phantom import trial
from MaterialDecompositionLib.phantom.calibrate import PhantomScan
from MaterialDecompositionLib.phantom.inserts import content_of
from MaterialDecompositionLib.phantom.readings import refits_of
from MaterialDecompositionLib.phantom.report import phantom_report
from MaterialDecompositionLib.phantom.tolerances import Verdict
from Testing.support.dicom import PATIENT_NAME, save, slices_of
from Testing.support.painted import as_volume, disc
from Testing.support.rods import CENTRES, SHAPE, rods_hu
from Testing.support.site import phantom_hu, write_phantom, write_scan

ENERGIES = ("50keV", "100keV")
PHYSICS = Calibration.for_energies(*ENERGIES)
IODINE_RODS = ("water", "iodine 2", "iodine 5", "iodine 10")


@pytest.fixture
def a_phantom(tmp_path, monkeypatch):
    """Rods that hold what their names say, unless `truly` says otherwise. Only one method is tried, for speed."""

    def scan(*names, truly=None, method="ls-md"):
        monkeypatch.setattr(trial, "METHODS", {method: METHODS[method]})
        held = [content_of((truly or {}).get(name, name)) for name in names]
        hu = rods_hu([one.mg_ml * np.array(PHYSICS.ha if one.material == "HA" else PHYSICS.iodine) for one in held])
        masks = {name: disc(centre, 9, SHAPE) for name, centre in zip(names, CENTRES, strict=False)}
        return PhantomScan.read(*write_scan(tmp_path, list(map(as_volume, hu)), masks), ENERGIES)

    return scan


def judged(scan, **options):
    return trial.run_trials(scan, **options)[0]


def test_a_sound_phantom_passes_under_physics_and_under_its_own_fit(a_phantom):
    scan = a_phantom(*IODINE_RODS, "HA 200", "HA 400", method="context-net")
    for calibration in (None, scan.fit().calibration):
        report = phantom_report(scan, calibration=calibration)
        assert report.verdict is Verdict.PASS
        assert report.summary == "Pass with context-net (iodine map: pass; HA map: pass)."


def test_an_ha_rod_that_reads_as_iodine_fails_although_every_iodine_rod_is_right(a_phantom):
    scan = a_phantom(*IODINE_RODS, "HA 100", "HA 400", truly={"HA 100": "iodine 2.8"}, method="context-net")
    report = phantom_report(scan)
    assert report.verdict is Verdict.FAIL
    assert report.summary.endswith("(iodine map: fail; HA map: fail). Outside tolerance: HA 100.")
    outcomes = {outcome.check.name: outcome for outcome in judged(scan).outcomes}
    assert outcomes["Iodine accuracy"].verdict is Verdict.PASS
    assert outcomes["Cross-talk: iodine in HA or calcium"].closest == (pytest.approx(2.8, abs=0.2), "HA 100")


def test_an_insert_that_the_fit_bends_to_fails_when_it_is_left_out(a_phantom):
    scan = a_phantom("water", "iodine 1", "iodine 2", "iodine 20", "HA 200", "HA 400", truly={"iodine 20": "iodine 23"})
    result = judged(scan, calibration=scan.fit().calibration)
    assert result.in_use.inserts[3][IODINE].mean == pytest.approx(20, abs=0.3)
    assert result.left_out[3][IODINE].mean == pytest.approx(23, abs=0.8)
    assert result.verdict(IODINE) is Verdict.FAIL


def test_a_scanner_that_has_drifted_from_its_saved_calibration_fails_although_a_new_fit_would_pass(a_phantom):
    scan = a_phantom(*IODINE_RODS, "HA 200", "HA 400")
    saved = dataclasses.replace(PHYSICS, iodine=tuple(0.85 * np.array(PHYSICS.iodine)), source="phantom")
    result = judged(scan, calibration=saved)
    assert result.left_out[3][IODINE].mean == pytest.approx(10, abs=0.2)
    assert result.verdict(IODINE) is Verdict.FAIL


@pytest.mark.parametrize(
    ("names", "fitted", "iodine", "ha"),
    [
        (("water", "iodine 5", "HA 200"), True, Verdict.UNKNOWN, Verdict.UNKNOWN),
        (
            ("water", "iodine 5", "iodine 5 (b)", "iodine 10", "HA 200", "HA 400"),
            True,
            Verdict.UNKNOWN,
            Verdict.UNKNOWN,
        ),
        ((*IODINE_RODS, "HA 200"), True, Verdict.UNKNOWN, Verdict.UNKNOWN),
        ((*IODINE_RODS, "HA 200"), False, Verdict.PASS, Verdict.UNKNOWN),
        (IODINE_RODS, False, Verdict.UNKNOWN, Verdict.UNKNOWN),
    ],
)
def test_too_few_inserts_are_no_pass(a_phantom, names, fitted, iodine, ha):
    scan = a_phantom(*names)
    calibration = scan.fit().calibration if fitted else None
    result = judged(scan, calibration=calibration)
    assert (result.verdict(IODINE), result.verdict(HA)) == (iodine, ha)
    assert "cannot be judged: needs" in phantom_report(scan, calibration=calibration).tables_as_text()


def test_two_segments_of_one_content_are_left_out_together(a_phantom):
    refits = refits_of(a_phantom(*IODINE_RODS, "iodine 5 (again)"))
    assert [refit.left_out for refit in refits] == [[0], [1], [2, 4], [3]]


def test_the_caller_is_told_of_each_method_that_is_done(a_phantom):
    told = []
    phantom_report(a_phantom("water", "iodine 5"), progress=lambda *counts: told.append(counts))
    assert told == [(0, 1), (1, 1)]


def test_a_sites_own_weights_cannot_pass(a_phantom):
    report = phantom_report(a_phantom(*IODINE_RODS, "HA 200", "HA 400"), weights=shipped_weights("context-net"))
    assert report.summary.startswith("Cannot be judged with context-net, your weights")


def test_the_report_says_how_the_phantom_was_scanned_and_names_no_patient(tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "METHODS", {"ls-md": METHODS["ls-md"]})
    for name, hu, dose in zip(("80kV", "140kV"), phantom_hu(), (6.25, 0), strict=True):
        save(tmp_path / name, slices_of(hu, name, StudyDate="20260317", ConvolutionKernel="Qr40<b>", CTDIvol=dose))
    report = phantom_report(PhantomScan.read(tmp_path / "80kV", tmp_path / "140kV", write_phantom(tmp_path)[2]))
    report.save(tmp_path / "report.html")
    for row in (
        "| Scan date | 2026-03-17 | 2026-03-17 |",
        "| Scanner | SIEMENS Test scanner |",
        "| Kernel | Qr40<b> |",
        "| Dose, mean CTDIvol [mGy] | 6.25 | not in the headers |",
    ):
        assert row in report.tables_as_text()
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in html
    assert PATIENT_NAME not in html


def test_the_phantoms_report_has_every_method_and_keeps_names_as_text(tmp_path, command):
    files = write_phantom(tmp_path, renamed={"iodine 5": "iodine 5 (<b>)"})
    tables = command("evaluate", *files, "--energies", "80kV,140kV", "--out", tmp_path / "report.html")
    assert "| Insert | Nominal | context-net | Incept-net | U-net | TV-MD | LS-MD |" in tables
    errors = next(line for line in tables.splitlines() if line.startswith("| MAE in the iodine")).split("|")[3:-1]
    assert len(errors) == 5
    assert all(0.2 < float(error) < 2.5 for error in errors), "The painted scanner is not the one that physics assumes."
    assert "<b>" not in (tmp_path / "report.html").read_text(encoding="utf-8")
