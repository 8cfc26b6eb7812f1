"""The CT without skeleton, plaque and table, for a projection or a volume rendering of the vessels."""

import numpy as np

from ..core.arrays import Floats
from ..core.filters import dilate
from ..physics.materials import AIR_HU
from .measured import MeasuredSlice
from .monoenergetic import mixed
from .surroundings import Flag, has

_PLAQUE_MG_ML = 3.0
"""Of iodine equivalent, which is about 100 mg/mL of HA."""
_LUMEN_MG_ML, _LUMEN_SHARE_OF_MINERAL = 2.0, 0.5
"""A voxel is lumen if its iodine exceeds the first, and this share of what is read as mineral in it."""


def bone_removed(measured: MeasuredSlice) -> Floats:
    """The mixed image in HU, with air in their place. A voxel that is clearly enhanced always stays."""
    reading = measured.reading
    removed = dilate(measured.skeleton | (reading.mineral > _PLAQUE_MG_ML), 3) | has(measured.flags, Flag.OUTSIDE_BODY)
    is_lumen = (reading.iodine > _LUMEN_MG_ML) & (reading.iodine > _LUMEN_SHARE_OF_MINERAL * reading.mineral)
    return np.where(removed & ~is_lumen, np.float32(AIR_HU), mixed(measured))
