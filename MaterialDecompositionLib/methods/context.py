"""context-net."""

import dataclasses

import numpy as np

from ..arrays import Floats
from ..networks.inputs import context_channels
from ..networks.stored import Weights
from .consistency import checked
from .inference import Network
from .section import Densities, Section, Solver

_LARGEST_UNCERTAINTY_MG_ML = 50.0


def channels_of(section: Section) -> Floats:
    pair = section.equivalents
    before, after = section.neighbours() if section.neighbours else (pair, pair)
    return context_channels(pair, before, after, pixel_mm=section.pixel_mm, ha_water_hu=section.ha_equivalent[1])


def solver(weights: Weights) -> Solver:
    network = Network(weights)

    def solve(section: Section) -> Densities:
        outputs = network(channels_of(section))
        uncertainty = np.exp(np.minimum(outputs[3], np.float32(np.log(_LARGEST_UNCERTAINTY_MG_ML))))
        return dataclasses.replace(checked(outputs[:3], section), iodine_uncertainty=uncertainty)

    return solve
