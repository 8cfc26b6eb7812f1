"""Every method through the library, from one slice to ten times a usual study."""

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.methods.table import METHODS

from .common import seconds, table, volumes

SIZES = {"1 slice": (1, 512), "300": (300, 512), "1,200": (1200, 512), "30 of 1024²": (30, 1024)}


def timed(method, size):
    pair = volumes(*size)
    return seconds(lambda: decompose(*pair, method=method), 2)


def run():
    rows = ([one.label, *(timed(name, size) for size in SIZES.values())] for name, one in METHODS.items())
    table("The library, in seconds", ["Method", *SIZES], rows)
    table(
        "3,000 slices, in seconds",
        ["Method", "s"],
        ([METHODS[name].label, timed(name, (3000, 512))] for name in ("context-net", "ls-md")),
    )
