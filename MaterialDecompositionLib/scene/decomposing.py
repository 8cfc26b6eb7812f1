"""Fills a result's volumes, beginning with the slice in view."""

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer

from ..core.grid import Grid
from ..core.quantities import BONE
from ..decomposition.job import Job
from ..maps.table import Request, requests
from ..pair.layout import Layout
from .bone import add_segmentation, follow, mask_of, use_segmentation
from .inputs import pair_reader, separating
from .measurements import measurement_of, require_present
from .result import Result, parameter_attribute, set_saved
from .steps import Steps, in_background, through_slices
from .views import viewed_voxel
from .volumes import Node, grid_of, image_from, remove, share_voxels


def decomposing(
    low: Node, high: Node | None, options: dict[str, Any], on_start: Callable[[Result], None] = lambda _: None
) -> Steps[Result]:
    """`options` are those of `decompose`, whose `bone` may also be a segmentation node.

    An error, or closing the generator, removes all that it has made.
    """
    low, high = yield from separating(low, high)
    read = pair_reader(low, high)
    segmentation = options["bone"] if isinstance(options.get("bone"), slicer.vtkMRMLSegmentationNode) else None
    if segmentation:
        options = options | {"bone": image_from(mask_of(segmentation, low), grid_of(low))}
    job = yield from in_background(lambda: Job(*read(), **options))
    require_present([low, high])
    grid, maps = job.pair.grid, [one for one in requests(job.loaded.method) if one.quantity not in job.stored]
    arrays = {quantity: _blank(grid, quantity.dtype) for quantity in (*(one.quantity for one in maps), *job.stored)}
    measurement = job.measurement({quantity: arrays[quantity] for quantity in job.stored})
    result = Result.begin(low, high, job.provenance)
    try:
        nodes = [result.add(quantity.key, quantity, array, grid) for quantity, array in arrays.items()]
        slices = job.fill(
            measurement, [(one, arrays[one.quantity]) for one in maps], _viewed_first(job.pair.layout, low)
        )
        on_start(result)
        yield from through_slices(slices, job.pair.layout.count, lambda: _redraw(nodes))
        if segmentation:
            use_segmentation(result, segmentation)
        elif BONE in arrays:
            add_segmentation(result)
        result.complete()
    except BaseException:
        result.remove()
        raise
    return result


def deriving(result: Result, asked: Request, on_start: Callable[[Node], None] = lambda _: None) -> Steps[Node]:
    """The result's one volume for this row of the table of maps, filled anew unless it is among the stored ones."""
    follow(result)
    if node := result.stored.get(asked.quantity):
        on_start(node)
        return node
    measurement, role = measurement_of(result), asked.row.quantity.key
    array = _blank(measurement.grid, asked.quantity.dtype)
    slices = measurement.fill([(asked, array)], _viewed_first(measurement.layout, result.iodine))
    if node := result.record.GetNodeReference(role):
        set_saved(node, False)
        node.SetName(result.name_for(asked.quantity))
        share_voxels(node, array)
    else:
        node = result.add(role, asked.quantity, array, measurement.grid)
    for name, value in asked.parameters.items():
        node.SetAttribute(parameter_attribute(name), repr(float(value)))
    own_voxels = node.GetImageData()
    try:
        on_start(node)
        yield from through_slices(slices, measurement.layout.count, lambda: _redraw([node]))
    except BaseException:
        # Unless a newer energy has taken the node over.
        if node.GetImageData() is own_voxels:
            remove(node)
        raise
    set_saved(node, True)
    return node


def _blank(grid: Grid, dtype: str) -> Any:
    return np.zeros(grid.size[::-1], dtype)


def _viewed_first(layout: Layout, volume: Node) -> list[int]:
    viewed = layout.slice_at(viewed_voxel(volume))
    return sorted(range(layout.count), key=lambda index: abs(index - viewed))


def _redraw(nodes: list[Node]) -> None:
    require_present(nodes)
    for node in nodes:
        slicer.util.arrayFromVolumeModified(node)
