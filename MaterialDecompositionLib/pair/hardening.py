"""Beam hardening by what each ray crosses, which a calibration for the body's size alone leaves in the channels.

Iodine and bone show less along a ray that crosses more water, iodine or bone. So dense objects read low, darken the
tissue between them, and brighten that beside them, as a skull does the brain. This follows from the image by physics.
Scanners remove different shares of it themselves, so the share that is left is measured on the scan's own streaks.
"""

from functools import cache

import numpy as np
from scipy import fft

from ..core.arrays import Floats
from ..core.filters import box_mean, erode, ramp, resized
from ..core.grid import probe_indices
from ..core.parallel import in_parallel
from ..physics import tissues
from ..physics.calibration import Calibration
from ..physics.energy import parse_energy
from ..physics.materials import AIR_HU, IODINE_HU_AT_70_KEV, PURE_WATER, near_70_kev, solute_volume
from ..physics.rays import apparent_water_mm
from ..simulation.projector import projector
from ..simulation.scanner import ramp_filter
from .calibrated import CalibratedPair

_GRID_PX, _VIEWS = 88, 72
_HEAD_GRID_PX, _LARGEST_HEAD_MM = 128, 230.0
"""Hardening falls off within millimetres of a skull, which the usual grid is too coarse to follow."""
_SHARPENING = 0.8
"""Undoes the blur of shrinking a slice, which would thin out a skull."""
_MINERAL_FROM_HU, _MINERAL_WIDTH_HU = 60.0, 30.0
"""Where the water equivalent turns a voxel's solute from iodine into HA. The two harden a beam nearly alike."""
_FAINTEST_EDGE_MG_ML = 0.6

_EXPECTED_SHARE, _SHARE_SD, _LARGEST_SHARE = 0.7, 0.4, 1.3
_PLAIN_TISSUE_HU = (-130, 70)
"""At 70 keV. Only there are streaks told from iodine."""
_PIXELS_PER_OBSERVATION = 6
"""Neighbouring pixels share their anatomy, and so count for less than one each."""


