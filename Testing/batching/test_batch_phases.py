import csv
import shutil

import numpy as np
import pytest
import slicer

from MaterialDecompositionLib import Maps, Study, batch
from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.motion.carrying import Carrier, NotPlacedError
from MaterialDecompositionLib.reading.scan import read_scan
from MaterialDecompositionLib.scene.volumes import add_volume
from Testing.support.dicom import save, slices_of, write_phases
from Testing.support.exam import FINDINGS, true_iodine, write_exam, write_rois
from Testing.support.painted import ENERGIES, HA_AT, IODINE_AT, disc, painted_hu, painted_pair, write_segmentation
from Testing.support.paths import STORED

IODINE, RATIO = "Iodine mean [mg/mL]", "Iodine / reference"


@pytest.fixture
def run(tmp_path):
    """Runs a batch of one case, and returns its status and the table's rows."""
    (tmp_path / "rois" / "case").mkdir(parents=True)

    def run(name="case", **options):
        options = {"segmentations": tmp_path / "rois", "method": "ls-md"} | options
        (outcome,) = batch([tmp_path / name], tmp_path / "out", **options)
        with (tmp_path / "out" / "results.csv").open(encoding="utf-8-sig", newline="") as file:
            return outcome.status, list(csv.DictReader(file))

    return run


def cells(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def draw(path, **places):
    return write_segmentation(path, painted_pair()[0], {name: disc(at, 3) for name, at in places.items()})


def test_rois_are_carried_to_every_phase_and_read_as_slicer_reads_them(tmp_path, run, a_logic):
    write_exam(tmp_path / "case")
    write_rois(tmp_path / "rois" / "case.seg.nrrd")
    status, rows = run(method=None, drawn_on="arterial", reference="Aorta", kev=[55])
    order = [(name, phase) for name in FINDINGS for phase in ("Arterial", "Venous")]
    assert (status, cells(rows, "Segment", "Phase")) == ("done", order)
    assert [row["Placement"] for row in rows[:2]] == ["drawn", "carried"]
    assert [float(row[IODINE]) for row in rows] == pytest.approx([true_iodine(*one) for one in order], abs=0.4)

    scans = map(read_scan, Study.scan(tmp_path / "case").phase("venous"))
    nodes = a_logic.decompose(*(add_volume(one.name, voxels(one.image).copy(), Grid.of(one.image)) for one in scans))
    carried = slicer.modules.segmentations.logic().LoadSegmentationFromFile(
        str(tmp_path / "out/case/venous/rois.seg.nrrd")
    )
    table = a_logic.statistics(nodes, carried, reference="Aorta", maps=["mono-55kev"]).GetTable()
    for column in (IODINE, RATIO, "Voxels", next(name for name in rows[0] if "55" in name)):
        in_slicer = [table.GetColumnByName(column).GetValue(index) for index in range(len(FINDINGS))]
        assert [float(row[column]) for row in rows[1::2]] == pytest.approx(in_slicer, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({}, "--drawn-on"),
        ({"phase": "venous"}, "--drawn-on"),
        ({"drawn_on": "delayed"}, "is labelled 'delayed'"),
        ({"drawn_on": "venous"}, "lies on the voxels of the phase Arterial"),
    ],
)
def test_the_phase_of_the_rois_is_never_guessed(tmp_path, run, options, reason):
    write_exam(tmp_path / "case")
    write_rois(tmp_path / "rois" / "case.seg.nrrd")
    status, (row,) = run(**options)
    assert (status, reason in row["Error"]) == ("failed", True)


@pytest.mark.parametrize(
    ("pair", "other", "expected"),
    [
        ("Venous", "", "done before"),
        ("Abd", "", "done before"),
        ("Arterial", "", "failed"),
        ("Abd", "Venous", "failed"),
    ],
)
def test_naming_the_rois_phase_later_costs_only_a_case_that_contradicts_it(tmp_path, run, pair, other, expected):
    write_phases(tmp_path / "case", pair)
    if other:
        save(tmp_path / "case", slices_of(painted_hu()[0], other, AcquisitionTime="103000"))
    draw(tmp_path / "rois" / "case.seg.nrrd", rod=IODINE_AT)
    assert [run()[0], run(drawn_on="venous")[0]] == ["done", expected]


def test_an_roi_that_cannot_be_placed_says_so_and_can_be_drawn_on_that_phase(tmp_path, run, monkeypatch):
    def carry(self, region):
        if region.name == "rod":
            raise NotPlacedError("it lies outside the other scan")
        return region

    monkeypatch.setattr(Carrier, "__init__", lambda *images: None)
    monkeypatch.setattr(Carrier, "carry", carry)
    write_phases(tmp_path / "case", "Arterial", "Venous", "Delayed")
    draw(tmp_path / "rois" / "case.seg.nrrd", rod=IODINE_AT, twin=IODINE_AT)
    draw(tmp_path / "rois" / "case" / "delayed.seg.nrrd", rod=IODINE_AT)
    status, rows = run(drawn_on="arterial", reference="rod")
    assert (status, cells(rows, "Placement", RATIO, "Warning")) == (
        "done",
        [
            ("drawn", "1.0", ""),
            ("not placed", "", "not placed: it lies outside the other scan"),
            ("drawn", "1.0", ""),
            ("drawn", "1.0", ""),
            ("carried", "", "the reference could not be placed in this phase"),
            ("carried", "1.0", ""),
        ],
    )
    assert rows[1][IODINE] == ""


