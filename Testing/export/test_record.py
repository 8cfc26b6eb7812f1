"""Overwriting removes an earlier result's own files, and nothing else."""

import shutil
import subprocess
import sys

import pydicom
import pytest

from MaterialDecompositionLib import DecompositionError
from Testing.support.dicom import write_study
from Testing.support.painted import painted_hu
from Testing.support.paths import STORED
from Testing.support.rods import linear


@pytest.fixture
def maps(tmp_path):
    return linear(write_study(tmp_path / "study"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("earlier", ["none", "listed", "unlisted"])
def test_files_that_are_only_named_like_maps_survive(tmp_path, maps, earlier):
    out = tmp_path / "out"
    if earlier == "listed":
        maps.save(out, format="nifti", kev=[55])
    elif earlier == "unlisted":
        shutil.copytree(STORED / "result-1", out)
    write_study(out / "vnc")
    (out / "mono-70kev.nii.gz").write_text("mine")
    foreign = contents(out / "vnc") | {out / "mono-70kev.nii.gz": b"mine"}
    maps.save(out, overwrite=True)
    assert foreign.items() <= contents(out).items()
    assert [path.name for path in out.glob("*.nii.gz")] == ["mono-70kev.nii.gz"]


@pytest.mark.parametrize("name", ["vnc/scan.dcm", "iodine/notes.txt", "iodine/00001.dcm", "provenance.json"])
def test_what_is_in_the_way_and_not_ours_is_refused_even_with_overwrite(tmp_path, maps, name):
    maps.save(tmp_path / "out", format="dicom")
    (tmp_path / "out" / name).parent.mkdir(exist_ok=True)
    (tmp_path / "out" / name).write_text("{}")
    before = contents(tmp_path / "out")
    with pytest.raises(DecompositionError, match="move it"):
        maps.save(tmp_path / "out", format="dicom", vnc=True, overwrite=True)
    assert contents(tmp_path / "out") == before


def test_an_earlier_results_maps_are_kept_when_they_are_the_inputs(tmp_path, maps, command):
    out = tmp_path / "out"
    maps.save(out, kev=[50, 100])
    (tmp_path / "link.nrrd").symlink_to(out / "mono-50kev.nrrd")
    shutil.copy(out / "mono-100kev.nrrd", tmp_path / "copy.nrrd")
    before = contents(out)
    arguments = ("decompose", tmp_path / "link.nrrd", tmp_path / "copy.nrrd", "--method", "ls-md", "--overwrite")
    assert "an input" in command(*arguments, "--out", out, fails=True)
    assert contents(out) == before
    assert "50keV and 100keV" in command(*arguments, "--out", tmp_path / "elsewhere")


def test_our_own_dicom_is_never_an_input(tmp_path, maps):
    maps.save(tmp_path / "study" / "maps", format="dicom", kev=[40, 140])
    assert linear(tmp_path / "study").calibration.energies == ("50keV", "100keV")
    with pytest.raises(DecompositionError, match="result of this software"):
        linear(*(tmp_path / "study" / "maps" / f"mono-{kev}kev" for kev in (40, 140)))


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize("slices", [1, 4])
def test_a_parametric_map_is_written_from_loose_headers_at_the_origin(tmp_path, slices):
    loose = {"PatientSex": "U", "PatientBirthDate": "00000000", "StudyTime": "12:00:00"}
    positions = [(0, 0, 3 * index) for index in range(slices)]
    maps = linear(write_study(tmp_path / "study", painted_hu(slices=slices), positions=positions, **loose))
    maps.save(tmp_path / "out", format="parametric-map")
    dataset = pydicom.dcmread(tmp_path / "out" / "iodine" / "map.dcm")
    assert (str(dataset.StudyTime), dataset.PatientSex or "", dataset.NumberOfFrames) == ("120000", "", slices)


def test_termination_leaves_no_draft(tmp_path):
    script = """
import os, runpy, signal, SimpleITK as sitk
write = sitk.WriteImage
sitk.WriteImage = lambda *arguments: (write(*arguments), os.kill(os.getpid(), signal.SIGTERM))
runpy.run_module("MaterialDecompositionLib")
"""
    arguments = ["decompose", write_study(tmp_path / "study"), "--method", "ls-md", "--out", tmp_path / "out"]
    assert subprocess.run([sys.executable, "-c", script, *arguments]).returncode == 143
    assert [path.name for path in tmp_path.iterdir()] == ["study"]