class Hardening:
    """What hardening adds to an axial pair's channels. `share` scales it, and is measured if it is not given."""

    def __init__(self, pair: CalibratedPair, share: float | None = None) -> None:
        assert pair.calibration.energies is not None
        self._pair, self._energies = pair, [parse_energy(energy) for energy in pair.calibration.energies]
        self._body_mm = pair.pair.sizes.diameters_mm
        extent_mm = np.multiply(pair.shape, pair.layout.pixel_mm)
        self._grid_px = _HEAD_GRID_PX if self._body_mm.min() < _LARGEST_HEAD_MM else _GRID_PX
        self._pixel_mm = float(extent_mm.max() / self._grid_px)
        self._shape = tuple(np.maximum(np.rint(extent_mm / self._pixel_mm), 1).astype(int).tolist())
        self._of_key = cache(self._model)
        self.share = self._measured_share() if share is None else share

    def removed_from(self, equivalents: Floats, index: int) -> Floats:
        """A slice's channels, measured or as scanned, as if every ray were as hard as the calibration expects."""
        if not self.share:
            return equivalents
        corrected = np.empty_like(equivalents)
        for channel, parts in enumerate(self._pair.between_keys(index, self._of_key)):
            gain, rest = (resized(self.share * part, equivalents.shape[1:]) for part in parts)
            np.subtract(equivalents[channel], gain * equivalents[0] + rest, out=corrected[channel])
        return corrected

    def _small(self, index: int) -> Floats:
        return np.stack([resized(channel, self._shape) for channel in self._pair.coarse(index)])

    def _model(self, index: int) -> Floats:
        """For each channel, its error as a gain on the iodine equivalent and a rest, so that edges stay sharp."""
        small = self._small(index)
        small = np.stack([one + _SHARPENING * (one - box_mean(one, 3)) for one in small])
        errors = self._errors(small, index)
        # Projecting has blurred the errors about this much.
        solutes = 0.35 * small[0] + 0.65 * box_mean(small[0], 3)
        mean = box_mean(solutes, 5)
        variance = box_mean(solutes**2, 5) - mean**2 + _FAINTEST_EDGE_MG_ML**2
        gains = [box_mean((box_mean(error * solutes, 5) - box_mean(error, 5) * mean) / variance, 3) for error in errors]
        return np.array([(gain, error - gain * solutes) for gain, error in zip(gains, errors, strict=True)], np.float32)

    def _errors(self, small: Floats, index: int) -> Floats:
        """Scan the slice again, and reconstruct what its rays show beyond the straight lines of physics."""
        diameter_mm = self._pair.diameter_mm(index)
        physics = Calibration.for_energies(*self._energies, diameter_mm=round(diameter_mm))
        rows, columns = self._shape
        images = np.zeros((self._grid_px, self._grid_px, 3), np.float32)
        images[:rows, :columns] = _materials(small, physics)
        rays = projector(self._grid_px, _VIEWS)
        integrals = self._pixel_mm * (rays.T @ images.reshape(-1, 3))
        # A cropped body lacks some of its water in the image.
        in_view_mm = 2 * self._pixel_mm * np.sqrt(np.maximum(1 - small[1] / AIR_HU, 0).sum() / np.pi)
        integrals[:, 0] += PURE_WATER * max(self._body_mm[index] - in_view_mm, 0)

        water, iodine, ha = integrals.T
        errors_hu = np.stack(
            [
                PURE_WATER * (apparent_water_mm(energy, integrals) - solute_volume(ha, iodine))
                - water
                - per_iodine * iodine
                - per_ha * ha
                for energy, per_iodine, per_ha in zip(self._energies, physics.iodine, physics.ha, strict=True)
            ]
        ).reshape(2, _VIEWS, -1)
        length = errors_hu.shape[-1]
        filtered = fft.irfft(fft.rfft(physics.equivalents(errors_hu), 2 * length) * ramp_filter(2 * length))[
            ..., :length
        ]
        errors = rays @ np.ascontiguousarray(filtered.reshape(2, -1).T, np.float32) * (np.pi / _VIEWS / self._pixel_mm)
        return errors.T.reshape(2, self._grid_px, self._grid_px)[:, :rows, :columns]

    def _measured_share(self) -> float:
        """Regress plain tissue's iodine equivalent on the streaks that are predicted there."""
        step = self._pair.key_step
        keys = sorted({index - index % step for index in probe_indices(self._pair.layout.count)})
        predicted, seen = np.concatenate(list(in_parallel(self._streaks_in_tissue, keys)), axis=1)
        share, precision = _EXPECTED_SHARE, 1 / _SHARE_SD**2
        for _ in range(5 * bool(len(seen))):
            residuals = seen - share * predicted
            sd = max(1.48 * float(np.median(np.abs(residuals))), 0.02)
            # Enhancement and edges are outliers.
            weights = 1 / (sd**2 + residuals**2 / 4) / (_PIXELS_PER_OBSERVATION * np.sqrt(len(keys)))
            share = ((weights * predicted * seen).sum() + precision * _EXPECTED_SHARE) / (
                (weights * predicted**2).sum() + precision
            )
        return round(float(np.clip(share, 0, _LARGEST_SHARE)), 2)

    def _streaks_in_tissue(self, index: int) -> Floats:
        """(predicted, seen), each less its median in fat and in other tissue."""
        small = self._small(index)
        at_70_kev = box_mean(near_70_kev(small), 3)
        is_plain = (at_70_kev > _PLAIN_TISSUE_HU[0]) & (at_70_kev < _PLAIN_TISSUE_HU[1])
        is_fat = at_70_kev < tissues.FAT_AT_70_KEV_HU / 2
        gain, rest = self._of_key(index)[0]
        # A pixel's own noise and iodine are in both, so only what comes from elsewhere is compared.
        both = np.stack([box_mean(rest + gain * tissues.FAT_MG_ML * is_fat, 3), box_mean(small[0], 3)])
        parts = [both[:, erode(is_plain & kind, 3)] for kind in (is_fat, ~is_fat)]
        return np.concatenate(
            [part - np.median(part, axis=1, keepdims=True) if part.size else part for part in parts], axis=1
        )


def _materials(equivalents: Floats, calibration: Calibration) -> Floats:
    """mg/mL of water, iodine and HA, along the last axis. Fat counts as water that lacks HA."""
    solutes, water_hu = equivalents
    ha_iodine, ha_water = calibration.ha_equivalent
    # Hardening itself lowers a bone's iodine equivalent and raises its water equivalent, but hardly their blend.
    ha = near_70_kev(equivalents) / (ha_water + IODINE_HU_AT_70_KEV * ha_iodine)
    is_mineral = ramp(water_hu, _MINERAL_FROM_HU, _MINERAL_WIDTH_HU) * (ha_water * ha < 2 * water_hu)
    ha = np.where(water_hu < 0, np.minimum(solutes, 0) / ha_iodine, is_mineral * ha)
    iodine = np.where(water_hu < 0, np.maximum(solutes, 0), (1 - is_mineral) * solutes)
    water_hu = np.where(water_hu < 0, water_hu - ha_water * ha, (1 - is_mineral) * water_hu)
    return np.stack([water_hu + PURE_WATER * (1 - solute_volume(ha, iodine)), iodine, ha], axis=-1)
