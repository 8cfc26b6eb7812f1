"""The calibration follows the body: its size in each axial plane, its beam hardening, and its own iodine."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from MaterialDecompositionLib import Calibration, decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.decomposition.job import Job
from MaterialDecompositionLib.pair.hardening import Hardening
from MaterialDecompositionLib.pair.scan_ratio import corrected_by_scan
from MaterialDecompositionLib.research.evaluation.trial import Trial
from MaterialDecompositionLib.simulation.phantom import Ellipse, Phantom, mixture
from MaterialDecompositionLib.simulation.phantoms import WATER, rods_phantom
from MaterialDecompositionLib.simulation.scanner import Scanner, as_image
from Testing.support.painted import as_volume, disc

TUBES, KEV = ("90kV", "Sn150kV"), ("70keV", "150keV")


def neck_above_shoulders():
    """Cylinders of 120 and 330 mm with 8 mg/mL in their middle, each painted with the slopes of its own size."""
    parts = []
    for diameter_mm in (330, 120):
        slopes = np.reshape(Calibration.for_energies(*TUBES, diameter_mm=diameter_mm).iodine, (2, 1, 1, 1))
        hu = np.where(disc((64, 64), diameter_mm / 6, (128, 128)), 8 * slopes * disc((64, 64), 4, (128, 128)), -1000)
        parts.append(hu.repeat(40, axis=1))
    return np.concatenate(parts, axis=1, dtype=np.float32)


@pytest.mark.parametrize("method", ["ls-md", "context-net"])
@pytest.mark.parametrize("plane", ["axial", "coronal", "sagittal"])
def test_a_neck_reads_like_the_shoulders_however_the_volume_is_sliced(method, plane):
    thinning = {"axial": np.s_[::2], "coronal": np.s_[:, ::2], "sagittal": np.s_[:, :, ::2]}[plane]
    spacing = {"axial": (3, 3, 6), "coronal": (3, 6, 3), "sagittal": (6, 3, 3)}[plane]
    pair = [as_volume(np.ascontiguousarray(hu[thinning]), spacing, (0, 0, 0)) for hu in neck_above_shoulders()]
    maps = decompose(*pair, method=method, energies=TUBES)
    readings = [maps.iodine[maps.iodine.TransformPhysicalPointToIndex((192, 192, z))] for z in (60, 180)]
    assert readings == pytest.approx([8, 8], rel=0.03)
    assert maps.provenance["body_diameters_mm"] == pytest.approx([120, 330], rel=0.02)


@pytest.mark.parametrize(("source", "follows"), [("phantom", True), ("given numbers", False), ("physics", False)])
def test_a_calibration_file_follows_the_body_if_it_is_a_phantoms(tmp_path, source, follows):
    replace(Calibration.for_energies(*TUBES, diameter_mm=330), source=source).save(tmp_path / "site.json")
    pair = [as_volume(np.ascontiguousarray(hu[::2]), (3, 3, 6), (0, 0, 0)) for hu in neck_above_shoulders()]
    iodine = decompose(*pair, method="ls-md", calibration=tmp_path / "site.json").iodine
    shoulders, neck = (iodine[iodine.TransformPhysicalPointToIndex((192, 192, z))] for z in (60, 180))
    assert shoulders == pytest.approx(8, rel=0.01)
    assert (neck == pytest.approx(8, rel=0.01)) is follows


def test_hardening_is_removed_only_as_far_as_the_scan_shows_it():
    rods = [(f"iodine {amount}", mixture(WATER, iodine=amount)) for amount in (5, 30, 10, 25, 20)]
    hardened, straight = (
        Trial.of(rods_phantom(rods), scanner, size=256) for scanner in ("dual-source", "monoenergetic")
    )
    iodine, water = Calibration.for_energies("50keV", "100keV").equivalents(
        np.array([voxels(one) for one in straight.images])
    )
    slopes = Calibration.for_energies(*TUBES, diameter_mm=330).iodine
    pair = [sitk.GetImageFromArray(water + slope * iodine) for slope in slopes]
    for image in pair:
        image.CopyInformation(hardened.images[0])
    corrected_by_its_scanner = decompose(*pair, energies=TUBES)
    assert hardened.maps("context-net").provenance["hardening_removed"] > 0.7
    assert corrected_by_its_scanner.provenance["hardening_removed"] < 0.15
    for volume in (hardened.volume("context-net"), voxels(corrected_by_its_scanner.iodine)):
        assert [hardened.within(name, volume).mean() for name, _ in rods] == pytest.approx(
            [5, 30, 10, 25, 20], rel=0.035
        )


@pytest.fixture(scope="module")
def quiet_and_noisy():
    """Hardened rods as calibrated pairs, without noise and with 220 HU of it in the low image, and the densest rod."""
    phantom = rods_phantom([(f"iodine {amount}", mixture(WATER, iodine=amount)) for amount in (5, 30, 10, 25, 20)])
    quiet = np.array(Scanner(TUBES, size=256, views=256).scan(phantom, 360, doses_mgy=[None])).repeat(4, axis=1)
    noisy = quiet + np.random.default_rng(0).normal(0, np.reshape([220, 130], (2, 1, 1, 1)), quiet.shape)
    jobs = (
        Job(*(as_image(np.float32(hu), 360) for hu in one), method="ls-md", energies=TUBES) for one in (quiet, noisy)
    )
    return *(job.scan.pair for job in jobs), phantom.region("iodine 30", 256)


def test_noise_is_not_taken_for_something_that_hardens_the_beam(quiet_and_noisy):
    quiet, noisy, rod = quiet_and_noisy
    channels = quiet.read(0).equivalents
    models = Hardening(quiet, 1), Hardening(noisy, 1)
    readings = [np.mean([model.removed_from(channels, index)[0, rod] for index in range(4)]) for model in models]
    assert readings[1] == pytest.approx(readings[0], abs=0.3)


def test_noise_does_not_pass_for_a_scanner_that_removed_the_hardening(quiet_and_noisy):
    assert Hardening(quiet_and_noisy[1]).share > 0.65


def test_the_brain_beside_a_skull_is_cleared_by_just_the_hardening_that_physics_gives():
    skull = Ellipse("skull", mixture(WATER, ha=900), (0, 0), (76, 90))
    brain = Ellipse("brain", WATER, (0, 0), (69, 83))
    head = Phantom((skull, brain), 220)
    scans = Scanner(TUBES, size=256, views=256).scan(head, 220, doses_mgy=[None])
    pair = Job(*(as_image(np.float32(hu), 220) for hu in scans), method="ls-md", energies=TUBES).scan.pair
    rim = brain.covers(*head.grid(256), margin_mm=-2) & ~brain.covers(*head.grid(256), margin_mm=-6)
    scanned = pair.read(0).equivalents
    assert scanned[0, rim].mean() > 1
    assert abs(Hardening(pair, 1).removed_from(scanned, 0)[0, rim].mean()) < 0.25


def scan_of(regions, *, background_hu, lean=0.0, noise_mg_ml=0.0, seed=0):
    """Coarse channels with a disc for each (iodine, water equivalent). `noise_mg_ml` cancels at 70 keV."""
    rng = np.random.default_rng(seed)
    channels = rng.normal(0, 1, (2, 150, 150)) * [[[0.15]], [[4]]] + [[[0]], [[background_hu]]]
    channels += rng.normal(0, noise_mg_ml, (150, 150)) * [[[1]], [[-26]]]
    for number, (iodine, water_hu) in enumerate(regions):
        inside = disc((25 + 33 * (number % 4), 25 + 33 * (number // 4)), 8, (150, 150))
        channels[:, inside] += [[iodine], [water_hu + lean * iodine - background_hu]]
    return [(channels.astype(np.float32), np.zeros((150, 150), bool))]


PHYSICS = Calibration.for_energies(*KEV)
RODS = [(iodine, 0) for iodine in (2, 2.5, 5, 7.5, 10, 15, 20)]
ORGANS = [(2.5, 55), (3.5, 50), (5, 35), (7, 33), (4.5, 48)]


@pytest.mark.parametrize("lean", [-1.5, 1.7])
def test_rods_show_a_scanners_own_ratio(lean):
    corrected = corrected_by_scan(PHYSICS, scan_of(RODS, background_hu=0, lean=lean)).calibration
    iodine_hu = np.add(PHYSICS.iodine, lean)
    assert corrected.iodine_ratio == pytest.approx(iodine_hu[0] / iodine_hu[1], rel=0.03)
    assert corrected.iodine[0] == PHYSICS.iodine[0]


def slices_of(regions, **options):
    return [one for seed in range(8) for one in scan_of(regions, seed=seed, **options)]


def test_slices_too_noisy_to_show_the_ratio_alone_show_it_together():
    slices = slices_of(RODS, background_hu=0, lean=-1.5, noise_mg_ml=6)
    iodine_hu = np.add(PHYSICS.iodine, -1.5)
    ratio = corrected_by_scan(PHYSICS, slices).calibration.iodine_ratio
    assert ratio == pytest.approx(iodine_hu[0] / iodine_hu[1], rel=0.1)
    assert corrected_by_scan(PHYSICS, slices[:1] * 8) is None


def test_a_rod_counts_once_on_however_many_slices_it_lies():
    slices = slices_of(RODS[2:], background_hu=0, lean=-1.5, noise_mg_ml=2)
    assert corrected_by_scan(PHYSICS, slices).record["iodine_levels"] == len(RODS[2:])


@pytest.mark.parametrize("noise_mg_ml", [1, 3, 6, 10])
@pytest.mark.parametrize(
    ("regions", "background_hu"),
    [([], 45), (RODS, 0), ([*ORGANS, (9, 25), (12, 25), (16, 25)], 40), ([(2, 14), (3, -30), (6, 48), (12, 50)], -45)],
    ids=["unenhanced", "rods", "anaemia", "fatty liver and mass"],
)
def test_noise_is_no_evidence_of_a_wrong_ratio(regions, background_hu, noise_mg_ml):
    assert corrected_by_scan(PHYSICS, slices_of(regions, background_hu=background_hu, noise_mg_ml=noise_mg_ml)) is None


@pytest.mark.parametrize("energies", [KEV, ("40keV", "140keV"), TUBES])
@pytest.mark.parametrize(
    ("regions", "background_hu"),
    [
        (RODS, 0),
        ([*RODS, (2.3, 50), (4.3, 50), (6.5, 100), (13, 200)], 0),
        ([*ORGANS, (12, 48), (18, 48)], 40),
        ([*ORGANS, (9, 25), (12, 25), (16, 25)], 40),
        ([*ORGANS, (12, 68), (16, 68)], 40),
        ([*ORGANS, (9, 4), (11, 4), (25, 12), (35, 15)], 40),
        ([(2, 14), (3, 35), (6, 48), (12, 50)], -45),
    ],
    ids=[
        "rods",
        "rods with blood and HA",
        "arterial",
        "anaemia",
        "polycythaemia",
        "bowel contrast and urine",
        "fatty liver",
    ],
)
def test_what_only_looks_like_a_wrong_ratio_changes_nothing(regions, background_hu, energies):
    assert corrected_by_scan(Calibration.for_energies(*energies), scan_of(regions, background_hu=background_hu)) is None
