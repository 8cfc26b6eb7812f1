"""A real single-energy CT as materials, so that it can be scanned again at any energy.

The shapes and textures are a patient's. Which material gives each CT number is assumed.
"""

import numpy as np

from ..core.arrays import Floats
from ..physics.calibration import ADULT_DIAMETER_MM, slope
from ..physics.energy import Monoenergetic
from ..physics.materials import AIR_HU, solute_volume
from ..physics.spectra import hu_per_mg_ml

SOURCE_ENERGY = Monoenergetic(70)
"""The energy whose CT numbers are nearest to those of a 120 kV scan."""

DENSEST_SOFT_TISSUE_HU = 90.0
_LIGHTEST_MARROW_HU = -90.0
_MINERAL_SHARE_OF_MARROW = 0.72
"""Of what a bone's CT number has above fat's. It puts a vertebra of 150 HU in marrow of about -20 HU."""
_DENSEST_MARROW_HU = 20.0

_FAT_SHARE_BY_HU = ((-400, -150, -85, 35), (0, 1, 1, 0))
"""Lung is tissue and air, and between fat and muscle lie their mixtures."""


def materials_of(
    hu: Floats, skeleton: Floats, *, iodine_above_hu: float | None = None, added_iodine: Floats | float = 0.0
) -> dict[str, Floats]:
    """Return the mg/mL of "ha", "iodine", "muscle" and "fat" that give these CT numbers.

    `skeleton` is each voxel's share of bone. Outside it, what is denser than soft tissue is mineral or, in a scan with
    contrast, iodine from `iodine_above_hu` up. `added_iodine` is in mg/mL of tissue, and gas holds none of it.
    """
    hu = np.maximum(hu, AIR_HU)
    above_fat = np.maximum(hu - _LIGHTEST_MARROW_HU, 0)
    in_bone_hu = skeleton * np.maximum(_MINERAL_SHARE_OF_MARROW * above_fat, hu - _DENSEST_MARROW_HU)
    outside_hu = (1 - skeleton) * np.maximum(hu - (iodine_above_hu or DENSEST_SOFT_TISSUE_HU), 0)
    mineral_hu, iodine_hu = (in_bone_hu, outside_hu) if iodine_above_hu else (in_bone_hu + outside_hu, 0 * hu)
    ha = mineral_hu / slope("ha", SOURCE_ENERGY)
    iodine = iodine_hu / slope("iodine", SOURCE_ENERGY) + added_iodine * np.clip(1 - hu / AIR_HU, 0, 1)

    tissue_hu = hu - mineral_hu - iodine_hu
    muscle_hu, fat_hu = (hu_per_mg_ml(name, SOURCE_ENERGY, ADULT_DIAMETER_MM) for name in ("muscle", "fat"))
    fat = np.interp(tissue_hu, *_FAT_SHARE_BY_HU)
    density = (tissue_hu - AIR_HU) / (fat * fat_hu + (1 - fat) * muscle_hu) * (1 - solute_volume(ha, iodine))
    materials = {"ha": ha, "iodine": iodine, "muscle": (1 - fat) * density, "fat": fat * density}
    return {name: np.asarray(values, np.float32) for name, values in materials.items()}
