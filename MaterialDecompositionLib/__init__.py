"""Hydroxyapatite, iodine and soft-tissue maps from two CT energy images.

Names are imported on first use, so that Slicer's start-up and `--help` stay quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .core.errors import DecompositionError, UnknownEnergiesError
from .core.version import VERSION

if TYPE_CHECKING:
    from .batching.run import batch
    from .decomposition.exam import Exam
    from .decomposition.job import decompose
    from .decomposition.result import Maps
    from .measuring.across_phases import measure_phases, side_by_side
    from .measuring.spreadsheet import save_csv
    from .phantom.calibrate import calibrate
    from .physics.calibration import Calibration
    from .reading.dicom.study import Study

__version__ = VERSION
__all__ = [
    "Calibration",
    "DecompositionError",
    "Exam",
    "Maps",
    "Study",
    "UnknownEnergiesError",
    "batch",
    "calibrate",
    "decompose",
    "measure_phases",
    "save_csv",
    "side_by_side",
]

_HOMES = {
    "Calibration": "physics.calibration",
    "Exam": "decomposition.exam",
    "Maps": "decomposition.result",
    "Study": "reading.dicom.study",
    "batch": "batching.run",
    "calibrate": "phantom.calibrate",
    "decompose": "decomposition.job",
    "measure_phases": "measuring.across_phases",
    "save_csv": "measuring.spreadsheet",
    "side_by_side": "measuring.across_phases",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
