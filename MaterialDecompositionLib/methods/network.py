"""Incept-net and U-net."""

from ..networks.stored import Weights
from .consistency import checked
from .inference import Network
from .section import Densities, Section, Solver


def solver(weights: Weights) -> Solver:
    network = Network(weights)

    def solve(section: Section) -> Densities:
        return checked(network(section.equivalents), section)

    return solve
