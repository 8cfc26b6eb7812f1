"""The calibrated pair with all that is found from it rather than by a method."""

from functools import cached_property

from ..core.arrays import Floats
from ..pair.calibrated import CalibratedPair
from ..pair.hardening import Hardening
from .bone import BoneFinder


class CalibratedScan:
    """Without `hardening`, the channels stay as the calibration gives them."""

    def __init__(self, pair: CalibratedPair, hardening: Hardening | None = None) -> None:
        self.pair, self.hardening = pair, hardening

    @cached_property
    def bone(self) -> BoneFinder:
        """It loads its network when it is first asked for a slice."""
        return BoneFinder(self.pair)

    def without_hardening(self, channels: Floats, index: int) -> Floats:
        """Of a slice, at any resolution."""
        return self.hardening.removed_from(channels, index) if self.hardening else channels
