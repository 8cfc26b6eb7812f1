"""A batch reuses only what is still right, destroys nothing, and keeps patients' names out of its table."""

import csv
import dataclasses
import os
import shutil

import pytest
import SimpleITK as sitk

from MaterialDecompositionLib import DecompositionError, batch
from MaterialDecompositionLib.pair.calibration_store import remember
from Testing.support.dicom import write_study
from Testing.support.painted import CALIBRATION, ENERGIES, IODINE_AT, disc, painted_hu, painted_pair, write_segmentation
from Testing.support.paths import STORED

IODINE = "Iodine mean [mg/mL]"


@pytest.fixture
def run(tmp_path):
    """Runs a batch, and returns the cases' statuses and the table's rows."""
    (tmp_path / "rois").mkdir()
    write_segmentation(tmp_path / "rois" / "case.seg.nrrd", painted_pair()[0], {"rod": disc(IODINE_AT, 3)})

    def run(*names, **options):
        studies = [tmp_path / name for name in names or ["case"]]
        outcomes = batch(studies, tmp_path / "out", segmentations=tmp_path / "rois", method="ls-md", **options)
        with (tmp_path / "out" / "results.csv").open(encoding="utf-8-sig", newline="") as file:
            return [one.status for one in outcomes], list(csv.DictReader(file))

    return run


def write_volumes(folder, suffix=".nrrd", **options):
    folder.mkdir(exist_ok=True)
    for name, image in zip(("low", "high"), painted_pair(**options), strict=True):
        sitk.WriteImage(image, folder / f"{name}{suffix}")


@pytest.mark.parametrize("ran_before", [False, True])
def test_a_table_that_the_batch_did_not_write_is_kept(tmp_path, run, ran_before):
    write_study(tmp_path / "case")
    (tmp_path / "out").mkdir()
    if ran_before:
        run()
    with (tmp_path / "out" / "results.csv").open("a") as file:
        file.write("my notes")
    with pytest.raises(DecompositionError, match="not written by a batch"):
        run()
    assert (tmp_path / "out" / "results.csv").read_bytes().endswith(b"my notes")


@pytest.mark.parametrize("suffix", [".nrrd", ".mhd"])
def test_a_replaced_input_loses_its_figures_and_a_rewritten_one_does_not(tmp_path, run, suffix):
    for iodine, expected in ((2, "done"), (2, "done before"), (4, "failed")):
        write_volumes(tmp_path / "case", suffix, iodine=iodine)
        statuses, (row,) = run(energies=ENERGIES)
        assert (statuses, IODINE in row) == ([expected], expected != "failed")


def test_a_deleted_map_is_made_again_and_the_users_notes_stay(tmp_path, run):
    write_study(tmp_path / "case")
    run()
    (tmp_path / "out" / "case" / "iodine.nrrd").unlink()
    (tmp_path / "out" / "case" / "notes.txt").touch()
    assert (run()[0], run()[0]) == (["done"], ["done before"])
    assert {"iodine.nrrd", "notes.txt"} <= {path.name for path in (tmp_path / "out" / "case").iterdir()}


@pytest.mark.parametrize("change", ["version", "saved calibration"])
def test_a_new_version_or_saved_calibration_is_reported_in_one_row(tmp_path, run, monkeypatch, change):
    write_study(tmp_path / "case")
    run()
    if change == "version":
        monkeypatch.setattr("MaterialDecompositionLib.batching.run.VERSION", "99")
    else:
        remember(dataclasses.replace(CALIBRATION, iodine=(52, 11), scanner="SIEMENS Test scanner"))
    statuses, (row,) = run()
    assert (statuses, row["Status"], f"another {change}" in row["Error"]) == (["failed"], "outdated", True)


def test_an_empty_record_fails_its_own_case_only(tmp_path, run):
    for name in ("case", "other"):
        write_study(tmp_path / name)
    run()
    (tmp_path / "out" / "case" / "case.json").write_text("")
    assert [row["Status"] for row in run("other")[1]] == ["failed", "done"]
    assert run()[0] == ["failed"]


def test_names_behind_links_and_in_paths_stay_out_of_the_table(tmp_path, run):
    (tmp_path / "case").symlink_to(write_study(tmp_path / "Doe John"))
    damaged = min(write_study(tmp_path / "broken" / "Doe Jane", painted_hu(slices=2)).iterdir())
    damaged.write_bytes(damaged.read_bytes()[:-500])
    _, (failed, done) = run("case", "broken")
    assert (done["Case"], float(done[IODINE])) == ("case", pytest.approx(11.5, abs=0.1))
    assert failed["Error"].startswith("A file of the study is truncated")
    assert not any(b"Doe" in path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())


def test_latin_1_names_do_not_end_the_batch(tmp_path, run):
    names = [os.fsdecode(name.encode("latin-1")) for name in ("Müller", "Möller")]
    write_study(tmp_path / names[0])
    write_volumes(tmp_path / "volumes")
    (tmp_path / "volumes").rename(tmp_path / names[1])
    _, rows = run(*names)
    assert [(row["Case"], row["Status"]) for row in rows] == [("M%F6ller", "failed"), ("M%FCller", "done")]
    assert "rename it" in rows[0]["Error"]


def test_a_folder_of_an_earlier_release_takes_more_cases(tmp_path, run):
    shutil.copytree(STORED / "batch-1", tmp_path / "out")
    write_study(tmp_path / "new")
    broken, earlier, new = run("new")[1]
    assert (broken["Status"], "Doe" in broken["Error"], new["Status"]) == ("failed", False, "done")
    assert (earlier["Status"], float(earlier[IODINE])) == ("done", pytest.approx(2, abs=0.01))
