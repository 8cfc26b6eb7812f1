import numpy as np
import pytest

from MaterialDecompositionLib import Calibration, DecompositionError, decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.physics.energy import parse_energy
from MaterialDecompositionLib.physics.spectra import hu_per_mg_ml
from MaterialDecompositionLib.simulation.phantom import mixture
from MaterialDecompositionLib.simulation.phantoms import BLOOD, FAT, MUSCLE, WATER
from Testing.support.painted import CALIBRATION, as_volume, disc, mean, painted_pair

ENERGIES = ("90kV", "Sn150kV")


def hu(composition, energy):
    return sum(hu_per_mg_ml(name, parse_energy(energy), 300) * density for name, density in composition.items()) - 1000


@pytest.mark.parametrize("method", ["ls-md", "context-net"])
@pytest.mark.parametrize("tissue", [FAT, MUSCLE, mixture(BLOOD, iodine=8), mixture(WATER, ha=400)])
def test_derived_images_show_what_a_scan_at_that_energy_would(method, tissue):
    pair = [as_volume(np.float32(disc((32, 28), 18) * hu(tissue, energy))[None]) for energy in ENERGIES]
    maps = decompose(*pair, method=method, calibration=Calibration.for_energies(*ENERGIES))
    for kev in (40, 70, 140):
        assert mean(maps.monoenergetic(kev), (32, 28)) == pytest.approx(hu(tissue, f"{kev}keV"), abs=6, rel=0.02)
    without_iodine = hu(tissue | {"iodine": 0}, "70keV")
    assert mean(maps.virtual_non_contrast(), (32, 28)) == pytest.approx(without_iodine, abs=12)


def test_with_no_noise_removed_a_monoenergetic_image_at_an_inputs_energy_is_that_input():
    low, high = painted_pair(noise_hu=10)
    maps = decompose(low, high, method="ls-md", calibration=CALIBRATION)
    assert voxels(maps.monoenergetic(50)) == pytest.approx(voxels(low), abs=0.01)
    with pytest.raises(DecompositionError, match="30 keV"):
        maps.monoenergetic(30)
