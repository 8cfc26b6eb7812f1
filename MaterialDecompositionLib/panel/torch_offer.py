"""Offers to install PyTorch, through Slicer's PyTorch extension."""

import importlib

import slicer

from ..core.errors import DecompositionError
from ..methods.table import Method, has_torch

_OTHERWISE = "LS-MD and TV-MD work without it."


def require_torch(method: Method) -> None:
    if not method.needs_torch or has_torch():
        return
    try:
        import PyTorchUtils
    except ImportError:
        raise DecompositionError(
            f"{method.label} needs PyTorch: install the PyTorch extension in the Extensions Manager, "
            f"and restart. {_OTHERWISE}"
        ) from None
    if not slicer.util.confirmOkCancelDisplay(
        f"{method.label} needs PyTorch. Download and install it now? It takes some minutes."
    ):
        raise DecompositionError(f"{method.label} needs PyTorch. {_OTHERWISE}")
    try:
        PyTorchUtils.PyTorchUtilsLogic().installTorch(askConfirmation=False, torchVersionRequirement=">=2.5")
    except Exception as error:  # pip fails in many ways, and being offline is the usual one.
        raise DecompositionError(f"PyTorch could not be installed; is this computer online? {_OTHERWISE}") from error
    importlib.invalidate_caches()
