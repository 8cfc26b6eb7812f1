"""Reads maps in regions a slab of slices at a time, so that a long region does not cost a whole volume for each map."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from ..core.arrays import Array
from ..core.parallel import in_parallel
from ..decomposition.measurement import Measurement
from ..maps.table import Request
from ..reading.regions import Region

Summary = TypeVar("Summary")

_VOXELS_AT_ONCE = 32 * 512 * 512


def summarised(
    regions: Sequence[Region],
    measurement: Measurement,
    asked: Sequence[Request],
    summarise: Callable[[Region, list[Array]], Summary],
) -> list[Summary]:
    """What `summarise` makes of each region and each map's values in it. Regions share the slices that are computed."""
    axis, thickness = measurement.layout.axes[0], _thickness(measurement, asked)
    slabs = [_slabs_of(region.box[axis], thickness) for region in regions]
    gathered: dict[int, list[list[Array]]] = {number: [] for number in range(len(regions))}
    summaries: dict[int, Summary] = {}

    def read(ready: Measurement, parts: dict[int, Region], number: int) -> None:
        gathered[number].append(ready.values(asked, parts[number]))
        if len(gathered[number]) == len(slabs[number]):
            summaries[number] = summarise(regions[number], _joined(gathered.pop(number)))

    for slab in sorted({slab for own in slabs for slab in own}):
        within = slice(slab * thickness, (slab + 1) * thickness)
        parts = {number: _part(regions[number], axis, within) for number, own in enumerate(slabs) if slab in own}
        list(in_parallel(partial(read, measurement.ready_for(asked, parts.values()), parts), parts))
    return [summaries[number] for number in range(len(regions))]


def _thickness(measurement: Measurement, asked: Sequence[Request]) -> int:
    """In slices. If no map needs whole slices, there is one slab, and so no region's values wait for the next."""
    layout = measurement.layout
    return max(_VOXELS_AT_ONCE // math.prod(layout.shape), 1) if measurement.by_whole_slices(asked) else layout.count


def _slabs_of(span: slice, thickness: int) -> range:
    """The numbers of those that it reaches into. An empty span has one too."""
    return range(span.start // thickness, max(span.stop - 1, span.start) // thickness + 1)


def _part(region: Region, axis: int, within: slice) -> Region:
    span, box, cut = region.box[axis], list(region.box), [slice(None)] * 3
    box[axis] = slice(max(span.start, within.start), min(span.stop, within.stop))
    cut[axis] = slice(box[axis].start - span.start, box[axis].stop - span.start)
    return replace(region, box=tuple(box), mask=region.mask[tuple(cut)])


def _joined(slabs: list[list[Array]]) -> list[Array]:
    return slabs[0] if len(slabs) == 1 else [np.concatenate(parts) for parts in zip(*slabs, strict=True)]
