import itertools

import numpy as np
import pytest

from MaterialDecompositionLib import Calibration
from MaterialDecompositionLib.simulation.phantoms import abdomen_phantom, chest_phantom, paper_phantom
from MaterialDecompositionLib.simulation.scanner import Scanner


@pytest.mark.parametrize("phantom", [paper_phantom(), abdomen_phantom(), chest_phantom()])
def test_ellipses_nest_and_never_cross(phantom):
    x, y = phantom.grid(512)
    for earlier, later in itertools.combinations(phantom.ellipses, 2):
        inside = earlier.covers(x, y)[later.covers(x, y)]
        assert inside.all() or not inside.any(), (earlier.name, later.name)


def test_a_monoenergetic_scan_reconstructs_the_tabulated_ct_numbers():
    phantom, energies = paper_phantom(), ("50keV", "100keV")
    pair = Scanner(energies, size=256, views=360).scan(phantom, 275, doses_mgy=[None])
    calibration = Calibration.for_energies(*energies)
    for name, expected in {
        "water": (0, 0),
        "iodine 10": np.multiply(calibration.iodine, 10),
        "HA 400": np.multiply(calibration.ha, 400),
    }.items():
        assert [image[0][phantom.region(name, 256)].mean() for image in pair] == pytest.approx(expected, abs=1.5)


def test_water_is_corrected_for_beam_hardening_and_noise_falls_with_the_root_of_dose():
    phantom = paper_phantom()
    low, _ = Scanner(("80kV", "140kV"), size=256, views=360).scan(phantom, 275, doses_mgy=[None, 7, 23])
    water = low[:, phantom.region("water", 256)]
    assert abs(water[0].mean()) < 1
    assert np.std(water[1] - water[0]) / np.std(water[2] - water[0]) == pytest.approx(np.sqrt(23 / 7), rel=0.05)
