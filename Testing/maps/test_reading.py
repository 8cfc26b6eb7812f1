"""From the two channels to the maps, on voxels whose truth comes from their elemental composition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from MaterialDecompositionLib import Calibration
from MaterialDecompositionLib.maps.reading import Reading
from MaterialDecompositionLib.maps.surroundings import Flag
from MaterialDecompositionLib.physics.energy import parse_energy
from MaterialDecompositionLib.physics.spectra import hu_per_mg_ml
from MaterialDecompositionLib.simulation.phantom import mixture
from MaterialDecompositionLib.simulation.phantoms import BLOOD, FAT, MARROW, MUSCLE, WATER

PAIRS = [("90kV", "Sn150kV"), ("80kV", "140kV"), ("50keV", "100keV"), ("70keV", "150keV")]
CLOT, LUNG = {"blood": 1085}, {"muscle": 200}
every_pair = pytest.mark.parametrize("energies", PAIRS)


def read(composition, energies, *, in_bone=False, flags=0):
    calibration = Calibration.for_energies(*energies)
    hu = [
        sum(hu_per_mg_ml(name, parse_energy(one), 300) * density for name, density in composition.items())
        for one in energies
    ]
    channels = calibration.equivalents(np.full((2, 1, 1), np.reshape(hu, (2, 1, 1)) - 1000, np.float32))
    return Reading(channels, np.full((1, 1), in_bone), np.full((1, 1), flags, np.uint8), calibration)


@every_pair
@given(tissue=st.sampled_from([WATER, MUSCLE, BLOOD, CLOT, LUNG]), iodine=st.floats(0, 45))
def test_iodine_in_any_tissue_is_read_and_none_is_mineral(energies, tissue, iodine):
    reading = read(mixture(tissue, iodine=iodine), energies)
    assert (reading.iodine.item(), reading.ha.item()) == pytest.approx((iodine, 0), abs=0.1, rel=0.01)


@every_pair
@pytest.mark.parametrize("iodine", [0, 1, 3, 5])
def test_iodine_in_fat_is_read_above_fats_own_baseline(energies, iodine):
    assert read(mixture(FAT, iodine=iodine), energies).iodine.item() == pytest.approx(iodine, abs=0.2)


@every_pair
@pytest.mark.parametrize("iodine", [10, 20])
def test_a_dense_solution_is_not_taken_for_fat_when_the_scanners_ratio_leans(energies, iodine):
    calibration = Calibration.for_energies(*energies)
    channels = np.float32([[[iodine]], [[-0.09 * calibration.iodine[0] * iodine]]])
    reading = Reading(channels, np.zeros((1, 1), bool), np.zeros((1, 1), np.uint8), calibration)
    assert reading.iodine.item() == pytest.approx(iodine)


@every_pair
def test_tissue_with_a_little_gas_is_not_enhancing_fat(energies):
    frothy = {"muscle": 960}
    assert read(frothy, energies, flags=Flag.NEAR_GAS).iodine.item() < 0.2
    far_from_gas = read(frothy, energies)
    assert far_from_gas.iodine.item() - far_from_gas.owed_to_fat.item() < 0.2


@every_pair
@pytest.mark.parametrize("solvent", [WATER, MUSCLE, BLOOD])
@pytest.mark.parametrize("ha", [200, 400, 1200])
def test_mineral_too_dense_to_be_tissue_is_told_by_the_voxel_alone(energies, solvent, ha):
    reading = read(mixture(solvent, ha=ha), energies)
    assert reading.iodine.item() < 0.05
    assert reading.ha.item() == pytest.approx(ha, rel=0.03)


@every_pair
@given(ha=st.floats(130, 400), iodine=st.floats(0, 12), in_bone=st.booleans())
def test_where_both_are_present_the_truth_lies_between_the_two_readings(energies, ha, iodine, in_bone):
    reading = read(mixture(BLOOD, ha=ha, iodine=iodine), energies, in_bone=in_bone)
    lowest, highest = sorted((reading.iodine.item(), reading.other_iodine.item()))
    assert lowest - 0.7 <= iodine <= highest + 0.7


@every_pair
def test_faint_calcium_and_an_enhancing_clot_look_alike_and_neither_is_certain(energies):
    for composition in (mixture(MUSCLE, ha=60), mixture({"blood": 1075}, iodine=1.8)):
        reading = read(composition, energies)
        assert (reading.iodine.item(), reading.other_iodine.item()) == pytest.approx((1.75, 0), abs=0.25)
    plain = read(mixture(BLOOD, iodine=1.8), energies)
    assert plain.other_iodine.item() == plain.iodine.item()


@every_pair
def test_in_the_skeleton_marrow_is_mineral_and_a_metastasis_is_the_other_reading(energies):
    marrow = read(mixture(MARROW, ha=150), energies, in_bone=True)
    assert (marrow.iodine.item(), marrow.ha.item()) == pytest.approx((0, 150), abs=6)
    metastasis = read(mixture(MUSCLE, iodine=3), energies, in_bone=True)
    assert (metastasis.iodine.item(), metastasis.other_iodine.item()) == pytest.approx((0, 3), abs=0.1)


@every_pair
def test_an_artery_inside_the_mask_keeps_the_iodine_that_no_marrow_explains(energies):
    artery = read(mixture(BLOOD, iodine=15), energies, in_bone=True)
    assert artery.iodine.item() > 4
    assert artery.other_iodine.item() == pytest.approx(15, abs=0.1)
