"""Accuracy on a simulated scan that no weights and no threshold were chosen on. Tune nothing on it."""

import pytest

from MaterialDecompositionLib.phantom.inserts import content_of
from MaterialDecompositionLib.phantom.tolerances import IODINE_TOLERANCE
from MaterialDecompositionLib.research.evaluation.trial import ENERGIES, Trial
from MaterialDecompositionLib.research.training import patients
from MaterialDecompositionLib.research.training.imaging import ENERGY_PAIRS
from MaterialDecompositionLib.simulation.phantom import mixture
from MaterialDecompositionLib.simulation.phantoms import WATER, rods_phantom

UNSEEN_ENERGIES = ("90kV", "Sn140kV")
RODS = {f"iodine {mg_ml}": mixture(WATER, iodine=mg_ml) for mg_ml in (1.3, 3.7, 7.1, 13.3)}


@pytest.fixture(scope="module")
def an_unseen_scan():
    assert UNSEEN_ENERGIES not in (*ENERGY_PAIRS, *ENERGIES.values())
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(ENERGIES, "unseen", UNSEEN_ENERGIES)
        return Trial.of(rods_phantom(list(RODS.items()), diameter_mm=265), "unseen", dose_mgy=10, slices=3, size=320)


@pytest.mark.parametrize("method", ["context-net", "incept-net", "u-net"])
def test_each_network_reads_unseen_rods_within_the_phantom_reports_tolerance(an_unseen_scan, method):
    for name in ("water", *RODS):
        assert abs(an_unseen_scan.bias(method, name)) <= IODINE_TOLERANCE.allowed(content_of(name)), name


def test_no_patient_is_in_two_of_training_validation_and_testing():
    names = [*patients.TRAINING, *patients.VALIDATION, *patients.TEST]
    assert len(set(names)) == len(names) == 20
