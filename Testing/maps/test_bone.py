import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from scipy import ndimage

from MaterialDecompositionLib import DecompositionError, decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.maps import bone
from MaterialDecompositionLib.networks.inference import Network
from MaterialDecompositionLib.research.evaluation.trial import Trial
from MaterialDecompositionLib.simulation.phantoms import abdomen_phantom
from Testing.support.dicom import write_study
from Testing.support.painted import (
    CALIBRATION,
    IODINE_AT,
    as_volume,
    disc,
    mean,
    painted_hu,
    painted_pair,
    write_segmentation,
)


@pytest.fixture(scope="module")
def an_abdomen():
    return Trial.of(abdomen_phantom(), "dual-source", size=256)


def test_one_slice_is_enough_to_tell_a_vertebra_from_an_aorta(an_abdomen):
    mask = voxels(an_abdomen.maps("context-net").bone)
    assert mask.dtype == np.uint8
    assert (an_abdomen.within("trabecular bone", mask).mean(), an_abdomen.within("aorta", mask).mean()) == (1, 0)


def test_without_torch_the_mask_is_the_same(an_abdomen, monkeypatch):
    with_torch = voxels(decompose(*an_abdomen.images, method="ls-md").bone)
    monkeypatch.setattr(bone, "has_torch", lambda: False)
    monkeypatch.setattr(Network, "__call__", None)
    without = voxels(decompose(*an_abdomen.images, method="ls-md").bone)
    assert np.count_nonzero(with_torch != without) < 0.01 * np.count_nonzero(with_torch)


def test_another_mask_changes_the_reading_with_no_network_run_and_leaves_the_first(monkeypatch):
    pair = painted_pair(iodine=3)
    maps = decompose(*pair, calibration=CALIBRATION)
    mask = as_volume(np.broadcast_to(disc(IODINE_AT, 9), (4, 56, 64)).astype(np.uint8))
    given = decompose(*pair, calibration=CALIBRATION, bone=mask)
    monkeypatch.setattr(Network, "__call__", None)
    edited = maps.with_bone(mask)
    assert (mean(maps.iodine, IODINE_AT), mean(edited.iodine, IODINE_AT)) == pytest.approx((3, 0), abs=0.1)
    assert mean(edited.derived("other-iodine"), IODINE_AT) == pytest.approx(3, abs=0.1)
    assert mean(edited.iodine_uncertainty, IODINE_AT) > 1.5
    assert all(np.array_equal(voxels(image), voxels(given.images[name])) for name, image in edited.images.items())
    assert (maps.provenance["bone"].split()[0], edited.provenance["bone"]) == ("bone-net", bone.GIVEN)


def test_the_command_takes_a_segmentation_on_another_grid(tmp_path, command):
    fine = as_volume(np.zeros((4, 112, 128), np.uint8), spacing=(1, 1, 3))
    path = write_segmentation(
        tmp_path / "bone.seg.nrrd", fine, {"a": disc((40, 48), 6, (112, 128)), "b": disc((90, 70), 6, (112, 128))}
    )
    command("decompose", write_study(tmp_path / "study"), "--bone", path, "--out", tmp_path / "out")
    written = sitk.ReadImage(tmp_path / "out" / "bone.nrrd")
    assert [mean(written, place, 1) for place in (IODINE_AT, (45, 35), (32, 10))] == [1, 1, 0]


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (as_volume(painted_hu()[0]), "not a label map"),
        (as_volume(np.ones((4, 56, 64), np.uint8), origin=(0, 0, 900)), "outside the scan"),
        ("nowhere.nrrd", "does not exist"),
    ],
)
def test_what_is_no_mask_of_this_scan_is_refused(mask, cause):
    with pytest.raises(DecompositionError, match=cause):
        decompose(*painted_pair(), calibration=CALIBRATION, bone=mask)


def test_a_real_head_holder_is_no_iodine_even_if_it_is_made_of_bone(real_data):
    dataset = pydicom.dcmread(real_data / "ge-tilted-head" / "20.dcm")
    hu = np.maximum(dataset.pixel_array * float(dataset.RescaleSlope) + float(dataset.RescaleIntercept), -1000)
    parts, _ = ndimage.label(hu > -700)
    holder = (parts > 0) & ~ndimage.binary_dilation(parts == parts[256, 256], iterations=16)
    ha = np.where(holder, (hu + 1000) / 4, np.maximum(hu - 60, 0) / 1.3)
    spacing = (*map(float, dataset.PixelSpacing), 4)
    pair = [as_volume(np.float32(hu + ha * (slope - 1.3))[None], spacing) for slope in CALIBRATION.ha]
    assert holder.sum() > 1000
    assert np.mean(voxels(decompose(*pair, calibration=CALIBRATION).iodine)[0][holder] > 0.5) < 0.01


def test_a_cropped_lung_is_not_taken_for_the_air_around_the_table():
    hu = np.full((2, 1, 96, 96), -850.0) + 1.2 * np.reshape(CALIBRATION.iodine, (2, 1, 1, 1))
    hu[..., 60:] = 40
    assert mean(
        decompose(*map(as_volume, np.float32(hu)), calibration=CALIBRATION).iodine, (15, 15), 8
    ) == pytest.approx(1.2, abs=0.1)
