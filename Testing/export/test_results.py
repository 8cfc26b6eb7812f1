import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from MaterialDecompositionLib import DecompositionError, Study, decompose
from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.core.quantities import IODINE
from MaterialDecompositionLib.export.dicom.encoding import save_frames
from MaterialDecompositionLib.export.dicom.naming import SeriesNames
from MaterialDecompositionLib.export.dicom.parametric_map import write_parametric_map
from MaterialDecompositionLib.export.formats import FORMATS
from Testing.support.dicom import PATIENT_NAME, item, write_phases, write_study
from Testing.support.painted import CALIBRATION, IODINE_AT, ORIGIN, painted_pair

TILTED = {"ImageOrientationPatient": [1, 0, 0, 0, 0.96, -0.28]}
FEET_FIRST = {"ImageOrientationPatient": [-1, 0, 0, 0, 1, 0]}


@pytest.fixture
def maps(tmp_path):
    return decompose(write_study(tmp_path / "study"))


def read_back(folder, format):
    if format == "dicom":
        return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder / "iodine")), sitk.sitkFloat32)
    if format == "parametric-map":
        tool = Path(sys.executable).with_name("paramap2itkimage")
        subprocess.run(
            [tool, "--inputDICOM", folder / "iodine" / "map.dcm", "--outputDirectory", folder],
            check=True,
            capture_output=True,
        )
        return sitk.ReadImage(folder / "pmap.nrrd")
    return sitk.ReadImage(folder / f"iodine{FORMATS[format]}")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("tags", [{}, FEET_FIRST])
def test_values_and_orientation_survive_the_round_trip(tmp_path, format, tags):
    maps = decompose(write_study(tmp_path / "study", **tags), method="ls-md")
    maps.save(tmp_path / "out", format=format)
    back = read_back(tmp_path / "out", format)
    assert Grid.of(back).matches(Grid.of(maps.iodine))
    assert np.abs(voxels(back) - voxels(maps.iodine)).max() < 0.0051


@pytest.mark.parametrize("format", ["nrrd", "nifti", "parametric-map"])
def test_a_tilted_result_keeps_its_patient_coordinates(tmp_path, format):
    maps = decompose(write_study(tmp_path / "study", **TILTED), method="ls-md")
    maps.save(tmp_path / "out", format=format)
    back = read_back(tmp_path / "out", format)
    for index in range(4):
        place = maps.iodine.TransformIndexToPhysicalPoint((*IODINE_AT, index))
        assert back[back.TransformPhysicalPointToIndex(place)] == pytest.approx(10 + index, abs=0.1)


@pytest.mark.parametrize("format", ["dicom", "parametric-map"])
def test_dciodvfy_finds_no_error(tmp_path, maps, format):
    maps.save(tmp_path / "out", format=format, maps=["all"], kev=[55], blood_iodine=12, haematocrit=0.4)
    folders = list(filter(Path.is_dir, (tmp_path / "out").iterdir()))
    assert {"iodine", "ecv", "mono-55kev"} < {folder.name for folder in folders}
    for folder in folders:
        report = subprocess.run(
            ["dciodvfy", min(folder.iterdir())], capture_output=True, text=True, errors="replace"
        ).stderr
        assert "CTImage" in report or "ParametricMap" in report
        assert [line for line in report.splitlines() if line.startswith("Error") and "MGML" not in line] == []


def test_dicom_joins_the_study_with_units_and_is_never_taken_for_an_input(tmp_path, maps):
    maps.save(tmp_path / "study" / "maps", format="dicom", vnc=True, kev=[40])
    dataset = pydicom.dcmread(tmp_path / "study" / "maps" / "iodine" / "00001.dcm")
    assert (dataset.PatientName, dataset.StudyInstanceUID) == (
        PATIENT_NAME,
        maps.pair.low.header.get("StudyInstanceUID"),
    )
    assert (dataset.RescaleType, dataset.ImageType[3], dataset.ImagePositionPatient) == (
        "MGML",
        "MAT_SPECIFIC",
        list(ORIGIN),
    )
    assert dataset.RealWorldValueMappingSequence[0].MeasurementUnitsCodeSequence[0].CodeValue == "mg/ml"
    assert "MultienergyCTAcquisition" not in dataset
    assert json.loads(dataset.ImageComments)["weights"] == maps.provenance["weights"]
    assert [[one.name for one in pair] for pair in Study.scan(tmp_path / "study").pairs] == [
        ["MonoE 50keV", "MonoE 100keV"]
    ]


def test_the_dicom_maps_of_two_phases_do_not_read_alike(tmp_path):
    names = []
    for phase in Study.scan(write_phases(tmp_path / "study", "Leber arteriell", "Leber venös " + "x" * 40)).phases:
        decompose(*phase.pair, method="ls-md").save(tmp_path / "out", format="dicom", overwrite=True)
        names.append(pydicom.dcmread(tmp_path / "out" / "iodine" / "00001.dcm").SeriesDescription)
    assert names[0] == "Iodine [mg/mL] ls-md, 10:01:00 Leber arteriell"
    assert names[1].startswith("Iodine [mg/mL] ls-md, 10:02:00 Leber ven")
    assert len(names[1].encode()) <= 64


