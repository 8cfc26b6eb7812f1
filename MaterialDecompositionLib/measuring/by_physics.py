"""The iodine that the two images show, whatever the method made of them."""

from ..core.arrays import Floats
from ..core.quantities import Quantity
from ..maps.measured import MeasuredSlice
from ..maps.table import Map, Request


def _iodine(measured: MeasuredSlice) -> Floats:
    return measured.reading.iodine


IODINE_BY_PHYSICS = Request(
    Map(Quantity("iodine_by_physics", "Iodine", "mg/mL", (0, 10), 0.01), _iodine, is_pointwise=True), {}
)
"""The one that monoenergetic images use, which has none of a linear method's error in dense tissue."""
