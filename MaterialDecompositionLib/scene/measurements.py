"""A result's volumes in the scene, as the measurement that its maps are computed from."""

from collections.abc import Callable

import slicer

from ..core.errors import DecompositionError
from ..decomposition.calibrating import as_recorded
from ..decomposition.measurement import Measurement, once, stored_by
from ..maps.scan import CalibratedScan
from ..pair.prepared import PreparedPair
from .inputs import pair_reader
from .result import Result
from .volumes import Node, grid_of

# The latest result's scan, so that the keV slider need not read and align it again.
_latest: dict[Node, Callable[[], CalibratedScan]] = {}


def measurement_of(result: Result) -> Measurement:
    """It shares the nodes' voxels. The input volumes are read only for a map that needs them."""
    stored = result.stored
    needed = (
        [result.ha, result.iodine, result.soft_tissue, result.valid]
        if result.is_outdated
        else map(stored.get, stored_by(result.method))
    )
    require_present(list(needed))
    volumes = {quantity: slicer.util.arrayFromVolume(node) for quantity, node in stored.items()}
    if result.record not in _latest:
        remember_scan(result, once(_scan_reader(result)))
    return Measurement(result.method, result.calibration, grid_of(result.iodine), volumes, _latest[result.record])


def remember_scan(result: Result, scan: Callable[[], CalibratedScan]) -> None:
    """In place of any other result's."""
    forget_scan()
    _latest[result.record] = scan


def forget_scan() -> None:
    """Free the copy of the input volumes."""
    _latest.clear()


def require_present(nodes: list[Node]) -> None:
    """Refuse to go on without any of these."""
    if not all(node and slicer.mrmlScene.IsNodePresent(node) for node in nodes):
        raise DecompositionError("A volume that this needs was deleted from the scene.")


def _scan_reader(result: Result) -> Callable[[], CalibratedScan]:
    read = pair_reader(result.low, result.high) if result.low and result.high else None
    grid, provenance = grid_of(result.iodine), result.provenance

    def scan() -> CalibratedScan:
        if read is None:
            raise DecompositionError("That needs the result's two input volumes, and they are no longer in the scene.")
        pair = PreparedPair(*read())
        if not pair.grid.matches(grid):
            raise DecompositionError("The low volume has changed since it was decomposed; decompose it again.")
        return as_recorded(pair, provenance)

    return scan
