"""From the two channels to iodine, HA and soft tissue, voxel by voxel.

Two numbers cannot give three materials. What the channels show beyond unenhanced tissue is either iodine or mineral:

- It is iodine wherever the tissue that this leaves could be a body's own.
- It is mineral in the skeleton, and where it would leave tissue denser than any clot. Even there, it is iodine as far
  as mineral would leave something lighter than water, or than fat in the skeleton.
- Where both are possible, the one that is not shown is kept as the other reading.
"""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Floats, Mask
from ..core.filters import at_least, box_mean, local_minimum, ramp
from ..core.lazy import per_slice_property
from ..physics import tissues
from ..physics.calibration import Calibration
from ..physics.materials import IODINE_HU_AT_70_KEV, PURE_HA, PURE_WATER, near_70_kev, solute_volume
from .surroundings import Flag, has

# Water equivalents, in HU. A ramp is (start, width).
_TOO_DENSE_FOR_TISSUE = (78.0, 12.0)
"""A fresh clot has 76."""
_SURELY_BOTH = (80.0, 30.0)
_LIGHTEST_SOLVENT = (-40.0, 25.0)
"""What mineral outside the skeleton may lie in: water, or tissue with some fat."""
_LIGHTEST_MARROW_HU = -65.0
_DENSER_THAN_USUAL = (55.0, 6.0)
"""Around 60 HU, from where a faint calcification is as likely as enhancement."""
_ORDINARY_SOLVENT = (-25.0, 20.0)
_SOLID_SOLVENT = (5.0, 15.0)
"""Brain or muscle. Asking for these keeps one reading for a mass that clearly enhances inside a calcified rim."""
_ENHANCING_TISSUE_HU = 55.0

_RATIO_LEEWAY = 0.04
"""A calibration's ratio may be off by this share of the low slope, which moves the water equivalent with the iodine."""
_LEEWAY_FROM_MG_ML = 2.0
_TOO_ENHANCED_FOR_FAT_MG_ML = (9.0, -4.0)
"""Fat takes up little iodine. What holds this much and reads lighter than water is a solution under a leaning ratio."""
_SURELY_MINERAL_MG_ML = 4.0
_BLUR_REACH_PX = 5
_BLUR_PER_STEP = 1.3
"""The darkest neighbour holds a little of the blur too."""
_SOLVENT_HU_PER_NOISE = 60.0
"""One and a half SDs of the solvent's water equivalent, for each mg/mL of noise in the iodine equivalent."""
_MARROW_MG_ML_PER_HU = (tissues.MUSCLE_MG_ML - tissues.FAT_MG_ML) / (tissues.MUSCLE_HU - tissues.FAT_HU)
_MARROW_AT_0_HU_MG_ML = tissues.MUSCLE_MG_ML - _MARROW_MG_ML_PER_HU * tissues.MUSCLE_HU
"""Marrow lies on the line from fat to muscle."""


