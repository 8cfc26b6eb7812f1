"""Hydroxyapatite, iodine and soft-tissue maps from two CT energy images.

Names are imported on first use, so that Slicer's start-up and `--help` stay quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import DecompositionError, UnknownEnergiesError
from .version import VERSION

if TYPE_CHECKING:
    from .batching.run import batch
    from .io.study import Study
    from .maps import Maps
    from .physics.calibration import Calibration
    from .pipeline import decompose
    from .site.calibrate import calibrate

__version__ = VERSION
__all__ = [
    "Calibration",
    "DecompositionError",
    "Maps",
    "Study",
    "UnknownEnergiesError",
    "batch",
    "calibrate",
    "decompose",
]

_HOMES = {
    "Calibration": "physics.calibration",
    "Maps": "maps",
    "Study": "io.study",
    "batch": "batching.run",
    "calibrate": "site.calibrate",
    "decompose": "pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
