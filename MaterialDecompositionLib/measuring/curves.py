"""A region's CT number against energy."""

from collections.abc import Iterable

import numpy as np

from ..core.quantities import IODINE_EQUIVALENT, VALID, WATER_EQUIVALENT
from ..decomposition.measurement import Measurement
from ..maps.monoenergetic import ct_number
from ..maps.table import request
from ..physics.energy import Monoenergetic
from ..reading.regions import Region
from .by_physics import IODINE_BY_PHYSICS
from .slabs import summarised


def spectral_curve(region: Region, measurement: Measurement, kev: Iterable[float]) -> list[float]:
    """The region's mean CT number at each energy. Empty if it has no valid voxel."""
    asked = [request(quantity.key) for quantity in (VALID, IODINE_EQUIVALENT, WATER_EQUIVALENT)]
    ((valid, *values),) = summarised([region], measurement, [*asked, IODINE_BY_PHYSICS], lambda _, values: values)
    if not valid.any():
        return []
    means = np.array([one[valid > 0].mean(dtype=np.float64) for one in values])
    return [float(ct_number(means[:2], means[2], measurement.calibration, Monoenergetic(one))) for one in kev]
