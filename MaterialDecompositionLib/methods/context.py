"""context-net."""

import dataclasses

import numpy as np

from ..core.arrays import Floats
from ..networks.inputs import context_channels
from ..networks.stored import Weights
from .consistency import checked
from .inference import Network
from .section import Densities, Section, Solver

_LARGEST_UNCERTAINTY_MG_ML = 50.0
_DOUBTFUL_ODDS = 5 / 95
_SHARPNESS = 3
"""How quickly the interval widens as the odds pass that."""


def channels_of(section: Section) -> Floats:
    pair = section.equivalents
    before, after = section.neighbours() if section.neighbours else (pair, pair)
    return context_channels(pair, before, after, pixel_mm=section.pixel_mm, ha_water_hu=section.ha_equivalent[1])


def solver(weights: Weights) -> Solver:
    network = Network(weights)

    def solve(section: Section) -> Densities:
        outputs = network(channels_of(section))
        densities = checked(outputs[:3], section)
        from_noise = np.exp(np.minimum(outputs[3], np.float32(np.log(_LARGEST_UNCERTAINTY_MG_ML))))
        from_bone = _ambiguity(densities.iodine, section.ha_equivalent[0] * densities.ha, outputs[4])
        return dataclasses.replace(densities, iodine_uncertainty=np.maximum(from_noise, from_bone))

    return solve


def _ambiguity(iodine: Floats, ha_as_iodine: Floats, log_odds_of_ha: Floats) -> Floats:
    """The SD whose 95 % interval reaches the other solute's reading, where that has a chance of over 5 %."""
    odds = np.exp(_SHARPNESS * log_odds_of_ha.clip(-20, 20))
    doubt = _DOUBTFUL_ODDS**_SHARPNESS
    return (iodine * (odds / (odds + doubt)) + ha_as_iodine / (1 + odds * doubt)) / 1.96
