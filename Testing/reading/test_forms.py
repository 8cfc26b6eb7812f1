"""Each form that users bring gives the clean study's result, or a refusal that names the cause."""

import shutil
from itertools import chain

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pydicom.uid import ImplicitVRLittleEndian, JPEGLSLossless, RLELossless

from MaterialDecompositionLib import Calibration, DecompositionError, decompose
from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.reading.scan import read_scan
from Testing.support.dicom import enhanced, item, save, slices_of, study_slices, write_study
from Testing.support.painted import CALIBRATION, IODINE_AT, ORIGIN, disc, painted_hu, painted_pair, read


@pytest.fixture(scope="module")
def clean():
    return decompose(*painted_pair(), method="ls-md", calibration=CALIBRATION)


def assert_same(folder, clean):
    maps = decompose(folder, method="ls-md")
    assert Grid.of(maps.iodine).matches(Grid.of(clean.iodine))
    assert np.abs(voxels(maps.iodine) - voxels(clean.iodine)).max() < 1e-3


def in_one_series(low, high):
    for one in high:
        one.SeriesInstanceUID = low[0].SeriesInstanceUID
    for one, kev in [(one, 50) for one in low] + [(one, 100) for one in high]:
        one.SeriesDescription, one.ImageComments = "Spectral", f"E = {kev} keV"
    return low + high


def against_position(low, high):
    for one in low + high:
        one.InstanceNumber, one.SpacingBetweenSlices = 10 - one.InstanceNumber, -3
    return low + high


def without_kvp(low, high):
    for one in low + high:
        one.KVP = None
    return low + high


def implicit(low, high):
    for one in low + high:
        one.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    return low + high


def compressed(syntax):
    def form(low, high):
        for one in low + high:
            one.compress(syntax)
        return low + high

    return form


@pytest.mark.parametrize(
    "form",
    [
        in_one_series,
        against_position,
        without_kvp,
        implicit,
        compressed(RLELossless),
        lambda *pair: list(map(enhanced, pair)),
    ],
)
def test_a_form_gives_the_clean_result(tmp_path, clean, form):
    save(tmp_path, form(*study_slices()))
    assert_same(tmp_path, clean)


@pytest.mark.parametrize("codec", ["JPEG", "JPEG2000"])
def test_lossless_jpeg_and_jpeg_2000_are_read(tmp_path, clean, codec):
    for dataset in (slices := list(chain(*study_slices()))):
        writer = sitk.ImageFileWriter()
        writer.SetFileName(str(tmp_path / "coded.dcm"))
        writer.UseCompressionOn()
        writer.SetCompressor(codec)
        writer.Execute(sitk.GetImageFromArray(dataset.pixel_array))
        coded = pydicom.dcmread(tmp_path / "coded.dcm")
        assert coded.file_meta.TransferSyntaxUID.is_compressed
        dataset["PixelData"], dataset.file_meta.TransferSyntaxUID = (
            coded["PixelData"],
            coded.file_meta.TransferSyntaxUID,
        )
    save(tmp_path / "study", slices)
    assert_same(tmp_path / "study", clean)


def test_compressed_multi_frame_keeps_each_frames_rescale(tmp_path, clean):
    files = [enhanced(series) for series in study_slices(slopes=[1, 0.5, 0.25, 1])]
    save(tmp_path, compressed(JPEGLSLossless)(files, []))
    assert_same(tmp_path, clean)


def test_two_tubes_in_one_enhanced_file_are_split(tmp_path):
    hu = painted_hu(Calibration.for_energies("80kV", "140kV", diameter_mm=104))
    low, high = (slices_of(one, "Dual", KVP=kv) for one, kv in zip(hu, (80, 140), strict=True))
    (path,) = save(tmp_path, [enhanced([one for pair in zip(low, high, strict=True) for one in pair])])
    assert read(decompose(path, method="ls-md").iodine, IODINE_AT, 2) == pytest.approx(12, abs=0.3)


@given(
    names=st.permutations(range(8)),
    slopes=st.lists(st.sampled_from([1, 0.5, 0.25, 0.125]), min_size=4, max_size=4),
    intercept=st.sampled_from([0, -1024, -1000.5, -2048]),
)
def test_file_order_and_rescaling_never_change_the_result(tmp_path_factory, clean, names, slopes, intercept):
    folder, slopes = (
        tmp_path_factory.mktemp("study"),
        [min(slope, 1 if intercept % 1 == 0 else 0.5) for slope in slopes],
    )
    save(folder, list(chain(*study_slices(slopes=slopes, intercept=intercept))), names)
    assert_same(folder, clean)


def test_the_photon_counting_intercept_and_wobbling_positions_are_silent(tmp_path, clean, recwarn):
    positions = [(*ORIGIN[:2], ORIGIN[2] + 3 * index + 1e-8 * index**2) for index in range(4)]
    assert_same(write_study(tmp_path, positions=positions, intercept=-8192), clean)
    assert not recwarn.list


def test_clutter_in_the_folder_is_ignored(tmp_path, clean):
    write_study(tmp_path / "DICOM" / "A")
    shutil.copytree(tmp_path / "DICOM", tmp_path / "copy")
    low = painted_hu()[0]
    report = item(SOPClassUID="1.2.840.10008.5.1.4.1.1.88.67", SOPInstanceUID="1.2.3", Modality="SR")
    directory = item(SOPClassUID="1.2.840.10008.1.3.10", SOPInstanceUID="1.2.4")
    for name, dataset in (("dose", report), ("DICOMDIR", directory)):
        dataset.save_as(tmp_path / name, enforce_file_format=True, implicit_vr=True)
    save(tmp_path, slices_of(low[:1], "Topogram", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]))
    for name in ("Abdomen F_0.6", "VNC", "Iodine(Water)", "Conventional"):
        save(tmp_path, slices_of(low, name))
    (tmp_path / "readme.txt").write_text("Exported")
    (tmp_path / ".DS_Store").touch()
    assert_same(tmp_path, clean)


