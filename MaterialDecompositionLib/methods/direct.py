"""Incept-net and U-net, which invert the pair directly to densities."""

from ..networks.inference import Network
from ..networks.stored import Weights
from .consistency import checked
from .slices import Densities, ScannedSlice, Solver


def solver(weights: Weights) -> Solver:
    """The function that runs these weights on a slice, and checks their densities against the scan."""
    network = Network(weights)

    def solve(scanned: ScannedSlice) -> Densities:
        return checked(network(scanned.equivalents), scanned)

    return solve
