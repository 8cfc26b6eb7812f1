import numpy as np
import pytest
import SimpleITK as sitk

from MaterialDecompositionLib import DecompositionError, Maps, decompose
from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.motion.alignment import align, describe_alignment
from MaterialDecompositionLib.pair import calibrating, prepared
from MaterialDecompositionLib.physics.energy import Monoenergetic, Tube
from MaterialDecompositionLib.research.evaluation.trial import Trial
from MaterialDecompositionLib.simulation.phantoms import head_phantom
from Testing.support.egg import BALLS, LOW_GRID, breathing, scan, shifted
from Testing.support.painted import CALIBRATION


def tv(high, low=None, **options):
    return decompose(low or scan(0), high, method="tv-md", calibration=CALIBRATION, **options)


def named(image, name):
    image.SetMetaData("0008|103e", name)
    return image


@pytest.fixture(scope="module")
def still():
    return tv(scan(1))


def assert_like(maps, still):
    valid = voxels(maps.valid) > 0
    assert valid[4:-4, 20:-20, 20:-20].mean() > 0.97
    assert np.percentile(np.abs(voxels(maps.iodine) - voxels(still.iodine))[valid], 99) < 2.5
    assert maps.iodine.EvaluateAtPhysicalPoint(BALLS[0][0]) == pytest.approx(10, abs=0.5)


def test_a_pair_that_lines_up_is_left_alone(still):
    assert not still.provenance["alignment"]["resampled"]
    assert still.transform is None
    assert voxels(still.valid).all()


def test_another_grid_is_resampled_and_what_it_lacks_is_no_data(still):
    maps = tv(scan(1, Grid((230, 200, 25), (-115.3, -100.6, -26.2), (1, 1, 2), LOW_GRID.direction)))
    assert Grid.of(maps.iodine) == Grid.of(still.iodine)
    assert maps.provenance["alignment"]["corrected_mm"] == 0
    assert not voxels(maps.valid)[0].any()
    assert_like(maps, still)


@pytest.mark.parametrize(("shift_mm", "degrees"), [((0.7, 0, 0), 0), ((0, 0, 6), 0), ((-12, 8, -7), -4)])
def test_rigid_motion_is_corrected(still, shift_mm, degrees):
    maps = tv(scan(1, move=shifted(shift_mm, degrees)))
    assert maps.provenance["alignment"]["corrected_mm"] >= 0.8 * np.linalg.norm(shift_mm)
    assert maps.provenance["alignment"]["remaining_mm"] < 0.25
    assert_like(maps, still)


def test_a_little_local_motion_is_marked():
    def move(points):
        return points + (3, 0, 0) * (np.linalg.norm(points - BALLS[2][0], axis=-1, keepdims=True) < 22)

    valid = tv(scan(1, move=move)).valid
    assert valid[valid.TransformPhysicalPointToIndex((16, -40, -10))] == 0
    assert valid[valid.TransformPhysicalPointToIndex(BALLS[0][0])] == 1


def test_strong_enhancement_and_a_small_lesion_are_not_taken_for_motion():
    balls = [*BALLS, ((10, 0, 0), 5, "iodine", 25), ((35, 47, 8), 6, "iodine", 30)]
    high = scan(1, balls=balls)
    maps = tv(high, scan(0, balls=balls), on_alignment=lambda share: pytest.fail("Nothing moved."))
    assert np.array_equal(voxels(maps.pair.alignment.high), voxels(high))


def test_a_skull_close_under_the_skin_is_not_taken_for_motion():
    head = Trial.of(head_phantom(), "dual-source", size=384)
    maps = decompose(*head.images, method="ls-md", on_alignment=lambda share: pytest.fail("Nothing moved."))
    assert voxels(maps.valid)[0, head.body].all()


def test_breathing_is_corrected_with_progress_and_its_transform_is_saved(still, tmp_path):
    shares = []
    maps = tv(scan(1, move=breathing(8)), on_alignment=shares.append)
    assert_like(maps, still)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert np.diff(shares).max() < 0.15

    maps.with_bone(sitk.Cast(maps.valid, sitk.sitkUInt8)).save(tmp_path)
    centre = BALLS[1][0]
    moved = Maps.load(tmp_path).transform.TransformPoint(centre)
    assert moved == maps.transform.TransformPoint(centre) == maps.pair.alignment.transform.TransformPoint(centre)
    assert breathing(8)(np.array(moved)) == pytest.approx(centre, abs=0.5)


@pytest.mark.parametrize("stop_at", [0, 0.2, 0.7])
def test_an_exception_from_the_callback_stops_the_work(stop_at):
    shares = []

    def cancel(share):
        shares.append(share)
        if share >= stop_at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tv(scan(1, move=shifted((3, 0, 0))), on_alignment=cancel)
    assert sum(share >= stop_at for share in shares) == 1


@pytest.mark.parametrize("shift_mm", [6, 1])
def test_a_jolt_between_the_probed_slices_costs_only_its_own_slices(still, shift_mm):
    high = scan(1)
    voxels(high, writable=True)[11:13] = voxels(scan(1, move=shifted((shift_mm, 0, 0))))[11:13]
    maps = tv(high, on_alignment=lambda share: pytest.fail("A jolt is not smooth."))
    assert voxels(maps.valid).mean(axis=(1, 2)).tolist() == [1] * 11 + [0] * 2 + [1] * 11
    assert describe_alignment(maps.provenance["alignment"]).startswith("2 slices are not valid")
    valid = voxels(maps.valid) > 0
    assert np.array_equal(voxels(maps.iodine)[valid], voxels(still.iodine)[valid])


def test_the_slices_beside_a_gap_see_the_body_go_on():
    maps = tv(scan(1, LOW_GRID.part(np.array([0, 0, 4]), (160, 144, 20))))
    assert maps.pair.slice(3).lacking.all()
    assert np.array_equal(maps.pair.slice(3).hu, maps.pair.slice(4).hu)
    assert not voxels(maps.iodine)[:4].any()


def test_a_single_slice_is_corrected_within_itself():
    grid = LOW_GRID.slice(12)
    maps = tv(scan(1, grid, shifted((2, -1, 0))), scan(0, grid))
    difference = voxels(maps.iodine) - voxels(tv(scan(1, grid), scan(0, grid)).iodine)
    assert np.percentile(np.abs(difference), 99) < 2.5
    assert voxels(maps.valid)[0, 20:-20, 20:-20].all()


def test_images_of_one_exposure_are_never_registered():
    with pytest.raises(DecompositionError, match="as images of one exposure must"):
        tv(named(scan(1, move=shifted((3, 0, 0))), "100 keV"), named(scan(0), "50 keV"))


@pytest.mark.parametrize("wobble_mm", [0, 9])
def test_other_anatomy_is_refused_although_it_can_be_bent_to_fit(wobble_mm):
    with pytest.raises(DecompositionError, match="do not line up"):
        tv(scan(1, move=lambda points: points * (-1, 1, 1) + wobble_mm * np.sin(points / 20)))


def test_a_pair_whose_pixels_settle_its_energies_is_aligned_once(monkeypatch):
    calls = []
    monkeypatch.setattr(prepared, "align", lambda *given, **named: calls.append(1) or align(*given, **named))
    monkeypatch.setattr(
        calibrating, "allowed_energies", lambda *_: [(Monoenergetic(50), Monoenergetic(100)), (Tube(80), Tube(140))]
    )
    assert decompose(scan(0), scan(1), method="ls-md").calibration.energies == CALIBRATION.energies
    assert len(calls) == 1
