"""The pixels refuse energies that they contradict, and nothing that real scanners or patients show."""

import csv

import numpy as np
import pytest
from scipy import ndimage

from MaterialDecompositionLib import Calibration, UnknownEnergiesError
from MaterialDecompositionLib.core.errors import WrongEnergiesError
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.pair.checks import block_means
from MaterialDecompositionLib.pair.evidence import Evidence
from MaterialDecompositionLib.pair.shared_noise import shared_noise
from MaterialDecompositionLib.reading.scan import read_volume
from MaterialDecompositionLib.simulation.phantoms import abdomen_phantom
from MaterialDecompositionLib.simulation.scanner import Scanner
from Testing.support.painted import disc
from Testing.support.rods import CENTRES, SHAPE, contents, first_rod, linear, rods_hu, write_rods

TIN, NO_TIN, KEV, SWITCHING = ("100kV", "Sn140kV"), ("100kV", "140kV"), ("50keV", "100keV"), ("80kV", "140kV")


def is_accepted(hu, energies, diameter_mm=245):
    calibration = Calibration.for_energies(*energies, diameter_mm=diameter_mm)
    evidence = Evidence.of(block_means(np.float32(hu)))
    return not (evidence.contradiction(calibration) or evidence.fits_a_blend(calibration, shared_noise(np.float32(hu))))


def blended(hu, weight=0.5):
    return np.stack([weight * hu[0] + (1 - weight) * hu[1], hu[1]])


MISSTATED = [(TIN, NO_TIN), (KEV, SWITCHING), (SWITCHING, KEV)]


@pytest.mark.parametrize(("true", "stated"), MISSTATED)
def test_wrong_energies_are_refused_even_with_faint_iodine(true, stated):
    with pytest.raises(WrongEnergiesError):
        linear(*rods_hu(contents(true, [2])), energies=stated)


@pytest.mark.parametrize(("true", "stated"), MISSTATED)
def test_with_dense_iodine_the_refusal_offers_the_true_energies(true, stated):
    with pytest.raises(WrongEnergiesError) as refusal:
        linear(*rods_hu(contents(true, [10])), energies=stated)
    assert true in [(choice.low, choice.high) for choice in refusal.value.choices]


@pytest.mark.parametrize("energies", [TIN, KEV, SWITCHING])
@pytest.mark.parametrize("weight", [0.5, 0.6])
def test_a_blend_is_no_low_image(energies, weight):
    assert not is_accepted(blended(rods_hu(contents(energies, [2])), weight), energies)


def test_a_simulated_abdomen_with_beam_hardening_shows_its_energies():
    hu = np.array(Scanner(TIN, size=384, views=300).scan(abdomen_phantom(), 380, doses_mgy=[13]))
    assert is_accepted(hu, TIN, 300)
    noisy = hu + np.random.default_rng(0).normal(0, 20, hu.shape)
    assert is_accepted([noisy[0] / (1 + np.maximum(noisy[0], 0) / 2500), noisy[1]], TIN, 300)
    assert not is_accepted(hu, NO_TIN, 300)
    assert not is_accepted(blended(hu), TIN, 300)


@pytest.mark.parametrize("energies", [TIN, SWITCHING])
@pytest.mark.parametrize("contrast", [0, 1])
def test_a_blend_gives_itself_away_by_the_noise_that_it_shares(energies, contrast):
    hu = np.array(Scanner(energies, size=256, views=256).scan(abdomen_phantom(contrast=contrast), 380, doses_mgy=[13]))
    assert not any(is_accepted(blended(hu, weight), energies, 300) for weight in (0.4, 0.5, 0.6))
    shared = np.random.default_rng(0).normal(0, 10, hu.shape[1:])
    assert is_accepted(hu + shared, energies, 300), "Noise in common is no reason by itself."


