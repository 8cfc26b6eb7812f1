"""Fills a result's volumes, beginning with the slice in view."""

import itertools
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
import slicer

from ..core.arrays import Array
from ..core.grid import Grid
from ..core.limits import require_memory_for
from ..core.quantities import BONE
from ..decomposition.job import Job
from ..maps.table import Request, requests
from ..pair.layout import Layout
from .bone import adding_segmentation, follow, mask_of, use_segmentation
from .inputs import pair_reader
from .loading import separating
from .measurements import measurement_of, require_present
from .motion import keep_motion
from .phase import Phase
from .result import Result, parameter_attribute, set_saved
from .steps import Steps, through_slices, with_progress
from .view_nodes import viewed_voxel
from .volumes import Node, grid_of, image_from, remove, share_voxels


def decomposing(
    low: Node,
    high: Node | None,
    options: dict[str, Any],
    on_start: Callable[[Result], None] = lambda result: None,
    in_view: Sequence[Request] = (),
) -> Steps[Result]:
    """`options` are those of `decompose`, whose `bone` may also be a segmentation node.

    The maps `in_view` are made in the same pass, as far as they need no other slice. An error, or closing the
    generator, removes all that it has made.
    """
    low, high = yield from separating(low, high)
    read = pair_reader(low, high)
    segmentation = options["bone"] if isinstance(options.get("bone"), slicer.vtkMRMLSegmentationNode) else None
    if segmentation:
        Phase.of(low, high).require_own_patient(segmentation)
        options = options | {"bone": image_from(mask_of(segmentation, low), grid_of(low))}
    job = yield from with_progress(lambda report: Job(*read(), on_alignment=report, **options))
    require_present([low, high])
    grid, method = job.pair.grid, job.loaded.method
    also = [one for one in in_view if one.row.is_pointwise and method.only_measures]
    maps = {one.quantity: one for one in (*requests(method), *also) if one.quantity not in job.stored}
    require_memory_for([*maps, *job.stored], grid.size)
    result = Result.begin(low, high, job.provenance)
    try:
        outputs = [(one, _emptied(result, one, grid)) for one in maps.values()]
        stored = {quantity: _blank(grid, quantity.dtype) for quantity in job.stored}
        nodes = [result.node_of(one.row) for one in maps.values()]
        nodes += [result.add(quantity.key, quantity, array, grid) for quantity, array in stored.items()]
        slices = job.fill(job.measurement(stored), outputs, _viewed_first(job.pair.layout, low))
        on_start(result)
        yield from through_slices(slices, job.pair.layout.count, lambda: _redraw(nodes))
        if segmentation:
            use_segmentation(result, segmentation)
        elif BONE in stored:
            yield from adding_segmentation(result)
        if job.pair.alignment.field:
            keep_motion(result, job.pair.alignment.field)
        result.complete()
    except BaseException:
        result.remove()
        raise
    return result


def deriving(wanted: Sequence[tuple[Result, Request]]) -> Steps[None]:
    """Fill each result's one volume for that row of the table of maps anew, unless it is among the stored ones.

    The volumes are there after the first step. Closing the generator removes them.
    """
    wanted = [(result, asked) for result, asked in wanted if asked.quantity not in result.stored]
    fillers, count = [], 0
    voxels: dict[Node, Any] = {}
    try:
        for result in dict.fromkeys(result for result, _ in wanted):
            follow(result)
            measurement, own = measurement_of(result), [asked for one, asked in wanted if one == result]
            require_memory_for([asked.quantity for asked in own], measurement.grid.size)
            outputs = [(asked, _emptied(result, asked, measurement.grid)) for asked in own]
            voxels |= {node: node.GetImageData() for asked in own if (node := result.node_of(asked.row))}
            fillers.append(measurement.fill(outputs, _viewed_first(measurement.layout, result.iodine)))
            count += measurement.layout.count
        yield from through_slices(_in_turn(fillers), count, lambda: _redraw(list(voxels)))
    except BaseException:
        for node, own_voxels in voxels.items():
            # Unless newer work has taken the node over.
            if node.GetImageData() is own_voxels:
                remove(node)
        raise
    for node in voxels:
        set_saved(node, True)


def _emptied(result: Result, asked: Request, grid: Grid) -> Array:
    """The new voxels of the result's volume for this map."""
    array = _blank(grid, asked.quantity.dtype)
    if node := result.node_of(asked.row):
        set_saved(node, False)
        if not node.GetName().startswith(name := result.name_for(asked.quantity)):
            node.SetName(slicer.mrmlScene.GenerateUniqueName(name))
        share_voxels(node, array)
    else:
        node = result.add(asked.row.quantity.key, asked.quantity, array, grid)
    for key, value in asked.parameters.items():
        node.SetAttribute(parameter_attribute(key), repr(float(value)))
    return array


def _in_turn(fillers: list[Generator[int, None, None]]) -> Generator[int, None, None]:
    with ExitStack() as stack:
        for indices in itertools.zip_longest(*(stack.enter_context(closing(one)) for one in fillers)):
            yield from (index for index in indices if index is not None)


def _blank(grid: Grid, dtype: str) -> Array:
    return np.zeros(grid.size[::-1], dtype)


def _viewed_first(layout: Layout, volume: Node) -> list[int]:
    viewed = layout.slice_at(viewed_voxel(volume))
    return sorted(range(layout.count), key=lambda index: abs(index - viewed))


def _redraw(nodes: list[Node]) -> None:
    require_present(nodes)
    for node in nodes:
        slicer.util.arrayFromVolumeModified(node)
