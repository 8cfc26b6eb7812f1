"""A scanner whose CT numbers bend away from the straight line of its calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core.arrays import Floats
from .calibration import Calibration


@dataclass(frozen=True)
class Response:
    """A curve for each image, from the CT numbers that the scanner gives to those that the calibration expects."""

    scanned_hu: Sequence[Sequence[float]]
    straight_hu: Sequence[Sequence[float]]
    calibration: Calibration
    """The one that holds once the CT numbers are straight."""

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Return the response that `to_dict` turned into `stored`."""
        return cls(stored["scanned_hu"], stored["straight_hu"], Calibration.from_dict(stored["calibration"]))

    def to_dict(self) -> dict[str, Any]:
        """Return the curves and the calibration in the form in which weights store them."""
        return {
            "scanned_hu": self.scanned_hu,
            "straight_hu": self.straight_hu,
            "calibration": self.calibration.to_dict(),
        }

    def straightened(self, pair_hu: Floats) -> Floats:
        """Return the pair, along the first axis, as it would be without the bend."""
        curves = zip(pair_hu, self.scanned_hu, self.straight_hu, strict=True)
        return np.stack([np.interp(*curve) for curve in curves], dtype=np.float32)