@pytest.mark.parametrize("method", ["ls-md", "tv-md", "context-net"])
@pytest.mark.parametrize("padding", [-1500, -2000, -3024])
def test_padding_is_no_data_and_never_reaches_the_body(tmp_path, method, padding):
    hu, outside = painted_hu(noise_hu=10), ~disc((32, 28), 26)
    padded, in_air = (
        decompose(write_study(tmp_path / str(value), np.where(outside, value, hu)), method=method)
        for value in (padding, -1000)
    )
    assert not any(voxels(image)[:, outside].any() for image in padded.images.values())
    assert np.array_equal(voxels(padded.iodine)[:, ~outside], voxels(in_air.iodine)[:, ~outside])


def test_a_stated_padding_value_is_no_data(tmp_path):
    hu = painted_hu()
    hu[:, :, 3, 30] = -1100
    low, high = study_slices(hu)
    for one in low + high:
        one.add_new("PixelPaddingValue", "SS", -76)
    save(tmp_path, low + high)
    assert voxels(decompose(tmp_path, method="ls-md").valid)[0, 3, 29:32].tolist() == [1, 0, 1]


def test_tilt_and_uneven_spacing_keep_patient_coordinates(tmp_path):
    heights, down = [0, 2, 4, 6, 10, 14, 18], np.array([0, 0.96, -0.28])
    positions = [(*ORIGIN[:2], height) for height in heights]
    write_study(tmp_path, painted_hu(slices=7), positions=positions, ImageOrientationPatient=[1, 0, 0, *down])
    iodine = decompose(tmp_path, method="ls-md").iodine
    for index, position in enumerate(positions):
        place = np.add(position, (2 * IODINE_AT[0], 0, 0)) + 2 * IODINE_AT[1] * down
        assert iodine.EvaluateAtPhysicalPoint(place.tolist()) == pytest.approx(10 + index, abs=0.1)


def drop_position(folder, paths):
    dataset = pydicom.dcmread(paths[2])
    del dataset.ImagePositionPatient
    dataset.save_as(paths[2])


def truncate(length):
    return lambda folder, paths: paths[-1].write_bytes(paths[-1].read_bytes()[:length])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (drop_position, "ImagePositionPatient"),
        (truncate(-500), "truncated"),
        (truncate(700), "truncated"),
        (truncate(200), "truncated"),
        (lambda folder, paths: paths[3].unlink(), "slice missing"),
        (lambda folder, paths: paths[1].unlink(), "slice missing"),
        (lambda folder, paths: [paths[index].unlink() for index in (2, 4)], "slice missing"),
    ],
)
def test_a_damaged_series_is_refused_with_the_cause(tmp_path, command, damage, cause):
    low, high = study_slices(painted_hu(slices=8))
    save(tmp_path / "study", high)
    damage(tmp_path / "study", save(tmp_path / "study", low))
    assert cause in command("decompose", tmp_path / "study", "--method", "ls-md", "--out", tmp_path / "out", fails=True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("suffix", [".nrrd", ".nii", ".nii.gz", ".mha"])
def test_volume_files_are_read_and_refused_when_truncated(tmp_path, clean, suffix):
    paths = [tmp_path / f"{name}{suffix}" for name in ("low", "high")]
    for image, path in zip(painted_pair(), paths, strict=True):
        sitk.WriteImage(image, path)
    assert np.array_equal(
        voxels(decompose(*paths, method="ls-md", calibration=CALIBRATION).iodine), voxels(clean.iodine)
    )
    paths[1].write_bytes(paths[1].read_bytes()[:-300])
    with pytest.raises(DecompositionError, match="truncated"):
        decompose(*paths, method="ls-md", calibration=CALIBRATION)


@pytest.mark.parametrize(("sizes", "cause"), [("5000 5000 2", "past the limit"), ("1024 1024 4000", "GiB of memory")])
def test_an_input_too_large_is_refused_from_its_header(tmp_path, monkeypatch, sizes, cause):
    monkeypatch.setattr("MaterialDecompositionLib.core.limits.free_memory", lambda: 2**34)
    (tmp_path / "big.nrrd").write_text(
        f"NRRD0004\ntype: short\ndimension: 3\nsizes: {sizes}\nendian: little\nencoding: raw\n\n"
    )
    with pytest.raises(DecompositionError, match=cause):
        read_scan(tmp_path / "big.nrrd")


@pytest.mark.parametrize("name", ["ge-tilted-head", "siemens-jpeg2000"])
def test_real_series_have_each_files_hu_at_its_patient_coordinates(real_data, name):
    scan = read_scan(real_data / name)
    grid, errors_on_grid = Grid.of(scan.image), []
    for frame in scan.series.frames:
        dataset = pydicom.dcmread(frame.path)
        expected = dataset.pixel_array * dataset.RescaleSlope + dataset.RescaleIntercept
        column, row, place = grid.indices(np.array(frame.position))
        assert max(abs(column), abs(row)) < 0.01
        errors = np.abs(voxels(scan.image) - expected)[:, 150:350, 150:350].mean(axis=(1, 2))
        assert abs(errors.argmin() - place) < 1
        if abs(place - round(place)) <= 1e-4:
            errors_on_grid.append(errors.min())
    assert errors_on_grid, "The slices that needed no interpolation must be exact."
    assert max(errors_on_grid) < 0.01
