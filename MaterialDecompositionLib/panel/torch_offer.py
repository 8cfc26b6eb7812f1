"""Offers to install PyTorch, through Slicer's PyTorch extension."""

import importlib
import platform
from collections.abc import Callable

import slicer
from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..methods.table import TORCH_VERSIONS, Method, has_torch, installed_torch
from ..scene.steps import Steps
from .context import Context


def installing_torch(method: Method, context: Context) -> Steps[None]:
    """Nothing, unless the method lacks PyTorch. As the panel's one piece of work, it cannot be started twice."""
    if not method.needs_torch or has_torch():
        return
    words = {"method": method.label, "otherwise": _("LS-MD and TV-MD work without it.")}
    if version := installed_torch():
        problem = _("{method} needs PyTorch {range}, not {version}; change it in the PyTorch Utils module. {otherwise}")
        raise DecompositionError(problem.format(range=TORCH_VERSIONS, version=version, **words))
    install = _installer(words)
    question = _("{method} needs PyTorch. Download and install it now? It takes some minutes.")
    if not slicer.util.confirmOkCancelDisplay(question.format(**words)):
        raise DecompositionError(_("{method} needs PyTorch. {otherwise}").format(**words))

    context.say(_("Installing PyTorch. The Python console shows each step; Slicer may pause during the download."))
    context.ui.cancelButton.enabled = False
    try:
        # This lets the panel show the message and its progress bar, since the installer returns only when it is done.
        yield None
        install()
    except Exception as error:  # The installer's errors have no common class.
        problem = _("PyTorch could not be installed, and the Python console says why. {otherwise}")
        raise DecompositionError(problem.format(**words)) from error
    finally:
        context.ui.cancelButton.enabled = True
    context.say("")
    importlib.invalidate_caches()


def _installer(words: dict[str, str]) -> Callable[[], object]:
    if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        # There the PyTorch extension would downgrade Slicer's NumPy, and there is no GPU build for it to choose.
        return lambda: slicer.util.pip_install([f"torch{TORCH_VERSIONS}"])
    try:
        import PyTorchUtils
    except ImportError:
        problem = _(
            "{method} needs PyTorch: install the PyTorch extension in the Extensions Manager, and restart. {otherwise}"
        )
        raise DecompositionError(problem.format(**words)) from None
    logic = PyTorchUtils.PyTorchUtilsLogic()
    return lambda: logic.installTorch(askConfirmation=False, torchVersionRequirement=TORCH_VERSIONS)
