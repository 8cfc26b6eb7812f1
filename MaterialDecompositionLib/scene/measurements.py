"""A result's volumes in the scene, as the measurement that its maps are computed from."""

import slicer
from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..decomposition.measurement import Measurement, stored_by
from .observers import Observers
from .result import Result
from .volumes import Node, grid_of

# The latest one, which remembers the bone mask if it had to find it.
_latest: dict[object, Measurement] = {}
_observers = Observers()


def measurement_of(result: Result) -> Measurement:
    """It shares the nodes' voxels, and does not need the input volumes."""
    stored = result.stored
    if result.provenance["version"] == 1:
        require_present([result.ha, result.iodine, result.soft_tissue, result.valid])
    else:
        require_present([stored.get(quantity) for quantity in stored_by(result.method)])
    key = (
        grid_of(result.iodine),
        *((node, slicer.util.arrayFromVolume(node).ctypes.data) for node in stored.values()),
    )
    if key not in _latest:
        volumes = {quantity: slicer.util.arrayFromVolume(node) for quantity, node in stored.items()}
        _forget()
        _observers.add([(slicer.mrmlScene, slicer.mrmlScene.NodeRemovedEvent)], _forget)
        _latest[key] = Measurement(result.method, result.calibration, grid_of(result.iodine), volumes)
    return _latest[key]


def _forget(*_event: object) -> None:
    """Let go of the voxels of nodes that may have been deleted."""
    _latest.clear()
    _observers.clear()


def require_present(nodes: list[Node]) -> None:
    """Refuse to go on without any of these."""
    if not all(node and slicer.mrmlScene.IsNodePresent(node) for node in nodes):
        raise DecompositionError(_("A volume that this needs was deleted from the scene."))
