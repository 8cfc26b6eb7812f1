"""Every map, and every method through the library at several sizes."""

from functools import partial

import numpy as np

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.maps.table import offered, request
from MaterialDecompositionLib.methods.table import METHODS

from .common import STUDY, seconds, table, volumes

SIZES = {"1 slice": (1, 512), "300": (300, 512), "30 of 1024²": (30, 1024)}


def timed(method, size):
    pair = volumes(*size)
    return seconds(lambda: decompose(*pair, method=method).images, 2)


def map_rows():
    maps = decompose(*volumes(STUDY))
    shown = np.zeros((STUDY, 512, 512), np.float32)
    for name in offered(maps.measurement.method):
        parameters = {"blood_iodine": 3.0, "haematocrit": 0.4} if name == "ecv" else {}
        one_slice = partial(maps.measurement.fill_slice, [(request(name, **parameters), shown)], STUDY // 2)
        yield name, 1000 * seconds(one_slice), seconds(partial(maps.derived, name, **parameters), 1)


def run():
    table("A map from a finished measurement", ["Map", "One slice, ms", f"{STUDY} slices, s"], map_rows())
    rows = ([one.label, *(timed(name, size) for size in SIZES.values())] for name, one in METHODS.items())
    table("The library, in seconds", ["Method", *SIZES], rows)
