"""Fills a result's volumes, beginning with the slice in view."""

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer

from ..core import quantities
from ..core.errors import DecompositionError
from ..core.quantities import VALID, VIRTUAL_NON_CONTRAST
from ..decomposition.job import Job
from ..maps.derived_images import DerivedImages
from ..pair.prepared import PreparedPair
from .inputs import pair_reader, separating
from .result import Result, set_saved
from .steps import Steps, in_background, through_slices
from .views import viewed_voxel
from .volumes import Node, grid_of, remove, share_voxels

KEV_ATTRIBUTE = "MaterialDecomposition.KeV"

# The newest result's pair, so that the keV slider need not read and align it again.
_latest: dict[Node, PreparedPair] = {}


def decomposing(
    low: Node, high: Node | None, options: dict[str, Any], on_start: Callable[[Result], None] = lambda _: None
) -> Steps[Result]:
    """`options` are those of `decompose`. An error, or closing the generator, removes all that it has made."""
    low, high = yield from separating(low, high)
    read = pair_reader(low, high)
    job = yield from in_background(lambda: Job(*read(), **options))
    _require_present([low, high])
    grid = job.pair.grid
    arrays = {one: np.zeros(grid.size[::-1], np.uint8 if one is VALID else np.float32) for one in job.quantities}
    result = Result.begin(low, high, job.provenance)
    try:
        nodes = [result.add(quantity.key, quantity, array, grid) for quantity, array in arrays.items()]
        slices = job.fill(arrays, _viewed_first(job.pair, low))
        on_start(result)
        yield from through_slices(slices, job.pair.layout.count, lambda: _redraw(nodes))
        result.complete()
    except BaseException:
        result.remove()
        raise
    forget_pair()
    _latest[result.record] = job.pair
    return result


def deriving(result: Result, kev: float | None, on_start: Callable[[Node], None] = lambda _: None) -> Steps[Node]:
    """The result's one monoenergetic volume, filled anew at `kev`; with None, its virtual non-contrast volume."""
    role, quantity = ("vnc", VIRTUAL_NON_CONTRAST) if kev is None else ("monoenergetic", quantities.monoenergetic(kev))
    pair = yield from preparing(result)
    array = np.zeros(pair.grid.size[::-1], np.float32)
    slices = derived_images(result, pair).fill(array, kev, _viewed_first(pair, result.iodine))
    if node := result.record.GetNodeReference(role):
        set_saved(node, False)
        node.SetName(result.name_for(quantity))
        share_voxels(node, array)
    else:
        node = result.add(role, quantity, array, pair.grid)
    own_voxels = node.GetImageData()
    try:
        on_start(node)
        yield from through_slices(slices, pair.layout.count, lambda: _redraw([node]))
    except BaseException:
        # Unless a newer energy has taken the node over.
        if node.GetImageData() is own_voxels:
            remove(node)
        raise
    node.SetAttribute(KEV_ATTRIBUTE, kev and f"{kev:g}")
    set_saved(node, True)
    return node


def preparing(result: Result) -> Steps[PreparedPair]:
    if result.record not in _latest:
        if not (result.low and result.high):
            raise DecompositionError("That needs the result's two input volumes, and they are no longer in the scene.")
        read = pair_reader(result.low, result.high)
        pair = yield from in_background(lambda: PreparedPair(*read()))
        if not pair.grid.matches(grid_of(result.iodine)):
            raise DecompositionError("The low volume has changed since it was decomposed; decompose it again.")
        forget_pair()
        _latest[result.record] = pair
    return _latest[result.record]


def derived_images(result: Result, pair: PreparedPair) -> DerivedImages:
    _require_present([result.iodine, result.ha])
    iodine, ha = (slicer.util.arrayFromVolume(node) for node in (result.iodine, result.ha))
    return DerivedImages(pair, result.calibration, iodine, None if result.method.is_network else ha)


def forget_pair() -> None:
    _latest.clear()


def _viewed_first(pair: PreparedPair, volume: Node) -> list[int]:
    viewed = pair.layout.slice_at(viewed_voxel(volume))
    return sorted(range(pair.layout.count), key=lambda index: abs(index - viewed))


def _redraw(nodes: list[Node]) -> None:
    _require_present(nodes)
    for node in nodes:
        slicer.util.arrayFromVolumeModified(node)


def _require_present(nodes: list[Node]) -> None:
    if not all(node and slicer.mrmlScene.IsNodePresent(node) for node in nodes):
        raise DecompositionError("A volume that this needs was deleted from the scene.")