def test_one_phase_has_the_cases_folder_and_other_phases_are_another_request(tmp_path, run, command):
    write_phases(tmp_path / "case", "Arterial", "Venous")
    draw(tmp_path / "rois" / "case" / "venous.seg.nrrd", rod=IODINE_AT)
    options = ("--segmentations", tmp_path / "rois", "--method", "ls-md", "--out", tmp_path / "out")
    command("batch", tmp_path / "case", "--phase", "Venous", *options)
    status, (row,) = run(phase="venous")
    assert (status, row["Phase"], float(row[IODINE])) == ("done before", "Venous", pytest.approx(3.5, abs=0.1))
    assert (tmp_path / "out" / "case" / "iodine.nrrd").exists()
    assert cells(run()[1], "Status", "Phase") == [("outdated", "Venous")]


def test_a_failed_phase_costs_no_other_and_names_no_series(tmp_path, run):
    write_phases(tmp_path / "case", "Doe")
    write_phases(tmp_path / "case", "Doe ../..", AcquisitionTime="101000", positions=[(0, 0, z) for z in (0, 3, 9, 12)])
    for _ in range(2):
        status, rows = run()
        assert (status, cells(rows, "Phase", "Status")) == ("failed", [("Scan 1", "done"), ("Scan 2", "failed")])
    assert rows[1]["Error"].startswith("A series has a slice missing")
    assert {path.name for path in (tmp_path / "out" / "case").iterdir()} == {"scan-1", "case.json"}
    shutil.copytree(tmp_path / "case", tmp_path / "again")
    assert '"Scan 1" or "Scan 2"' in run("again", phase="venous")[1][0]["Error"]
    assert not any(b"Doe" in path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())


def test_only_the_phase_that_lost_a_map_is_made_again(tmp_path, run):
    write_phases(tmp_path / "case", "Arterial", "Venous")
    for phase in ("arterial", "venous"):
        draw(tmp_path / "rois" / "case" / f"{phase}.seg.nrrd", rod=IODINE_AT)
    _, rows = run()
    kept, lost = (tmp_path / "out" / "case" / phase / "iodine.nrrd" for phase in ("arterial", "venous"))
    written = kept.stat().st_mtime_ns
    lost.unlink()
    assert [run(), run()] == [("done", rows), ("done before", rows)]
    assert (kept.stat().st_mtime_ns, lost.exists()) == (written, True)
    draw(tmp_path / "rois" / "case" / "venous.seg.nrrd", rod=HA_AT)
    assert "another segmentation" in run()[1][0]["Error"]


def test_a_bone_mask_serves_the_phase_that_it_was_drawn_on(tmp_path, run):
    write_phases(tmp_path / "case", "Arterial", "Venous")
    (tmp_path / "bone").mkdir()
    draw(tmp_path / "bone" / "case.seg.nrrd", bone=IODINE_AT)
    options = {"bone": tmp_path / "bone", "drawn_on": "venous"}
    assert [row["Bone mask"] == "given by the user" for row in run(**options)[1]] == [False, True]
    assert np.array_equal(voxels(Maps.load(tmp_path / "out" / "case" / "venous").bone)[0], disc(IODINE_AT, 3))
    draw(tmp_path / "bone" / "case.seg.nrrd", bone=HA_AT)
    assert "another bone mask" in run(**options)[1][0]["Error"]


@pytest.mark.parametrize(("version", "expected"), [("0.3.0", "done"), ("99", "outdated")])
def test_a_batch_of_0_3_0_resumes_with_the_study_that_it_could_not_take(tmp_path, run, monkeypatch, version, expected):
    monkeypatch.setattr("MaterialDecompositionLib.batching.run.VERSION", version)
    shutil.copytree(STORED / "batch-0.3.0", tmp_path, dirs_exist_ok=True)
    write_phases(tmp_path / "liver", "Arterial", "Venous")
    run("case", energies=ENERGIES, format="nifti")
    _, rows = run("liver", energies=ENERGIES, format="nifti")
    assert cells(rows, "Status", "Phase") == [(expected, ""), ("done", "Arterial"), ("done", "Venous")]
    assert (float(rows[0][IODINE]), rows[0]["Software"]) == (9.971446, "MaterialDecomposition 0.3.0")


@pytest.mark.parametrize("name", ["ecv", "all"])
def test_the_extracellular_volume_is_never_made_of_every_phase_unasked(tmp_path, run, name):
    write_phases(tmp_path / "case", "Arterial", "Delayed")
    draw(tmp_path / "rois" / "case" / "delayed.seg.nrrd", blood=IODINE_AT)
    options = {"maps": [name], "reference": "blood", "haematocrit": {"case": 0.4}}
    status, (row,) = run(**options)
    assert (status, "name one with --phase" in row["Error"]) == ("failed", True)
    status, (row,) = run(phase="delayed", **options)
    assert (status, float(row["Extracellular volume mean [%]"])) == ("done", pytest.approx(60, abs=1))
