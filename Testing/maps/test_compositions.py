"""Each derived map against a truth worked out from the elements, and against what looks the same."""

import numpy as np
import pytest

from MaterialDecompositionLib import Calibration, decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.measuring.figures import figures_of
from MaterialDecompositionLib.physics.energy import parse_energy
from MaterialDecompositionLib.physics.spectra import hu_per_mg_ml
from MaterialDecompositionLib.reading.regions import Region
from MaterialDecompositionLib.simulation.phantom import mixture
from MaterialDecompositionLib.simulation.phantoms import BLOOD, FAT, MUSCLE, WATER
from Testing.support.painted import as_volume, disc, mean

AT = (32, 28)
# Atomic number and mass.
ELEMENTS = {
    "H": (1, 1.008),
    "C": (6, 12.011),
    "N": (7, 14.007),
    "O": (8, 15.999),
    "Na": (11, 22.99),
    "P": (15, 30.974),
    "S": (16, 32.06),
    "Cl": (17, 35.45),
    "K": (19, 39.098),
    "Ca": (20, 40.078),
    "Fe": (26, 55.845),
    "I": (53, 126.9),
}
# Per cent by mass. The tissues are those of ICRU 44.
MAKE_UP = {
    "water": "H 11.19 O 88.81",
    "iodine": "I 100",
    "ha": "Ca 39.89 P 18.5 O 41.41 H 0.2",
    "fat": "H 11.4 C 59.8 N 0.7 O 27.8 Na 0.1 S 0.1 Cl 0.1",
    "muscle": "H 10.2 C 14.3 N 3.4 O 71 Na 0.1 P 0.2 S 0.3 Cl 0.1 K 0.4",
    "blood": "H 10.2 C 11 N 3.3 O 74.5 Na 0.1 P 0.1 S 0.2 Cl 0.3 K 0.2 Fe 0.1",
}
FATTY_LIVER = {"liver": 0.7 * 1060, "fat": 0.3 * 950}


@pytest.fixture(params=[("90kV", "Sn150kV"), ("50keV", "100keV")], ids=["kV", "keV"])
def scan(request):
    """Decomposes a disc of some tissue in muscle, with routine noise."""

    def decomposed(tissue, radius=12, in_bone=False):
        def hu(composition, energy):
            return sum(hu_per_mg_ml(name, parse_energy(energy), 300) * held for name, held in composition.items())

        noise = np.random.default_rng(0).normal(0, 8, (2, 5, 56, 64))
        pair = [
            as_volume(
                np.float32(np.where(disc(AT, radius), hu(tissue, one), disc(AT, 26) * hu(MUSCLE, one)) - 1000 + n)
            )
            for one, n in zip(request.param, noise, strict=True)
        ]
        bone = as_volume(np.broadcast_to(disc(AT, radius) & in_bone, (5, 56, 64)).astype(np.uint8))
        return decompose(*pair, calibration=Calibration.for_energies(*request.param), bone=bone)

    return decomposed


def read(maps, name, radius=6, **parameters):
    return mean(maps.derived(name, **parameters), AT, radius, index=2)


def electrons(tissue):
    """As (Z, mmol of electrons in a mL)."""
    found = []
    for material, mg_ml in tissue.items():
        words = MAKE_UP[material].split()
        for element, per_cent in zip(words[::2], words[1::2], strict=True):
            z, mass = ELEMENTS[element]
            found.append((z, mg_ml * float(per_cent) / 100 * z / mass))
    return np.transpose(found)


@pytest.mark.parametrize("tissue", [WATER, FAT, MUSCLE, BLOOD, mixture(BLOOD, iodine=8), mixture(WATER, ha=400)])
def test_z_effective_and_electron_density(scan, tissue):
    maps, (z, count) = scan(tissue), electrons(tissue)
    assert read(maps, "z-effective") == pytest.approx(np.average(z**2.94, weights=count) ** (1 / 2.94), abs=0.15)
    assert read(maps, "electron-density") == pytest.approx(count.sum() / electrons(WATER)[1].sum(), abs=0.01)
    assert voxels(maps.derived("z-effective"))[2, 0, 0] == 0, "Air has none."


@pytest.mark.parametrize(
    ("tissue", "per_cent", "is_doubted"),
    [
        ({"liver": 1060}, 0, False),
        (mixture({"liver": 1060}, iodine=3), 0, False),
        (FAT, 100, False),
        (mixture(FATTY_LIVER, iodine=3), 30, True),
        ({"water": 1010}, 35, True),
    ],
)
def test_fat_is_measured_and_a_cyst_does_not_pass_for_it_in_silence(scan, tissue, per_cent, is_doubted):
    maps = scan(tissue)
    assert read(maps, "fat-fraction") == pytest.approx(per_cent, abs=8)
    region = Region("roi", np.s_[0:5, 0:56, 0:64], np.broadcast_to(disc(AT, 6), (5, 56, 64)))
    assert ("fluid" in figures_of(region, maps.measurement, ["fat-fraction"]).warning) == is_doubted
    assert "fluid" not in figures_of(region, maps.measurement).warning


def test_vnca_shows_oedema_and_not_sclerosis(scan):
    def marrow(fat, ha):
        return read(scan(mixture({"fat": fat * 950, "muscle": (1 - fat) * 1050}, ha=ha), in_bone=True), "vnca")

    fatty = marrow(0.7, 120)
    assert marrow(0.1, 120) - fatty == pytest.approx(73, rel=0.1)
    assert marrow(0.7, 200) == pytest.approx(fatty, abs=12)


@pytest.mark.parametrize("in_bone", [False, True])
def test_urate_is_marked_and_valid_whatever_the_mask_says(scan, in_bone):
    maps = scan({"uric_acid": 1550}, radius=4, in_bone=in_bone)
    marked = voxels(maps.derived("urate"))[2]
    assert marked.sum() == pytest.approx(disc(AT, 4).sum(), rel=0.1)
    assert (mean(maps.valid, AT, 4, 2), mean(maps.iodine, AT, 3, 2)) == pytest.approx((1, 0), abs=0.1)


@pytest.mark.parametrize(
    "tissue", [mixture(WATER, ha=300), mixture(BLOOD, iodine=12), {"tendon": 1120}, {"blood": 1090}, {"water": 1900}]
)
def test_what_is_as_bright_as_urate_is_not_marked(scan, tissue):
    assert not voxels(scan(tissue, radius=5).derived("urate")).any()


def test_bone_removal_keeps_a_vessel_as_bright_as_the_plaque_that_it_takes(scan):
    assert read(scan(mixture(WATER, ha=300)), "bone-removed") == -1000
    vessel = scan(mixture(BLOOD, iodine=14))
    assert read(vessel, "bone-removed") == read(vessel, "mixed") > 300


def test_iodine_with_bone_shows_marrow_that_the_iodine_map_leaves_in_doubt(scan):
    assert read(scan(mixture(MUSCLE, iodine=3), in_bone=True), "iodine-with-bone") == pytest.approx(3, abs=0.5)


def test_lung_perfusion_is_of_lung_alone(scan):
    assert read(scan(mixture({"muscle": 210}, iodine=1.2)), "lung-perfusion") == pytest.approx(1.2, abs=0.3)
    assert not voxels(scan(mixture(MUSCLE, iodine=1.2)).derived("lung-perfusion")).any()