@dataclass(frozen=True)
class Reading:
    """The maps of some voxels, each in mg/mL and worked out when first asked for."""

    channels: Floats
    skeleton: Mask
    flags: Array
    calibration: Calibration
    iodine_sd: Floats | float = 0.0
    """The noise that is left in the iodine equivalent."""

    @per_slice_property
    def iodine(self) -> Floats:
        """Iodine in mg/mL, which is never below 0."""
        return at_least(self.solutes - self.mineral, 0)

    @per_slice_property
    def ha(self) -> Floats:
        """HA in mg/mL. In the skeleton, it includes the mineral that the marrow's fat hides."""
        ha_iodine = self.calibration.ha_equivalent[0]
        # Mineral in water is as dense as blood, but lacks the baseline that was taken off for that.
        in_water = tissues.BLOOD_MG_ML * ramp(self.solvent_hu, tissues.MUSCLE_HU, -tissues.MUSCLE_HU)
        ha = (self.mineral + in_water * ramp(self.mineral, 0, _SURELY_MINERAL_MG_ML)) / ha_iodine
        if self.skeleton.any():
            solutes, water_hu = (self.channels[0] - self.iodine)[self.skeleton], self.channels[1][self.skeleton]
            # No marrow is lighter than fat, or denser than muscle.
            limits = ((solutes - baseline) / ha_iodine for baseline in (tissues.MUSCLE_MG_ML, tissues.FAT_MG_ML))
            is_airy = has(self.flags[self.skeleton], Flag.NEAR_GAS) & (water_hu < tissues.FAT_HU)
            ha[self.skeleton] = np.where(
                is_airy, solutes / ha_iodine, np.clip(self.ha_in_marrow[self.skeleton], *limits)
            )
        return np.clip(ha, 0, PURE_HA, out=ha)

    @per_slice_property
    def ha_in_marrow(self) -> Floats:
        """What it takes to move the voxel, without its iodine, onto the line from fat through muscle."""
        ha_iodine, ha_water = self.calibration.ha_equivalent
        above_line = self.channels[0] - self.iodine - _MARROW_AT_0_HU_MG_ML - _MARROW_MG_ML_PER_HU * self.channels[1]
        return above_line / (ha_iodine - _MARROW_MG_ML_PER_HU * ha_water)

    @per_slice_property
    def soft_tissue(self) -> Floats:
        """Water, blood and fat."""
        free = at_least(1 - solute_volume(self.ha, self.iodine), 0)
        tissue_hu = self.channels[1] - self.calibration.ha_equivalent[1] * self.ha
        return np.clip(PURE_WATER * free + tissues.excess_density(tissue_hu), 0, tissues.DENSEST_MG_ML * free)

    @per_slice_property
    def other_iodine(self) -> Floats:
        """The iodine of the reading that was not chosen. It is `iodine` itself where only one is possible."""
        water_hu = self.channels[1]
        # Enhancing tissue of the usual density would look the same, with just the mineral that it needs.
        least_mineral = at_least(water_hu - _ENHANCING_TISSUE_HU, 0) / self._hu_per_mg_ml
        in_tissue = at_least(self.solutes - least_mineral, 0) - self.iodine
        np.multiply(
            in_tissue, ramp(water_hu - self._leeway_hu, *_DENSER_THAN_USUAL), out=in_tissue, where=in_tissue < 0
        )
        # So would mineral in ordinary tissue, with no iodine. Beside bone, even a little is likely.
        is_blur = has(self.flags, Flag.BESIDE_MINERAL) * ramp(self.solvent_hu, *_SOLID_SOLVENT)
        is_likely = np.maximum(ramp(water_hu, *_DENSER_THAN_USUAL), is_blur)
        without = -self.iodine * is_likely * ramp(self.solvent_hu, *_ORDINARY_SOLVENT)
        return self.iodine + np.where(np.abs(in_tissue) > -without, in_tissue, without)

    @property
    def owed_to_fat(self) -> Floats:
        """The part of `iodine` that rests on the voxel being fat, rather than tissue with a little gas."""
        return np.minimum(self.iodine, at_least(self.solutes - self.channels[0], 0))

    @per_slice_property
    def solvent_hu(self) -> Floats:
        """The water equivalent that is left if there is no iodine."""
        return self.channels[1] - self._hu_per_mg_ml * self.channels[0]

    @property
    def _hu_per_mg_ml(self) -> float:
        """Mineral's water equivalent for each mg/mL of its iodine equivalent."""
        ha_iodine, ha_water = self.calibration.ha_equivalent
        return ha_water / ha_iodine

    @per_slice_property
    def _leeway_hu(self) -> Floats:
        return at_least(self.channels[0] - _LEEWAY_FROM_MG_ML, 0) * (_RATIO_LEEWAY * self.calibration.iodine[0])

    @per_slice_property
    def solutes(self) -> Floats:
        """The iodine equivalent above that of unenhanced tissue."""
        fat_allowed = ramp(self.channels[0], *_TOO_ENHANCED_FOR_FAT_MG_ML)
        fat_allowed *= ~has(self.flags, Flag.NEAR_GAS)
        baseline = tissues.baseline(self.channels[1], fat_allowed=fat_allowed, leeway_hu=self._leeway_hu)
        return at_least(self.channels[0] - baseline, 0)

    @per_slice_property
    def mineral(self) -> Floats:
        """The part of the iodine equivalent that is read as mineral."""
        water_hu, solutes = self.channels[1], self.solutes
        allowed_hu = self.solvent_hu + self._leeway_hu + _SOLVENT_HU_PER_NOISE * self.iodine_sd
        mineral = ramp(water_hu, *_TOO_DENSE_FOR_TISSUE) * ramp(allowed_hu, *_LIGHTEST_SOLVENT) * solutes
        in_blood = ramp(water_hu - self._leeway_hu, *_SURELY_BOTH) * (water_hu - tissues.BLOOD_HU)
        np.maximum(mineral, in_blood / self._hu_per_mg_ml, out=mineral)

        # A voxel beside mineral holds some of its blur, which makes it brighter than its darkest neighbour.
        at_70_kev = near_70_kev(self.channels)
        above_neighbours = at_70_kev - at_least(local_minimum(at_70_kev, 3), tissues.FAT_AT_70_KEV_HU)
        above_neighbours *= _BLUR_PER_STEP / (self._hu_per_mg_ml + IODINE_HU_AT_70_KEV)
        np.maximum(mineral, np.minimum(box_mean(mineral, _BLUR_REACH_PX), above_neighbours), out=mineral)

        if self.skeleton.any():
            beyond_marrow = np.maximum(_LIGHTEST_MARROW_HU - allowed_hu[self.skeleton], 0) / self._hu_per_mg_ml
            beyond_marrow[has(self.flags[self.skeleton], Flag.NEAR_GAS)] = 0
            mineral[self.skeleton] = np.maximum(mineral[self.skeleton], solutes[self.skeleton] - beyond_marrow)
        np.copyto(mineral, solutes, where=has(self.flags, Flag.OUTSIDE_BODY))
        return np.minimum(mineral, solutes, out=mineral)
