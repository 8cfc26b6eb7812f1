"""Beam hardening by what each ray crosses, which a calibration for the body's size alone leaves in the channels.

Iodine and bone show less along a ray that crosses more water, iodine or bone. So dense objects read low, darken the
tissue between them, and brighten that beside them, as a skull does the brain. This follows from the image by physics.
Scanners remove different shares of it themselves, so the share that is left is measured on the scan's own streaks.
"""

import numpy as np
from scipy import fft

from ..core.arrays import Floats
from ..core.filters import box_mean, erode, ramp
from ..core.grid import probe_indices
from ..core.parallel import in_parallel
from ..core.remembered import Remembered
from ..core.separable import resized
from ..core.spread import SDS_PER_MEDIAN
from ..physics import tissues
from ..physics.calibration import Calibration
from ..physics.energy import parse_energy
from ..physics.materials import AIR_HU, IODINE_HU_AT_70_KEV, PURE_WATER, near_70_kev, solute_volume
from ..physics.rays import apparent_water_mm
from ..simulation.projector import back_projected, projected
from ..simulation.scanner import ramp_filter
from .calibrated import CalibratedPair
from .channel_volume import COARSE_SLICES_KEPT

_GRID_PX, _VIEWS = 88, 72
_HEAD_GRID_PX, _LARGEST_HEAD_MM = 128, 230.0
"""Hardening falls off within millimetres of a skull, which the usual grid is too coarse to follow."""
_SHARPENING = 0.8
"""Undoes the blur of shrinking a slice, which would thin out a skull."""
_PROJECTING_BLUR = 0.65
"""Projecting blurs the errors about as much as this share of a mean over 3 × 3 pixels."""
_MINERAL_FROM_HU, _MINERAL_WIDTH_HU = 60.0, 30.0
"""Where the water equivalent turns a voxel's solute from iodine into HA. The two harden a beam nearly alike."""
_FAINTEST_EDGE_MG_ML, _FAINTEST_EDGE_HU = 0.6, 20.0
_LEAST_SHOWN = 0.5
"""Of a voxel's iodine, behind whatever hardens the beam. The model does not hold beyond that, as beside metal."""
_BODY_HU = -200
_NOISE_MARGIN = 2.0
"""A neighbourhood's variance counts as noise up to this many times the slice's usual one."""

_EXPECTED_SHARE, _SHARE_SD, _LARGEST_SHARE = 0.7, 0.4, 1.3
_PLAIN_TISSUE_HU = (-130, 70)
"""At 70 keV. Only there are streaks told from iodine."""
_REWEIGHTINGS, _LEAST_RESIDUAL_MG_ML, _OUTLIER_SDS = 5, 0.02, 2
"""Of the robust fit of the share. A residual of this many SDs counts half."""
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
        self._models = Remembered[Floats](COARSE_SLICES_KEPT)
        self.share = self._measured_share() if share is None else share

    def removed_from(self, equivalents: Floats, index: int) -> Floats:
        """A slice's channels, measured or as scanned, as if every ray were as hard as the calibration expects."""
        if not self.share:
            return equivalents
        corrected = np.empty_like(equivalents)
        model = self._pair.between_keys(index, self._model, self._models)
        for channel, parts in enumerate(_on_scanned(self.share * model)):
            gain, rest = (resized(part, equivalents.shape[1:]) for part in parts)
            gain *= equivalents[0]
            gain += rest
            np.subtract(equivalents[channel], gain, out=corrected[channel])
        return corrected

    def _small(self, index: int) -> Floats:
        return np.stack([resized(channel, self._shape) for channel in self._pair.coarse(index)])

    def _model(self, index: int) -> Floats:
        """For each channel, its error as a gain on the iodine equivalent and a rest, so that edges stay sharp."""
        small = _for_projecting(self._small(index))
        errors = self._errors(small, index)
        solutes = (1 - _PROJECTING_BLUR) * small[0] + _PROJECTING_BLUR * box_mean(small[0], 3)
        gains = [box_mean(_local_slope(error, solutes, _FAINTEST_EDGE_MG_ML), 3) for error in errors]
        return np.array([(gain, error - gain * solutes) for gain, error in zip(gains, errors, strict=True)], np.float32)

    def _errors(self, small: Floats, index: int) -> Floats:
        """Scan the slice again, and reconstruct what its rays show beyond the straight lines of physics."""
        diameter_mm = self._pair.diameter_mm(index)
        physics = Calibration.for_energies(*self._energies, diameter_mm=round(diameter_mm))
        rows, columns = self._shape
        images = np.zeros((self._grid_px, self._grid_px, 3), np.float32)
        images[:rows, :columns] = _materials(small, physics)
        integrals = self._pixel_mm * projected(images, _VIEWS).reshape(-1, 3)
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
        spectra = fft.rfft(physics.equivalents(errors_hu.astype(np.float32)), 2 * length)
        filtered = fft.irfft(spectra * np.float32(ramp_filter(2 * length)))[..., :length]
        errors = back_projected(np.moveaxis(filtered, 0, -1), self._grid_px)[:rows, :columns]
        return np.ascontiguousarray(np.moveaxis(errors, -1, 0)) * (np.pi / _VIEWS / self._pixel_mm)

    def _measured_share(self) -> float:
        """Regress plain tissue's iodine equivalent on the streaks that are predicted there."""
        step = self._pair.key_step
        keys = sorted({index - index % step for index in probe_indices(self._pair.layout.count)})
        predicted, seen = np.concatenate(list(in_parallel(self._streaks_in_tissue, keys)), axis=1)
        share, precision = _EXPECTED_SHARE, 1 / _SHARE_SD**2
        for _ in range(_REWEIGHTINGS if len(seen) else 0):
            residuals = seen - share * predicted
            sd = max(_robust_sd(residuals), _LEAST_RESIDUAL_MG_ML)
            # Enhancement and edges are outliers.
            weights = 1 / (sd**2 + (residuals / _OUTLIER_SDS) ** 2) / (_PIXELS_PER_OBSERVATION * np.sqrt(len(keys)))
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
        predicted = self._errors(_unenhanced_where_plain(_for_projecting(small), at_70_kev), index)[0]
        both = np.stack([box_mean(predicted, 3), box_mean(small[0], 3)])
        parts = [both[:, erode(is_plain & kind, 3)] for kind in (is_fat, ~is_fat)]
        return np.concatenate(
            [part - np.median(part, axis=1, keepdims=True) if part.size else part for part in parts], axis=1
        )


