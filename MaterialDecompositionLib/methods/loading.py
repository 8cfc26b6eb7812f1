"""Makes a method ready to run. Torch is imported here, and only for a network."""

import importlib
from dataclasses import dataclass
from os import PathLike

from ..core.errors import DecompositionError
from ..networks.stored import Weights, shipped_weights
from .section import Solver
from .table import DEFAULT_METHOD, Method, has_torch, method_named


@dataclass(frozen=True)
class LoadedMethod:
    method: Method
    solve: Solver
    weights: Weights | None = None


def method_of(weights: Weights) -> Method:
    return method_named(weights.network.removesuffix("-7x7"))


def load_method(name: str | None = None, weights: Weights | str | PathLike[str] | None = None) -> LoadedMethod:
    """Without a name, the method is the one that the weights were trained for, or else the default."""
    if weights is not None and not isinstance(weights, Weights):
        weights = Weights.load(weights)
    trained_for = method_of(weights).name if weights else None
    method = method_named(name or trained_for or DEFAULT_METHOD)
    if trained_for not in (None, method.name):
        raise DecompositionError(f"The weights are for {trained_for}, not for {method.name}.")
    if method.is_network and not has_torch():
        raise DecompositionError(f"{method.label} needs PyTorch; install it, or choose LS-MD or TV-MD.")
    module = importlib.import_module(f".{method.module}", __package__)
    if not method.is_network:
        return LoadedMethod(method, module.solve)
    weights = weights or Weights.load(shipped_weights(method.name))
    return LoadedMethod(method, module.solver(weights), weights)
