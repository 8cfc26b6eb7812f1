"""A region's CT number against energy."""

from collections.abc import Iterable

import numpy as np

from ..core.arrays import Floats
from ..core.quantities import IODINE_EQUIVALENT, VALID, WATER_EQUIVALENT, Quantity
from ..decomposition.measurement import Measurement
from ..maps.measured import MeasuredSlice
from ..maps.monoenergetic import ct_number
from ..maps.table import Map, Request, request
from ..physics.energy import Monoenergetic
from ..reading.regions import Region


def _iodine_by_physics(measured: MeasuredSlice) -> Floats:
    return measured.reading.iodine


_IODINE = Request(
    Map(Quantity("iodine_by_physics", "Iodine", "mg/mL", (0, 10), 0.01), _iodine_by_physics, is_local=True), {}
)
"""The one that monoenergetic images use, which has none of a linear method's error in dense tissue."""


def spectral_curve(region: Region, measurement: Measurement, kev: Iterable[float]) -> list[float]:
    """The region's mean CT number at each energy. Empty if it has no valid voxel."""
    asked = [request(quantity.key) for quantity in (VALID, IODINE_EQUIVALENT, WATER_EQUIVALENT)]
    valid, *values = measurement.values([*asked, _IODINE], region)
    if not valid.any():
        return []
    means = np.array([one[valid > 0].mean(dtype=np.float64) for one in values])
    return [float(ct_number(means[:2], means[2], measurement.calibration, Monoenergetic(one))) for one in kev]
