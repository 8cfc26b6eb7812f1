import numpy as np

from MaterialDecompositionLib import Calibration
from MaterialDecompositionLib.research.training.hardening import hardening
from MaterialDecompositionLib.research.training.imaging import ENERGY_PAIRS, hardening_rates
from MaterialDecompositionLib.simulation.phantom import Ellipse, Phantom, mixture
from MaterialDecompositionLib.simulation.phantoms import WATER
from MaterialDecompositionLib.simulation.scanner import Scanner


def test_painted_streaks_have_the_shape_and_size_of_projected_ones():
    energies, body = ("90kV", "Sn150kV"), Ellipse("water", WATER, (20, 0), (150, 120), 30)
    rib = Ellipse("rib", mixture(WATER, ha=800), (-95, 0), (5, 12))
    phantom = Phantom((body, rib, Ellipse("aorta", mixture(WATER, iodine=15), (0, 50), (15, 15))), 280)
    calibration, truth = Calibration.for_energies(*energies, diameter_mm=290), phantom.truth(256)
    projected = calibration.equivalents(
        np.concatenate(Scanner(energies, size=256).scan(phantom, 280, doses_mgy=[None]))
    )

    solutes = truth["iodine"] + calibration.ha_equivalent[0] * truth["ha"]
    streaks = hardening(np.random.default_rng(0), solutes, body, 280 / 256).streaks
    painted = hardening_rates()[ENERGY_PAIRS.index(energies), 0] * streaks
    water = phantom.region("water", 256)
    assert np.corrcoef(painted[water], projected[0][water])[0, 1] > 0.7
    assert 0.7 < np.polyfit(painted[water], projected[0][water], 1)[0] < 1.6