def test_the_sources_acquisition_sequence_is_copied(tmp_path):
    sequence = [item(MultienergyAcquisitionDescription="Dual layer")]
    maps = decompose(write_study(tmp_path / "study", MultienergyCTAcquisitionSequence=sequence), method="ls-md")
    maps.save(tmp_path / "out", format="dicom")
    dataset = pydicom.dcmread(tmp_path / "out" / "ha" / "00001.dcm")
    assert (dataset.MultienergyCTAcquisition, list(dataset.MultienergyCTAcquisitionSequence)) == ("YES", sequence)


def test_files_record_what_made_them_and_nothing_of_the_patient(tmp_path, maps):
    maps.save(tmp_path / "out")
    record = json.loads(sitk.ReadImage(tmp_path / "out" / "ha.nrrd").GetMetaData("MaterialDecomposition.Provenance"))
    assert record.items() < json.loads((tmp_path / "out" / "provenance.json").read_text()).items()
    assert (record["method"], record["calibration"]["energies"]) == ("context-net", ["50keV", "100keV"])
    for path in (tmp_path / "out").iterdir():
        assert not any(
            secret in path.read_bytes()[:2000] for secret in (b"Testfall", b"3680043", str(tmp_path).encode())
        )


def test_overwriting_is_asked_for_and_leaves_nothing_stale_and_nothing_foreign_touched(tmp_path, maps):
    maps.save(tmp_path / "out", kev=[55])
    (tmp_path / "out" / "notes.txt").write_text("mine")
    linear = decompose(tmp_path / "study", method="ls-md")
    with pytest.raises(DecompositionError, match="already exists"):
        linear.save(tmp_path / "out", format="nifti")
    linear.save(tmp_path / "out", overwrite=True)
    names = {"ha", "iodine", "soft-tissue", "mass-conservation", "valid", "provenance", "notes"}
    assert {path.stem for path in (tmp_path / "out").iterdir()} == names


@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk_leaves_the_earlier_result_as_it_was(tmp_path, maps, format):
    maps.save(tmp_path / "out")
    before = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    limited = """
import resource, runpy
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
runpy.run_module("MaterialDecompositionLib")
"""
    arguments = [
        "decompose",
        tmp_path / "study",
        "--method",
        "ls-md",
        "--format",
        format,
        "--out",
        tmp_path / "out",
        "--overwrite",
    ]
    run = subprocess.run([sys.executable, "-B", "-c", limited, *arguments], capture_output=True, text=True)
    assert run.returncode == 1
    assert "Traceback" not in run.stderr
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_a_parametric_map_is_written_without_a_copy_and_each_frame_has_its_own_index(tmp_path, maps):
    image = sitk.Image((512, 512, 40), sitk.sitkFloat32) + 1.5
    image.SetDirection((1, 0, 0, 0, 1, 0, 0, 0, -1))
    names = SeriesNames(maps.pair.low.series, "ls-md")
    tracemalloc.start()
    write_parametric_map(tmp_path / "map", image, IODINE, maps.provenance, names, lambda share: None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < voxels(image).nbytes / 2
    back = pydicom.dcmread(tmp_path / "map" / "map.dcm")
    assert (back.pixel_array == voxels(image)).all()
    frames = back.PerFrameFunctionalGroupsSequence
    assert [one.FrameContentSequence[0].DimensionIndexValues for one in frames] == list(range(1, 41))
    assert [one.PlanePositionSequence[0].ImagePositionPatient[2] for one in frames] == list(range(-39, 1))


def test_a_map_too_large_for_one_dicom_file_is_refused(tmp_path):
    large = item(NumberOfFrames=4096, Rows=512, Columns=512, BitsAllocated=32, SeriesDescription="Iodine")
    with pytest.raises(DecompositionError, match=r"Iodine needs 4\.0 GiB as one DICOM file"):
        save_frames(tmp_path / "map.dcm", large, [], [])
    assert not list(tmp_path.iterdir())


def test_dicom_output_needs_dicom_input(tmp_path):
    with pytest.raises(DecompositionError, match="only from DICOM"):
        decompose(*painted_pair(), method="ls-md", calibration=CALIBRATION).save(tmp_path / "out", format="dicom")


def test_a_parametric_map_has_the_patients_name_and_no_warning_does(tmp_path, recwarn):
    decompose(write_study(tmp_path / "study", PatientName="Testfall"), method="ls-md").save(
        tmp_path / "out", format="parametric-map"
    )
    assert pydicom.dcmread(tmp_path / "out" / "ha" / "map.dcm").PatientName == "Testfall"
    assert not any("Testfall" in str(warning.message) for warning in recwarn)
