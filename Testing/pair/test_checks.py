import itertools

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from MaterialDecompositionLib import Calibration, DecompositionError, Study, UnknownEnergiesError, decompose
from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.pair.body_size import body_size
from Testing.support.dicom import write_study
from Testing.support.painted import CALIBRATION, IODINE_AT, as_volume, disc, painted_hu, painted_pair

LOW, HIGH = painted_hu(noise_hu=10).astype(np.float32)


@pytest.mark.parametrize(
    ("low", "high", "cause"),
    [
        (as_volume(HIGH), as_volume(LOW), "swapped"),
        (as_volume(LOW), as_volume(LOW), "identical"),
        (as_volume(np.where(disc((3, 3), 0), np.nan, LOW)), as_volume(HIGH), "not finite"),
        (as_volume(LOW + 1024), as_volume(HIGH + 1024), "not in HU"),
        (as_volume(LOW), as_volume(HIGH + 1024), "not in HU"),
        (as_volume((LOW + 1000) / 2000), as_volume((HIGH + 1000) / 2000), "not in HU"),
        (as_volume(LOW.clip(0, 255).astype(np.uint8)), as_volume(HIGH), "not in HU"),
        (as_volume(LOW), as_volume(HIGH, origin=(0, 0, 500)), "do not overlap"),
        (sitk.Compose(as_volume(LOW), as_volume(HIGH)), as_volume(HIGH), "several values"),
    ],
)
def test_bad_input_gets_one_sentence_and_no_output(tmp_path, command, low, high, cause):
    sitk.WriteImage(low, tmp_path / "low.nrrd")
    sitk.WriteImage(high, tmp_path / "high.nrrd")
    options = ("--method", "ls-md", "--energies", "50keV,100keV", "--out", tmp_path / "out")
    assert cause in command("decompose", tmp_path / "low.nrrd", tmp_path / "high.nrrd", *options, fails=True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("energies", "cause"),
    [(("120kV", "140kV"), "too close"), (("100keV", "50keV"), "swapped"), (("50keV",), "Two energies")],
)
def test_energies_that_cannot_work_are_refused(energies, cause):
    with pytest.raises(DecompositionError, match=cause):
        decompose(*painted_pair(), method="ls-md", energies=energies)


@pytest.mark.parametrize(("names", "kvp"), [(("a", "b"), None), (("a", "b"), 140), (("50 keV", "renamed"), 140)])
def test_energies_are_never_guessed(tmp_path, names, kvp):
    series = Study.scan(write_study(tmp_path, names=names, KVP=kvp)).series
    with pytest.raises(UnknownEnergiesError):
        decompose(*series, method="ls-md")
    assert decompose(*series, method="ls-md", energies=("50keV", "100keV")).calibration == CALIBRATION


@pytest.mark.parametrize(
    "options",
    [
        {"energies": ("40keV", "100keV")},
        {"calibration": Calibration.for_energies("80kV", "140kV")},
        {"calibration": Calibration(iodine=(34, 16), ha=(1.6, 1))},
    ],
)
def test_what_contradicts_the_headers_is_refused(tmp_path, options):
    with pytest.raises(DecompositionError, match="contradict"):
        decompose(write_study(tmp_path), method="ls-md", **options)


@pytest.mark.parametrize("method", ["ls-md", "context-net"])
@pytest.mark.parametrize("filler", [-1000, -1024, -3024])
def test_outside_the_smaller_field_nothing_is_invented(method, filler):
    low, high = painted_hu(noise_hu=10)
    low[:, 24:32, 52:56] = -800
    outside = ~disc((32, 28), 19)
    maps = decompose(as_volume(low), as_volume(np.where(outside, filler, high)), method=method, calibration=CALIBRATION)
    assert not any(voxels(image)[:, outside].any() for image in maps.images.values())
    assert maps.iodine[(*IODINE_AT, 0)] == pytest.approx(10, abs=2.5)
    assert not maps.provenance["alignment"]["resampled"]


def test_saturated_metal_is_no_data():
    low, high = painted_hu()
    low[:, 40:44, 28:32], high[:, 40:44, 28:32] = 3071, 2200
    maps = decompose(as_volume(low), as_volume(high), method="ls-md", calibration=CALIBRATION)
    assert not any(voxels(image)[:, 40:44, 28:32].any() for image in maps.images.values())
    assert voxels(maps.valid).sum() == low.size - 4 * 16


ORIENTATIONS = [
    "".join(axes) for letters in itertools.product("LR", "AP", "SI") for axes in itertools.permutations(letters)
]


@pytest.mark.parametrize("method", ["tv-md", "context-net"])
@given(orientation=st.sampled_from(ORIENTATIONS))
def test_the_order_of_a_files_axes_never_changes_the_result(method, orientation):
    pair = painted_pair(noise_hu=15)
    expected = decompose(*pair, method=method, calibration=CALIBRATION).iodine
    turned = [sitk.DICOMOrient(image, orientation) for image in pair]
    found = decompose(*turned, method=method, calibration=CALIBRATION).iodine
    assert Grid.of(found) == Grid.of(turned[0])
    assert np.array_equal(voxels(sitk.DICOMOrient(found, "LPS")), voxels(expected))


def body(field_of_view_mm, *, circular=False):
    y, x = (np.indices((256, 256)) - 127.5) * field_of_view_mm / 256
    hu = np.where((x / 190) ** 2 + (y / 130) ** 2 <= 1, 0.0, -1000)
    hu[circular & (np.hypot(x, y) > field_of_view_mm / 2)] = np.nan
    return hu[None], (field_of_view_mm / 256,) * 2


@pytest.mark.parametrize(
    ("view", "stated_mm", "expected_mm", "basis"),
    [
        (body(450), 250, 314, "measured"),
        (body(300), None, 314, "extrapolated"),
        (body(320, circular=True), None, 314, "extrapolated"),
        (body(300), 320, 320, "headers"),
        (body(150), None, 300, "assumed"),
    ],
)
def test_the_bodys_size_is_found_also_when_it_is_cropped(view, stated_mm, expected_mm, basis):
    size = body_size(*view, stated_mm=stated_mm)
    assert size.diameter_mm == pytest.approx(expected_mm, rel=0.03)
    assert basis in size.basis
