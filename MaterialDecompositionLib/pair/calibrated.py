"""The pair as its two channels, each slice under the calibration for the body's size there."""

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
        super().__init__(pair.layout, self._read)
        self.pair, self.calibration, self.sizes = pair, calibration, sizes
        self._response = response
        self._slopes = None if sizes is None else _slopes_at(calibration, sizes.diameters_mm)

    def diameter_mm(self, index: int) -> float:
        """That of the body which an axial slice's calibration holds for."""
        assert self.calibration.diameter_mm is not None
        return self.calibration.diameter_mm if self.sizes is None else float(self.sizes.diameters_mm[index])

    def _read(self, index: int) -> ChannelSlice:
        one = self.pair.slice(index)
        hu = self._response.straightened(one.hu) if self._response else one.hu
        if self._slopes is None:
            return ChannelSlice(self.calibration.equivalents(hu), one.lacking)
        slopes = self._slopes[:, index] if self.layout.is_axial else self._slopes[:, :, None]
        return ChannelSlice(self.calibration.equivalents(hu, iodine=slopes), one.lacking)


def _slopes_at(calibration: Calibration, diameters_mm: Floats) -> Floats:
    """Iodine's low and high slope at each diameter."""
    assert calibration.diameter_mm is not None
    ends = round(diameters_mm.min()), round(diameters_mm.max())
    knots = sorted({*ends, *range(*ends, _SLOPES_EVERY_MM), calibration.diameter_mm})
    slopes = np.transpose([calibration.carried_to(float(knot)).iodine for knot in knots])
    return np.array([np.interp(diameters_mm, knots, energy) for energy in slopes], np.float32)
