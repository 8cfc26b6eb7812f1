"""Every map, and every method through the library at several sizes, with its peak memory."""

from functools import partial

import numpy as np

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.maps.table import offered, request
from MaterialDecompositionLib.methods.table import METHODS

from .common import GIB, STUDY, seconds, seconds_and_peak_gib, table, volumes

LARGE_SLICES = 10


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
    times, memory = [], []
    for name, method in METHODS.items():
        one_slice = timed(name, 1)
        study, *gib = study_run(name)
        times.append([method.label, one_slice, study])
        memory.append([method.label, *gib])
    # The large slices come last, since the allocator keeps some of their memory.
    times = [[*row, timed(name, LARGE_SLICES, 1024)] for name, row in zip(METHODS, times, strict=True)]
    table("The library, in seconds", ["Method", "1 slice", f"{STUDY} slices", f"{LARGE_SLICES} slices of 1024²"], times)
    table(f"The library on {STUDY} slices, in GiB", ["Method", "Peak", "Beyond the inputs and the maps"], memory)
    table("A map from a finished measurement", ["Map", "One slice, ms", f"{STUDY} slices, s"], map_rows())