def test_a_real_skeleton_alone_shows_a_dropped_tin_filter_and_a_blend(real_data):
    volume = voxels(read_volume(real_data / "patients" / "limb-plain-sts-001.nii.gz"))
    real = ndimage.gaussian_filter(np.float32(volume[:: len(volume) // 8]), (0, 0.5, 0.5))
    hu = np.stack([np.minimum(real, 70) + np.maximum(real - 70, 0) * one for one in Calibration.for_energies(*TIN).ha])
    hu += np.random.default_rng(0).normal(0, 12, hu.shape)
    assert [is_accepted(*case, 300) for case in ((hu, TIN), (hu, NO_TIN), (blended(hu), TIN))] == [True, False, False]


@pytest.mark.parametrize("energies", [TIN, NO_TIN, KEV, SWITCHING, ("90kV", "Sn150kV"), ("40keV", "200keV")])
def test_sound_scans_pass_whatever_they_hold(energies):
    iodine, ha = contents(energies, [1], [1])
    spread = ha[0] / ha[1] - 1
    holdings = {
        "water": [],
        "faint iodine": [iodine, 2 * iodine],
        "dense iodine": [25 * iodine, 35 * iodine, 45 * iodine],
        "iodine in blood and fat": [5 * iodine + 50, 20 * iodine + 50, 8 * iodine - (115, 90)],
        "mixed": [200 * ha + 5 * iodine, 400 * ha + 10 * iodine],
        "uric acid": [430 - iodine] * 3,
        "plastics": [(700 * (1 + 0.12 * spread), 700), (340, 350), (110, 125), (-60, -30)],
        "metal": [(2900, 2400), 300 * ha],
    }
    for off in (0.875, 1.125):
        holdings[f"{off} of physics"] = [(low, high / off) for low, high in contents(energies, (2, 10), (200, 400))]
    for name, rods in holdings.items():
        for noise_hu in (0, 15, 200):
            assert is_accepted(rods_hu(rods, noise_hu=noise_hu), energies), (name, noise_hu)


def test_real_scanners_rods_pass_together_and_by_element(real_data):
    scans = {}
    with (real_data / "tables" / "siemens-canon-inserts.csv").open() as file:
        for row in csv.DictReader(file):
            rods = scans.setdefault((row["low"], row["high"]), {})
            rods[row["insert"]] = float(row["low_mean_hu"]), float(row["high_mean_hu"])
    with (real_data / "tables" / "ge-apex-inserts.csv").open() as file:
        ge = {(row["energy"], row["insert"]): float(row["mean_hu"]) for row in csv.DictReader(file)}
    for energies in (SWITCHING, ("40keV", "70keV")):
        scans[energies] = {name: tuple(ge[energy, name] for energy in energies) for _, name in ge}
    for energies, rods in scans.items():
        iodine, calcium = ([hu for name, hu in rods.items() if name.startswith(sign)] for sign in ("I", "Ca"))
        assert iodine and calcium, energies
        for some in (iodine, calcium, iodine[:3] + calcium, iodine[-3:] + calcium):
            assert is_accepted(rods_hu(some, noise_hu=10), energies, 330), (energies, some)


@pytest.mark.parametrize("energies", [TIN, NO_TIN, SWITCHING, ("80kV", "Sn140kV")])
def test_tin_that_the_headers_leave_open_is_settled_by_the_pixels(tmp_path, energies):
    write_rods(tmp_path, energies, (None, None), {"KVP": int(energies[0][:-2])}, {"KVP": 140}, FilterType="FLAT")
    maps = linear(tmp_path)
    assert (maps.calibration.energies, first_rod(maps)) == (energies, pytest.approx(10, abs=0.6))


def test_where_the_pixels_cannot_tell_the_user_is_asked(tmp_path):
    write_rods(tmp_path, TIN, (None, None), {"KVP": 100}, {"KVP": 140}, rods=contents(TIN, [2], []))
    with pytest.raises(UnknownEnergiesError) as question:
        linear(tmp_path)
    assert [(choice.low, choice.high) for choice in question.value.choices] == [NO_TIN, TIN]
    assert first_rod(linear(tmp_path, energies=TIN)) == pytest.approx(2, abs=0.2)


def test_the_users_energies_outrank_a_name_but_not_the_scanners_record(tmp_path):
    write_rods(tmp_path / "named", KEV, ("Abd 70keV", "Abd 140keV"))
    assert first_rod(linear(tmp_path / "named", energies=KEV)) == pytest.approx(10, abs=0.2)
    write_rods(tmp_path / "recorded", SWITCHING, (None, None), {"KVP": 80}, {"KVP": 140})
    with pytest.raises(ValueError, match="headers say 80kV"):
        linear(tmp_path / "recorded", energies=NO_TIN)


def test_a_split_filter_pair_is_found_beside_its_composite(tmp_path):
    energies = ("Au120kV", "Sn120kV")
    write_rods(tmp_path / "pair", energies, ("TBDE Au120kV", "TBDE Sn120kV"))
    write_rods(tmp_path / "composite", ("120kV", "120kV"), ("TBDE AuSn120kV", "TBDE Composed"))
    maps = linear(tmp_path)
    assert (maps.calibration.energies, first_rod(maps)) == (energies, pytest.approx(10, abs=0.6))


def test_a_rim_copied_from_one_image_to_the_other_is_invalid_but_water_without_noise_is_not():
    low, high = rods_hu(contents(KEV))
    rim = ~disc((64, 64), 52, SHAPE)
    valid = voxels(linear(low, np.where(rim, low, high), energies=KEV).valid)
    assert not valid[:, rim].any()
    assert valid[:, disc((64, 64), 50, SHAPE)].all()
    assert voxels(linear(*rods_hu(contents(KEV), noise_hu=0), energies=KEV).valid).all()


@pytest.mark.parametrize(("noise_hu", "ceiling"), [(5, 300), (5, 100), (0, 200)])
def test_values_clipped_to_a_window_are_invalid(noise_hu, ceiling):
    valid = voxels(linear(*rods_hu(contents(KEV, [11]), noise_hu=noise_hu).clip(max=ceiling), energies=KEV).valid)
    assert not valid[:, disc(CENTRES[0], 10, SHAPE)].any()
    assert valid[:, disc((64, 64), 20, SHAPE)].all()
