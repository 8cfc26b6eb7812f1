"""Fits a line that may bend to a phantom's inserts. A straight one is the calibration itself."""

import dataclasses

import numpy as np

from ...core.arrays import Floats
from ...phantom.inserts import Insert
from ...physics.calibration import Calibration
from ...physics.materials import AIR_HU
from ...physics.response import Response

_ROUNDS = 20
_FLATTEST_SLOPE = 0.3
"""In scanned HU for each straight one. Beyond the brightest insert the curve stays this steep, to be invertible."""
_KNOTS = 13
_FAR_HU = 40_000.0


class Bend:
    """In each image, HU = water + offset + x + bend · x², where x is the solutes' straight sum."""

    def __init__(self, calibration: Calibration, inserts: list[Insert]) -> None:
        self._calibration = calibration
        inserts = [insert for insert in inserts if insert.content.material != "calcium"]
        amounts = np.array([[one.content.mg_ml_of(name) for name in ("HA", "iodine")] for one in inserts])
        measured = np.array([insert.hu for insert in inserts]) - calibration.water
        self._has_ha = bool(amounts[:, 0].any())
        self.slopes = np.array([calibration.ha, calibration.iodine]).T
        """By energy, HA's and iodine's."""
        self._offsets, self._bends, self._brightest_hu = np.zeros((3, 2))
        for energy in range(2):
            self._fit(energy, amounts, measured[:, energy])

    def applied(self, energy: int, straight_hu: Floats) -> Floats:
        """Return what the scanner shows above the calibration's water.

        Beyond the brightest insert it goes on straight.
        """
        known, bend = np.clip(straight_hu, 0, self._brightest_hu[energy]), self._bends[energy]
        beyond = max(2 * bend * self._brightest_hu[energy], _FLATTEST_SLOPE - 1) * np.maximum(straight_hu - known, 0)
        return straight_hu + bend * known**2 + beyond + self._offsets[energy] * np.clip(1 - straight_hu / AIR_HU, 0, 1)

    def response(self) -> Response:
        """Return the bend's inverse, with the calibration that holds once it is undone."""
        straight = [np.array([-_FAR_HU, AIR_HU, *np.linspace(0, top, _KNOTS), _FAR_HU]) for top in self._brightest_hu]
        scanned = [
            np.maximum.accumulate(self.applied(energy, hu) + water * np.clip(1 - hu / AIR_HU, 0, 1))
            for energy, (hu, water) in enumerate(zip(straight, self._calibration.water, strict=True))
        ]
        ha, iodine = self.slopes.T
        if not self._has_ha:
            ha_iodine, ha_water = self._calibration.ha_equivalent
            ha = ha_iodine * iodine + ha_water
        calibration = dataclasses.replace(self._calibration, iodine=tuple(iodine), ha=tuple(ha), water=(0, 0))
        return Response(np.round(scanned, 1).tolist(), np.round(straight, 1).tolist(), calibration)

    def _fit(self, energy: int, amounts: Floats, measured: Floats) -> None:
        present = amounts.any(axis=0)
        for _ in range(_ROUNDS):
            straight = amounts @ self.slopes[energy]
            design = np.column_stack([amounts[:, present], np.ones(len(straight)), straight**2])
            *slopes, self._offsets[energy], self._bends[energy] = np.linalg.lstsq(design, measured)[0]
            self.slopes[energy, present] = slopes
        self._brightest_hu[energy] = straight.max()
