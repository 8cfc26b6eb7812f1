"""A result's volumes in the scene, as the measurement that its maps are computed from."""

import slicer
from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..core.grid import Grid
from ..decomposition.measurement import Measurement, stored_by
from .observers import Observers
from .result import Result
from .volumes import Node, grid_of

_MOST_REMEMBERED = 2
"""As many as the panel shows side by side."""

_Key = tuple[Grid, tuple[tuple[Node, int], ...]]
"""The grid, and each volume with the address of its voxels."""

# The latest ones, each of which remembers the bone mask if it had to find it.
_latest: dict[_Key, Measurement] = {}
_observers = Observers()


def measurement_of(result: Result) -> Measurement:
    """It shares the nodes' voxels, and does not need the input volumes."""
    stored = result.stored
    if result.provenance["version"] == 1:
        require_present([result.ha, result.iodine, result.soft_tissue, result.valid])
    else:
        require_present([stored.get(quantity) for quantity in stored_by(result.method)])
    volumes = {quantity: slicer.util.arrayFromVolume(node) for quantity, node in stored.items()}
    grid = grid_of(result.iodine)
    key = grid, tuple((stored[quantity], array.ctypes.data) for quantity, array in volumes.items())
    # Put in anew, so that it counts as the latest.
    _latest[key] = _latest.pop(key) if key in _latest else Measurement(result.method, result.calibration, grid, volumes)
    for oldest in list(_latest)[:-_MOST_REMEMBERED]:
        del _latest[oldest]
    _observers.replace([(slicer.mrmlScene, slicer.mrmlScene.NodeRemovedEvent)], _forget_deleted)
    return _latest[key]


def _forget_deleted(*_event: object) -> None:
    """Let go of the voxels of nodes that have been deleted."""
    for grid, volumes in list(_latest):
        if not all(slicer.mrmlScene.IsNodePresent(node) for node, _address in volumes):
            del _latest[grid, volumes]
    if not _latest:
        _observers.clear()


def require_present(nodes: list[Node]) -> None:
    """Refuse to go on without any of these."""
    if not all(node and slicer.mrmlScene.IsNodePresent(node) for node in nodes):
        raise DecompositionError(_("A volume that this needs was deleted from the scene."))
