from contextlib import suppress

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from MaterialDecompositionLib.core.grid import Grid
from MaterialDecompositionLib.motion.carrying import Carrier, NotPlacedError
from MaterialDecompositionLib.motion.registration import lattice
from MaterialDecompositionLib.reading.regions import Region
from MaterialDecompositionLib.research.evaluation.breathing import Body
from Testing.support.egg import BALLS, LOW_GRID, scan, shifted

ELSEWHERE = np.array([40.0, -90.0, 700.0])


@pytest.fixture(scope="module")
def phases(real_data):
    """An arterial abdomen with a lesion, and part of it unenhanced, after a breath, in another frame of reference."""
    body = Body.load(real_data / "patients", "chest-arterial-lidc-0001", slice(0, 52))
    places = [place for place in body.places_in_organs(6, seed=0) if place[2] < 85]
    breath = body.breathing(15, seed=1)

    def motion(points):
        return breath(points - ELSEWHERE)

    grid = Grid.from_steps((196, 152, 36), ELSEWHERE, np.diag([2.0, 2.0, 3.0]))
    source = body.with_lesions([body.ball(places[0], 20)], 4).scan(0)
    carrier = Carrier(source, body.with_iodine(np.zeros(1)).scan(1, motion, grid))
    return body, places, carrier, grid, motion


def test_regions_and_points_land_within_3_mm_after_15_mm_of_breathing(phases):
    body, places, carrier, grid, motion = phases
    for place in places:
        region = body.ball(place, 12)
        carried = carrier.carry(region)
        points = grid.all_points()[carried.box][carried.mask]
        assert carried.name == region.name
        assert np.linalg.norm(motion(points).mean(axis=0) - place) < 3
        assert len(points) * grid.voxel_ml == pytest.approx(region.mask.sum() * body.grid.voxel_ml, rel=0.3)
        assert np.linalg.norm(motion(np.array(carrier.carry_point(place))) - place) < 3


@pytest.fixture(scope="module")
def slid(real_data):
    """An abdomen whose organs slid by 15 mm, with where each of the target's voxels lies in the source."""
    body = Body.load(real_data / "patients", "abdomen-portal-crlm-1004", slice(4, 36))
    motion, grid = body.sliding(body.breathing(15, seed=3)), lattice(body.grid, 2)
    at_rest, shares = motion(grid.all_points()), []
    target = body.with_iodine(np.zeros(1)).scan(1, lambda _: at_rest, grid)
    return body, Carrier(body.scan(0), target, progress=shares.append), at_rest, shares


def misses_mm(slid, places, diameter_mm):
    """Of the balls that are placed."""
    body, carrier, at_rest, _ = slid
    misses = []
    for place in places:
        ball = body.ball(place, diameter_mm)
        middle = body.grid.points((np.argwhere(ball.mask).mean(axis=0) + [part.start for part in ball.box])[::-1])
        with suppress(NotPlacedError):
            misses.append(np.linalg.norm(carrier.carry(ball).values(at_rest).mean(axis=0) - middle))
    return misses


def test_where_organs_slide_a_region_lands_within_3_mm_or_is_not_placed(slid):
    body = slid[0]
    for places, fewest in ((body.places_in_organs(20, seed=2), 3), (body.places_in_bone(6, seed=0), 4)):
        misses = misses_mm(slid, places, 12)
        assert len(misses) >= fewest
        assert max(misses) < 3


def test_a_large_region_follows_the_organs_that_slid_or_is_not_placed(slid):
    misses = misses_mm(slid, slid[0].places_in_organs(12, seed=2), 56)
    assert len(misses) >= 6
    assert max(misses) < 3


def test_progress_only_rises_while_the_organs_and_the_wall_are_registered(slid):
    shares = slid[3]
    assert np.diff(shares).min() > -1e-9
    assert np.diff(shares).max() < 0.2
    assert shares[-1] == 1


@pytest.mark.parametrize("slices", [1, 2, 5])
def test_a_region_is_carried_between_scans_of_a_few_slices(slices):
    source, target = (one[:, :, 12 : 12 + slices] for one in (scan(0), scan(1, move=shifted((6, 0, 0)))))
    carried = Carrier(source, target).carry(Region("one", np.s_[0:1, 55:65, 50:60], np.ones((1, 10, 10), bool)))
    assert carried.box[2].start == pytest.approx(46, abs=1)


def test_a_circle_on_one_slice_stays_whole_and_a_small_ball_keeps_its_size():
    def tilted(points):
        return points @ Rotation.from_euler("x", 5, degrees=True).as_matrix() + (0.7, 0.7, 1.2)

    carrier = Carrier(scan(0), scan(1, move=tilted))
    circle = np.hypot(*np.mgrid[-6:7, -6:7]) <= 6
    ball = np.linalg.norm(np.mgrid[-1:2, -2:3, -2:3], axis=0) <= 1.8
    for row in range(46, 70, 4):
        carried = carrier.carry(Region("circle", np.s_[12:13, row : row + 13, 46:59], circle[None]))
        assert carried.mask.shape[0] == 1
        assert carried.mask.sum() == pytest.approx(circle.sum(), abs=1)
        assert carrier.carry(Region("ball", np.s_[11:14, row : row + 5, 50:55], ball)).mask.sum() == ball.sum()


def test_what_the_other_scan_does_not_cover_is_not_placed(phases):
    _, places, carrier, *_ = phases
    with pytest.raises(NotPlacedError, match="outside the other scan"):
        carrier.carry_point((*places[0][:2], 400))
    column = Region("aorta", np.s_[0:52, 150:160, 200:210], np.ones((52, 10, 10), bool))
    with pytest.raises(NotPlacedError, match="part of it lies outside"):
        carrier.carry(column)


def test_nothing_is_placed_in_another_patient_or_further_down_the_same_leg(real_data):
    leg, other = (sitk.ReadImage(real_data / "patients" / f"limb-plain-sts-{n}.nii.gz") for n in ("035", "019"))
    for source, target in ((leg, other), (leg[:, :, :31], leg[:, :, 31:])):
        with pytest.raises(NotPlacedError, match="the same anatomy"):
            Carrier(source, target).carry_point(Grid.of(source).corners.mean(axis=0))


def test_a_region_on_one_thin_slice_reaches_a_scan_of_thick_ones():
    thick = Grid((160, 144, 10), (-120, -108, -26), (1.5, 1.5, 6), LOW_GRID.direction)
    carrier = Carrier(scan(0), scan(1, thick, shifted((6, 0, 0))))
    for index in range(10, 14):
        carried = carrier.carry(Region("one", np.s_[index : index + 1, 55:65, 50:60], np.ones((1, 10, 10), bool)))
        assert carried.mask.sum() == pytest.approx(100, abs=25)
        assert carried.box[2].start == pytest.approx(46, abs=1)


def test_a_place_whose_surroundings_have_changed_is_not_placed():
    carrier = Carrier(scan(0), scan(1, balls=[*BALLS[:2], BALLS[3]]))
    assert carrier.carry_point(BALLS[1][0]) == pytest.approx(BALLS[1][0], abs=1)
    with pytest.raises(NotPlacedError, match="look different"):
        carrier.carry_point(BALLS[2][0])


def test_progress_can_stop_the_registration():
    def cancel(share):
        if share > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Carrier(scan(0), scan(1), progress=cancel)


def test_between_a_scan_and_itself_a_point_stays_where_it_is():
    assert Carrier(scan(0), scan(0)).carry_point(BALLS[1][0]) == pytest.approx(BALLS[1][0], abs=0.1)
