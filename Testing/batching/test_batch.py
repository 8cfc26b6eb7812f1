import csv
import subprocess
import sys

import pytest

from MaterialDecompositionLib import DecompositionError, batch
from MaterialDecompositionLib.batching.cases import Case
from Testing.support.dicom import write_study
from Testing.support.painted import HA_AT, IODINE_AT, disc, painted_hu, painted_pair, write_segmentation


@pytest.fixture
def studies(tmp_path):
    (tmp_path / "rois").mkdir()
    for number in range(4):
        write_study(tmp_path / f"case {number}", painted_hu(iodine=number + 1))
        masks = {
            "=1+1": disc(IODINE_AT, 3),
            "both, überlappend": disc(IODINE_AT, 3) | disc(HA_AT, 3),
            "empty": disc((0, 0), -1),
        }
        write_segmentation(tmp_path / "rois" / f"case {number}.seg.nrrd", painted_pair()[0], masks)
    return sorted(tmp_path.glob("case *"))


def table(folder):
    with (folder / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def start(studies, out, prelude=""):
    script = f"{prelude}\nimport runpy; runpy.run_module('MaterialDecompositionLib')"
    arguments = ["batch", *studies, "--method", "ls-md", "--out", out]
    return subprocess.Popen(
        [sys.executable, "-c", script, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def test_a_failed_case_is_reported_and_the_rest_are_measured(tmp_path, studies, command):
    (tmp_path / "broken").mkdir()
    arguments = (
        "batch",
        tmp_path / "broken",
        *studies,
        "--segmentations",
        tmp_path / "rois",
        "--method",
        "ls-md",
        "--out",
        tmp_path / "out",
    )
    assert "1 of 5 cases failed: broken" in command(*arguments, fails=True)
    failed, *rows = table(tmp_path / "out")
    assert (failed["Status"], "no DICOM" in failed["Error"]) == ("failed", True)
    assert [row["Segment"] for row in rows[:3]] == ["'=1+1", "both, überlappend", "empty"]
    assert [float(row["Iodine mean [mg/mL]"]) for row in rows[::3]] == pytest.approx([2.5, 3.5, 4.5, 5.5], abs=0.05)
    assert float(rows[1]["HA mean [mg/mL]"]) == pytest.approx(200, abs=2)
    assert (rows[2]["Voxels"], rows[2]["Iodine mean [mg/mL]"]) == ("0", "")

    write_study(tmp_path / "broken")
    command(*arguments)
    assert {row["Status"] for row in table(tmp_path / "out")} == {"done"}


def test_a_killed_batch_leaves_whole_results_and_resumes(tmp_path, studies):
    die_while_writing_the_third = """
import os, SimpleITK as sitk
write, count = sitk.WriteImage, []
sitk.WriteImage = lambda *a, **k: os._exit(9) if len(count) >= 12 else count.append(write(*a, **k))
"""
    killed = start(studies, tmp_path / "out", die_while_writing_the_third)
    killed.communicate()
    assert killed.returncode == 9
    assert sorted(path.name for path in (tmp_path / "out").glob("case *")) == ["case 0", "case 1"]
    assert [one.status for one in batch(studies, tmp_path / "out", method="ls-md")] == ["done before"] * 2 + [
        "done"
    ] * 2
    assert len(table(tmp_path / "out")) == 4
    assert not list((tmp_path / "out").rglob(".unfinished*"))


def test_processes_that_share_a_folder_do_each_case_once(tmp_path, studies):
    reports = [process.communicate()[1] for process in [start(studies, tmp_path / "out") for _ in range(3)]]
    assert "".join(reports).count(": done.") == 4
    assert [row["Case"] for row in table(tmp_path / "out")] == [study.name for study in studies]


def test_results_of_other_settings_are_neither_reused_nor_overwritten(tmp_path, studies):
    batch(studies[:1], tmp_path / "out", method="ls-md")
    (outcome,) = batch(studies[:1], tmp_path / "out", method="tv-md")
    assert (outcome.status, "another method" in outcome.reason) == ("failed", True)
    assert [(row["Status"], row["Method"]) for row in table(tmp_path / "out")] == [("outdated", "ls-md")]


@pytest.mark.parametrize("names", [("a", "A"), ("../a",), ("results.csv",)])
def test_names_that_cannot_each_have_a_folder_are_refused(tmp_path, names):
    with pytest.raises(DecompositionError):
        batch([Case(name, tmp_path) for name in names], tmp_path / "out")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a=0,42,b=0,38", "'42' is not STUDY=FRACTION"),
        ("0.42", "'0.42' is not STUDY=FRACTION"),
        ("a=0.42;b=0.38", "is not STUDY=FRACTION"),
        ("a=0.42,a=0.38", "'a' is given twice"),
    ],
)
def test_haematocrits_that_could_be_misread_are_refused(tmp_path, command, capsys, text, cause):
    with pytest.raises(SystemExit):
        command("batch", tmp_path / "a", "--out", tmp_path / "out", "--haematocrit", text)
    assert cause in capsys.readouterr().err
