"""Makes a method ready to run. Torch is imported here, and only for a network."""

import contextlib
import importlib
import io
import sys
from dataclasses import dataclass
from os import PathLike

from ..core.errors import DecompositionError
from ..networks.stored import Weights, shipped_weights
from .slices import Solver
from .table import DEFAULT_METHOD, METHODS, Method, installed_torch, method_named, missing_torch


@dataclass(frozen=True)
class LoadedMethod:
    """A method's row, the function that solves one slice, and the weights of its network if it has one."""

    method: Method
    solve: Solver
    weights: Weights | None = None

    @property
    def leaves_hardening(self) -> bool:
        """Whether it only removes noise. Networks that give densities have learnt to allow for beam hardening."""
        return (
            self.method.only_measures and self.weights is not None and self.weights.network == self.method.networks[0]
        )


def method_of(weights: Weights) -> Method:
    """The method that runs these weights."""
    for method in METHODS.values():
        if weights.network in method.networks:
            return method
    raise DecompositionError(f"These weights are for {weights.network}, which is no method's network.")


def load_method(name: str | None = None, weights: Weights | str | PathLike[str] | None = None) -> LoadedMethod:
    """The method, ready to run. Without a name, it is the one that the weights are for, or else the default."""
    if weights is not None and not isinstance(weights, Weights):
        weights = Weights.load(weights)
    trained_for = method_of(weights).name if weights else None
    method = method_named(name or trained_for or DEFAULT_METHOD)
    if trained_for not in (None, method.name):
        raise DecompositionError(f"The weights are for {trained_for}, not for {method.name}.")
    if not method.networks:
        return LoadedMethod(method, method.solve)
    if problem := missing_torch(method):
        raise DecompositionError(problem)
    _import_torch_quietly()
    weights = weights or Weights.load(shipped_weights(method.networks[0]))
    return LoadedMethod(method, method.solve(weights), weights)


def _import_torch_quietly() -> None:
    """Beside NumPy 2, torch 2.2 prints a traceback and the advice to downgrade NumPy, which we have no need of."""
    if "torch" not in sys.modules and str(installed_torch()).startswith("2.2."):
        with contextlib.redirect_stderr(io.StringIO()):
            importlib.import_module("torch")
