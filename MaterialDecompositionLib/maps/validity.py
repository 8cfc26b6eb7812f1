"""Where the numbers can be trusted: both images hold data that line up, and some mix of our materials lies there."""

from ..core.arrays import Mask
from ..core.filters import box_mean, dilate
from ..core.quantities import FLAGS, VALID
from .measured import MeasuredSlice
from .surroundings import Flag, has
from .urate import around_urate

_MOST_IODINE_MG_ML = 50.0
"""Beyond it lie undiluted contrast agent, barium and metal."""
_LEAST_IODINE_EQUIVALENT_MG_ML = -2.4
"""Pure lipid has -1.9."""
_DENSEST_SOLVENT_HU = 125.0
"""Tendon, cartilage, and the resin of a phantom's calcium rods."""
_COLLAGEN_HU_PER_MG_ML = 8.0
"""Real bone is denser than its mineral in water, by up to this much for each mg/mL of iodine equivalent."""
_LIGHTEST_HU = -1120.0
_NOISE_SDS = 3.0
_WATER_NOISE_HU_PER_MG_ML = 40.0


def valid(measured: MeasuredSlice) -> Mask:
    """True where the voxel's numbers can be trusted. A method that gives densities has checked them itself."""
    if FLAGS not in measured.stored:
        return measured.stored[VALID] > 0
    reading, noise = measured.reading, _NOISE_SDS * measured.iodine_sd
    solutes, solvent_hu = (box_mean(image, 3) for image in (measured.channels[0], reading.solvent_hu))
    foreign = solutes < _LEAST_IODINE_EQUIVALENT_MG_ML - noise
    densest_hu = _DENSEST_SOLVENT_HU + _COLLAGEN_HU_PER_MG_ML * solutes.clip(min=0)
    foreign |= solvent_hu > densest_hu + _WATER_NOISE_HU_PER_MG_ML * noise
    if foreign.any():
        foreign &= ~around_urate(measured)
    foreign |= reading.iodine > _MOST_IODINE_MG_ML
    foreign |= measured.channels[1] < _LIGHTEST_HU - _WATER_NOISE_HU_PER_MG_ML * noise
    return ~(dilate(foreign, 3) | has(measured.flags, Flag.NO_DATA, Flag.MOVED))
