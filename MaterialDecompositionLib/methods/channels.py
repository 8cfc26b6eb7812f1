"""From three densities back to the two channels that they stand for."""

import numpy as np

from ..core.arrays import Floats, Pair
from ..physics import tissues
from ..physics.materials import PURE_WATER, solute_volume
from .slices import Densities
from .table import Method


def channels_of(densities: Densities, method: Method, ha_equivalent: Pair) -> Floats:
    """The two channels, by the method's own model. Results from before 0.3.0 hold context-net's densities too."""
    return (method.channels_of or of_tissues)(densities, ha_equivalent)


def of_linear_model(densities: Densities, ha_equivalent: Pair) -> Floats:
    """The very channels that LS-MD or TV-MD solved, to which all soft tissue is water."""
    return np.stack(_solutes(densities, ha_equivalent, _excess_mg_ml(densities)))


def of_tissues(densities: Densities, ha_equivalent: Pair) -> Floats:
    """The channels behind a network's densities, from whose iodine it has taken the baseline of fat and blood."""
    tissue_hu = tissues.water_equivalent(_excess_mg_ml(densities))
    iodine, water = _solutes(densities, ha_equivalent, tissue_hu)
    return np.stack([iodine + tissues.baseline(tissue_hu), water])


def _excess_mg_ml(densities: Densities) -> Floats:
    return densities.soft_tissue - PURE_WATER * (1 - solute_volume(densities.ha, densities.iodine))


def _solutes(densities: Densities, ha_equivalent: Pair, tissue_hu: Floats) -> tuple[Floats, Floats]:
    return densities.iodine + ha_equivalent[0] * densities.ha, tissue_hu + ha_equivalent[1] * densities.ha
