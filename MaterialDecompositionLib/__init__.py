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
    from .maps.table import request
    from .measuring.across_phases import measure_phases, side_by_side
    from .measuring.spreadsheet import save_csv
    from .phantom.calibrate import calibrate
    from .physics.calibration import Calibration
    from .reading.dicom.study import Study
    from .referral.key_images import KeyView, key_image
    from .referral.package import write_referral
    from .referral.reading import PhaseReading
    from .referral.report import report

__version__ = VERSION
__all__ = [
    "Calibration",
    "DecompositionError",
    "Exam",
    "KeyView",
    "Maps",
    "PhaseReading",
    "Study",
    "UnknownEnergiesError",
    "batch",
    "calibrate",
    "decompose",
    "key_image",
    "measure_phases",
    "report",
    "request",
    "save_csv",
    "side_by_side",
    "write_referral",
]

_HOMES = {
    "Calibration": "physics.calibration",
    "Exam": "decomposition.exam",
    "KeyView": "referral.key_images",
    "Maps": "decomposition.result",
    "PhaseReading": "referral.reading",
    "Study": "reading.dicom.study",
    "batch": "batching.run",
    "calibrate": "phantom.calibrate",
    "decompose": "decomposition.job",
    "key_image": "referral.key_images",
    "measure_phases": "measuring.across_phases",
    "report": "referral.report",
    "request": "maps.table",
    "save_csv": "measuring.spreadsheet",
    "side_by_side": "measuring.across_phases",
    "write_referral": "referral.package",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
