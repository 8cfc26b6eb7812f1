"""The pair as its two channels, each slice under the calibration for the body's size there."""

from functools import partial

import numpy as np

from ..core.arrays import Floats
from ..physics.calibration import Calibration
from ..physics.response import Response
from .channel_volume import ChannelSlice, ChannelVolume
from .prepared import PreparedPair
from .size_profile import SizeProfile

_SLOPES_EVERY_MM = 25


class CalibratedPair(ChannelVolume):
    """Without `sizes`, the calibration serves every slice as it is. A `response` straightens the CT numbers first."""

    def __init__(
        self,
        pair: PreparedPair,
        calibration: Calibration,
        sizes: SizeProfile | None = None,
        response: Response | None = None,
    ) -> None:
        slopes = None if sizes is None else _slopes_at(calibration, sizes.diameters_mm)
        super().__init__(pair.layout, partial(_read, pair, calibration, slopes, response))
        self.pair, self.calibration, self.sizes = pair, calibration, sizes

    def diameter_mm(self, index: int) -> float:
        """The water-equivalent diameter of the body that an axial slice's calibration holds for."""
        assert self.calibration.diameter_mm is not None
        return self.calibration.diameter_mm if self.sizes is None else float(self.sizes.diameters_mm[index])


def _read(
    pair: PreparedPair, calibration: Calibration, slopes: Floats | None, response: Response | None, index: int
) -> ChannelSlice:
    one = pair.slice(index)
    hu = response.straightened(one.hu) if response else one.hu
    if slopes is not None:
        slopes = slopes[:, index] if pair.layout.is_axial else slopes[:, :, None]
    return ChannelSlice(calibration.equivalents(hu, iodine=slopes), one.lacking)


def _slopes_at(calibration: Calibration, diameters_mm: Floats) -> Floats:
    """Iodine's low and high slope at each diameter."""
    assert calibration.diameter_mm is not None
    ends = round(diameters_mm.min()), round(diameters_mm.max())
    knots = sorted({*ends, *range(*ends, _SLOPES_EVERY_MM), calibration.diameter_mm})
    slopes = np.transpose([calibration.carried_to(float(knot)).iodine for knot in knots])
    return np.array([np.interp(diameters_mm, knots, energy) for energy in slopes], np.float32)
