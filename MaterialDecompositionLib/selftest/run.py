"""Runs the checks, and words one report that holds no patient and no path."""

import importlib.metadata
import platform
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import slicer

from ..core.parallel import cores
from ..core.version import VERSION
from ..methods.table import installed_torch
from .checks import Checks
from .hands import Hands

_MODULE = "MaterialDecomposition"
_PACKAGES = ("numpy", "scipy", "SimpleITK", "pydicom", "highdicom")
_LAST_FRAMES = 3
FAILED = "FAILED"


def run_self_test() -> str:
    """The report. It closes the scene, and leaves the user's DICOM database alone."""
    from DICOMLib import DICOMUtils

    slicer.mrmlScene.Clear()
    slicer.util.selectModule(_MODULE)
    lines = [f"Material Decomposition {VERSION} self-test, on simulated data", *_versions()]
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        DICOMUtils.TemporaryDICOMDatabase(str(Path(folder, "database"))),
    ):
        checks = Checks(Hands(slicer.util.getModuleWidget(_MODULE).panel), Path(folder))
        lines += [_outcome(title, check).replace(folder, "…") for title, check in checks.in_order().items()]
    return "\n".join(lines)


def _versions() -> list[str]:
    installed = {one.name.lower(): one.version for one in importlib.metadata.distributions() if one.name}
    packages = ", ".join(f"{name} {installed.get(name.lower(), 'unknown')}" for name in _PACKAGES)
    return [
        f"Slicer {slicer.app.applicationVersion}, Python {platform.python_version()}",
        f"{platform.system()} {platform.release()} on {platform.machine()}, {cores()} cores",
        f"{packages}, torch {installed_torch() or 'absent'}",
    ]


def _outcome(title: str, check: Callable[[], str]) -> str:
    started = time.perf_counter()
    try:
        return f"ok      {title}: {check()} ({time.perf_counter() - started:.1f} s)"
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[-_LAST_FRAMES:]
        places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
        return f"{FAILED}  {title}: {type(error).__name__}: {error} [{places}]"
