"""Every map, and every method through the library at several sizes, with its peak memory."""

from functools import partial

import numpy as np

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.maps.table import offered, request
from MaterialDecompositionLib.methods.table import METHODS

from .common import GIB, STUDY, seconds, seconds_and_peak_gib, table, volumes

SIZES = {"1 slice": (1, 512), "10 slices of 1024²": (10, 1024)}
MEMORY_METHODS = ("ls-md", "u-net", "context-net")
"""The one that stores the least, the one with the largest tiles, and the default."""


def timed(method, *size):
    pair = volumes(*size)
    return seconds(lambda: decompose(*pair, method=method).images, 2)


def study_run(method):
    """The seconds for a study, its peak memory in GiB, and how much of that is neither an input nor a map."""
    pair, maps = volumes(STUDY), []
    elapsed, peak_gib = seconds_and_peak_gib(lambda: maps.extend(decompose(*pair, method=method).images.values()))
    return elapsed, peak_gib, peak_gib - sum(voxels(image).nbytes for image in (*pair, *maps)) / GIB


def map_rows():
    maps = decompose(*volumes(STUDY))
    shown = np.zeros((STUDY, 512, 512), np.float32)
    for name in offered(maps.measurement.method):
        parameters = {"blood_iodine": 3.0, "haematocrit": 0.4} if name == "ecv" else {}
        one_slice = partial(maps.measurement.fill_slice, [(request(name, **parameters), shown)], STUDY // 2)
        yield name, 1000 * seconds(one_slice), seconds(partial(maps.derived, name, **parameters), 1)


def run():
    # Memory comes first, since the allocator keeps some of what the large slices take.
    header = ["Method", "s", "Peak GiB", "GiB beyond the inputs and the maps"]
    table(f"The library on {STUDY} slices", header, ([METHODS[one].label, *study_run(one)] for one in MEMORY_METHODS))
    rows = ([one.label, *(timed(name, *size) for size in SIZES.values())] for name, one in METHODS.items())
    table("The library at other sizes, in seconds", ["Method", *SIZES], rows)
    table("A map from a finished measurement", ["Map", "One slice, ms", f"{STUDY} slices, s"], map_rows())