def _on_scanned(model: Floats) -> Floats:
    """Each channel's gain and rest on the iodine equivalent as it was scanned, from those on the true one."""
    own_gain, own_rest = model[0]
    gains = model[:, 0] / np.maximum(1 + own_gain, _LEAST_SHOWN)
    return np.stack([gains, model[:, 1] - gains * own_rest], axis=1)


def _unenhanced_where_plain(equivalents: Floats, at_70_kev: Floats) -> Floats:
    """With only fat's iodine equivalent away from whatever is denser than plain tissue, and the same 70 keV image.

    Anything else there, noise above all, would enter the prediction and then be found again in what is seen.
    """
    lightest_hu, densest_hu = _PLAIN_TISSUE_HU
    fat = ramp(at_70_kev, 0, tissues.FAT_AT_70_KEV_HU) * ramp(at_70_kev, AIR_HU, lightest_hu - AIR_HU)
    return _less_iodine(equivalents, (equivalents[0] - tissues.FAT_MG_ML * fat) * erode(at_70_kev < densest_hu, 3))


def _for_projecting(small: Floats) -> Floats:
    """Sharpened, and without the iodine equivalent's noise, whose dips would pass for mineral and its peaks for iodine.

    The 70 keV image has little noise, and stays. What it does not explain of the iodine equivalent nearby is kept only
    as far as that exceeds the slice's noise.
    """
    small = np.stack([one + _SHARPENING * (one - box_mean(one, 3)) for one in small])
    at_70_kev = near_70_kev(small)
    body = at_70_kev > _BODY_HU
    if not body.any():
        return small
    above_mean = at_70_kev - box_mean(at_70_kev, 5)
    unexplained = small[0] - box_mean(small[0], 5) - _local_slope(small[0], at_70_kev, _FAINTEST_EDGE_HU) * above_mean
    noise_variance = _NOISE_MARGIN * _robust_sd(unexplained[body]) ** 2
    noise = unexplained * (noise_variance / np.maximum(box_mean(unexplained**2, 3), noise_variance + 1e-9))
    return _less_iodine(small, noise)


def _less_iodine(equivalents: Floats, mg_ml: Floats) -> Floats:
    """With the same 70 keV image."""
    return np.stack([equivalents[0] - mg_ml, equivalents[1] + IODINE_HU_AT_70_KEV * mg_ml])


def _local_slope(image: Floats, guide: Floats, faintest_edge: float) -> Floats:
    """Of the one against the other, over 5 × 5 pixels. It falls to 0 where the guide has no edge."""
    mean = box_mean(guide, 5)
    variance = box_mean(guide**2, 5) - mean**2 + faintest_edge**2
    return (box_mean(image * guide, 5) - box_mean(image, 5) * mean) / variance


def _robust_sd(residuals: Floats) -> float:
    return SDS_PER_MEDIAN * float(np.median(np.abs(residuals)))


def _materials(equivalents: Floats, calibration: Calibration) -> Floats:
    """mg/mL of water, iodine and HA, along the last axis. Fat counts as water that lacks HA."""
    solutes, water_hu = equivalents
    ha_iodine, ha_water = calibration.ha_equivalent
    # Hardening itself lowers a bone's iodine equivalent and raises its water equivalent, but hardly their blend.
    at_70_kev = near_70_kev(equivalents)
    ha = at_70_kev / (ha_water + IODINE_HU_AT_70_KEV * ha_iodine)
    # Noise raises the water equivalent just where it lowers the solutes. Mineral is bright in their blend as well.
    is_dense = ramp(np.minimum(water_hu, at_70_kev), _MINERAL_FROM_HU, _MINERAL_WIDTH_HU)
    is_mineral = is_dense * (ha_water * ha < 2 * water_hu)
    ha = np.where(water_hu < 0, np.minimum(solutes, 0) / ha_iodine, is_mineral * ha)
    iodine = np.where(water_hu < 0, np.maximum(solutes, 0), (1 - is_mineral) * solutes)
    water_hu = np.where(water_hu < 0, water_hu - ha_water * ha, (1 - is_mineral) * water_hu)
    return np.stack([water_hu + PURE_WATER * (1 - solute_volume(ha, iodine)), iodine, ha], axis=-1)
