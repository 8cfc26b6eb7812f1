"""Cuts a slice into tiles or bands for a network. Their outputs together are what the whole slice would give."""

import itertools
import math

import numpy as np
from torch import Tensor

from ..core.arrays import Floats, Mask
from ..core.spans import box_of, span_of
from .bands import Bands, Model
from .table import Architecture
from .tensors import as_array

_STEP_PX = 16
"""Pieces come in multiples of this. All networks pool within it, and oneDNN writes new code for every new shape."""


def in_tiles(model: Model, architecture: Architecture, tile_px: int, source: Tensor) -> Floats:
    """The model's outputs, in as few tiles as cover the slice."""
    _, _, height, width = source.shape
    outputs = np.empty((architecture.outputs, height, width), np.float32)
    reach = architecture.reach_px
    for rows, columns in itertools.product(_parts(height, tile_px), _parts(width, tile_px)):
        top, left = max(rows.start - reach, 0), max(columns.start - reach, 0)
        tile = model(source[:, :, top : rows.stop + reach, left : columns.stop + reach])[0]
        inner = tile[:, rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
        outputs[:, rows, columns] = as_array(inner)
    return outputs


def in_bands(model: Model, architecture: Architecture, tile_px: int, source: Tensor, needed: Mask) -> Floats:
    """The model's outputs from each row's first pixel that is `needed` to its last, and 0 elsewhere."""
    outputs = np.zeros((architecture.outputs, *needed.shape), np.float32)
    if not needed.any():
        return outputs
    reach = architecture.reach_px
    rows, columns = box_of(needed, margin=reach, multiple=_STEP_PX)
    steps_in_cache = round(tile_px**2 / (columns.stop - columns.start) / _STEP_PX)
    height = _STEP_PX * max(steps_in_cache, reach // _STEP_PX + 1)
    bands, done = Bands(), rows.start
    for top, bottom in itertools.pairwise([*range(rows.start, rows.stop, height), rows.stop]):
        if (nearby := needed[max(top - reach, 0) : bottom + reach].any(axis=0)).any():
            columns = span_of(nearby, margin=reach, multiple=_STEP_PX)
        band = as_array(bands.run(model, source[:, :, top:bottom, columns], columns, is_last=bottom == rows.stop)[0])
        outputs[:, done : done + band.shape[1], columns] = band
        done += band.shape[1]
    for row, first, beyond in zip(outputs.swapaxes(0, 1), *_ends(needed), strict=True):
        row[:, :first] = row[:, beyond:] = 0
    return outputs


def _parts(length: int, longest: int) -> list[slice]:
    """As few as cover the length, and about equal."""
    each = _STEP_PX * math.ceil(length / math.ceil(length / longest) / _STEP_PX)
    return [slice(first, min(first + each, length)) for first in range(0, length, each)]


def _ends(needed: Mask) -> tuple[list[int], list[int]]:
    """For each row, where its needed pixels start and where they stop. Both are 0 if it has none."""
    stops = (needed.shape[1] - needed[:, ::-1].argmax(axis=1)) * needed.any(axis=1)
    return needed.argmax(axis=1).tolist(), stops.tolist()
