"""What a scan's own bone and iodine say about its energies. Names can mislead; the pixels cannot.

Every test here leaves room for real scanners, whose ratios lie up to an eighth off physics.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.arrays import Floats, Mask, Pair
from ..physics.calibration import Calibration

_BODY_HU = -200
_FAT_HU = (-140, -50)
_LEAN_HU = (-30, 90)
_ANATOMY_SHARE = 0.05
"""A body with this share of both fat and lean tissue is anatomy, and not a phantom of water."""
_DENSE_HU = (250, 750)
"""At the high energy. Below lie tissue and marrow; above, beam hardening and saturation bend the ratio."""
_METAL_HU = 1300
_ENHANCED_HU = 150
_FAINT_HU = (45, 150)
_EVEN_HU, _EVEN_SHARE = 25, 0.15
"""A block is even if its neighbours lie within this many HU, and this share of its own value."""
_NOISIEST_BLOCK_HU = 30
_FEWEST_BLOCKS = 8
_SMALL_SHARE, _LARGE_SHARE = 0.002, 0.01
"""Of the body. Less than the large share may be a stone or a stent, of any material."""

_ABOVE_PHYSICS, _BELOW_PHYSICS = 1.15, 0.865
_BELOW_PHYSICS_IN_ANATOMY = 0.84
"""Real bone holds collagen, which lowers its ratio further."""
_BELOW_PHYSICS_TWICE, _BLEND_SPREAD_TWICE = 0.89, 0.67
"""The looser limits that are enough where bone and iodine both say so."""
_IODINE_OVER_BONE = 1.55
"""Iodine's spread is at least this many times bone's, also in a blend."""
_TIN_GAIN = (1.3, 1.9)
"""What a tin filter multiplies iodine's ratio by. Far higher ratios are those of iodine in fat."""
_ABOVE_MARROW = 1.07
"""Marrow and collagen keep a bone's own ratio this far below the slope that its mineral gives, at most."""
_SHORTEST_RISE_HU = 120
_MOST_EVEN_BONE = 0.15
"""The share of a skeleton's dense blocks that are even."""
_SATURATING = 0.65
"""Where the densest bone keeps less than this share of lighter bone's spread, the scale bends, as no blend's does."""
_PLASTIC_SPREAD = 0.25
"""A spread is a ratio less 1. Teflon's and uric acid's are below this share of HA's."""
_BLEND_SPREAD = 0.63
"""A blend has its weight's share of any material's spread, and that is 0.6 at most."""
_LEAST_SHARED_NOISE, _BLEND_SPREAD_SHARED, _BLEND_MISMATCH = 0.35, 0.78, 0.08
"""With the noise as a second witness, a blend is known up to a weight of 0.6."""
_COLLAGEN = 0.92
"""Collagen, or a phantom's resin, lowers HA's ratio by about this factor."""
_QUARTILE_STEP_SDS = 0.45
"""A quarter of the steps between independent values are below this. The larger ones may be anatomy."""
_BONE_PERCENTILE, _IODINE_PERCENTILE = 30, 85
"""Among the blocks' ratios, where the two materials are least mixed with each other."""
_SURELY_BONE_PERCENTILE, _BRIGHTEST_BONE_PERCENTILE = 20, 75
_LEAST_RATIO = 0.01
_FAT_HU_AT_MOST, _FAT_HU_AT_LEAST, _FAT_RATIO = 100, 15, 1.5
"""How far below water's line iodine in fat may lie at the high energy, and the ratio of fat's own CT numbers."""
_NOISE_SDS, _LEEWAY_SHARE = 3, 0.03
"""A block lies beyond iodine only by more than its noise, and this share of its CT number at the low energy."""


@dataclass(frozen=True)
class Evidence:
    """Means of small blocks, as (low, high) along the first axis, sorted by what they can tell."""

    tissue_hu: Floats
    """The body's usual lean tissue, which bone and iodine add to."""
    dense: Floats
    enhanced: Floats
    """Even blocks that are bright at the low energy."""
    faint: Floats
    """Even blocks that are a little brighter than tissue."""
    body_blocks: int
    noise_hu: Pair
    shows_skeleton: bool
    """Whether it is anatomy whose dense parts are thin or hollow, as bones are and pools of iodine are not."""

    @classmethod
    def of(cls, blocks: Floats) -> Self:
        """The evidence in block means that are given as (energy, slice, row, column), with NaN for no data."""
        inner = blocks[..., 1:-1, 1:-1]
        around = [blocks[..., :-2, 1:-1], blocks[..., 2:, 1:-1], blocks[..., 1:-1, :-2], blocks[..., 1:-1, 2:]]
        body = inner[1] > _BODY_HU
        count = int(body.sum())
        some = np.s_[:, :, ::3, ::3]
        sample, beside = inner[some][:, body[some[1:]]], around[0][some][:, body[some[1:]]]
        lean, fat = between(sample[1], _LEAN_HU), between(sample[1], _FAT_HU)
        tissue_hu = np.median(sample[:, lean], axis=1, keepdims=True) if lean.any() else np.zeros((2, 1))
        steps = np.abs(sample - beside)[:, np.isfinite(beside[0])]
        noise_low, noise_high = np.percentile(steps, 25, axis=1) / _QUARTILE_STEP_SDS if steps.size else (0.0, 0.0)

        slices, rows, columns = np.nonzero(body & (inner[0] > tissue_hu[0] + _FAINT_HU[0]))
        values, neighbours = (
            inner[:, slices, rows, columns],
            np.stack([one[:, slices, rows, columns] for one in around]),
        )
        above = values - tissue_hu
        even = (np.abs(neighbours - values).max(axis=0) < _EVEN_HU + _EVEN_SHARE * np.abs(values)).all(axis=0)
        dense = between(values[1], _DENSE_HU) & (neighbours[:, 1].max(axis=0) < _METAL_HU)
        is_anatomy = bool(sample.size) and min(lean.mean(), fat.mean()) > _ANATOMY_SHARE
        return cls(
            tissue_hu,
            dense=values[:, dense],
            enhanced=values[:, even & (above[0] > _ENHANCED_HU) & (values[1] < _DENSE_HU[1])],
            faint=values[:, even & between(above[0], _FAINT_HU)],
            body_blocks=count,
            noise_hu=(float(noise_low), float(noise_high)),
            shows_skeleton=is_anatomy and bool(np.sum(even & dense) < _MOST_EVEN_BONE * np.sum(dense)),
        )

    def contradiction(self, calibration: Calibration) -> str | None:
        """What the scan shows that no scanner with this calibration would, if anything."""
        iodine, ha = calibration.iodine_ratio, calibration.ha[0] / calibration.ha[1]
        if (seen := self._beyond_iodine(iodine)) is not None:
            return f"a material with a low-to-high ratio of {seen:.2f}, where iodine's {iodine:.2f} is the highest"
        if not self._is_plenty(self.dense, _LARGE_SHARE) or max(self.noise_hu) > _NOISIEST_BLOCK_HU:
            return None
        seen = float(np.median(self._ratios(self.dense)))
        if self._bone_is_too_bright(iodine, ha) or self._bone_is_too_faint(iodine, ha):
            return f"bone with a low-to-high ratio of {seen:.2f}, where {ha:.2f} is expected"
        return None

    def fits_a_blend(self, calibration: Calibration, shared_noise: float) -> bool:
        """Whether two tubes' images share noise, and their bone lacks no more of its spread than that explains."""
        if not (
            calibration.depends_on_size
            and shared_noise > _LEAST_SHARED_NOISE
            and self._is_plenty(self.dense, _SMALL_SHARE)
        ):
            return False
        pools = self.enhanced[
            :, self._ratios(self.enhanced) > 1 + _BLEND_SPREAD_SHARED * (calibration.iodine_ratio - 1)
        ]
        spread = (np.median(self._ratios(self.dense)) - 1) / (calibration.ha[0] / calibration.ha[1] - 1)
        is_faint = spread < _BLEND_SPREAD_SHARED and spread + shared_noise > 1 - _BLEND_MISMATCH
        return bool(is_faint) and not (self._is_plenty(pools, _SMALL_SHARE) or self._saturates())

    def misfit(self, calibration: Calibration) -> float | None:
        """How far the lowest and highest ratios lie from bone's and iodine's, as a sum of logarithms.

        None if the scan has too little of either to tell.
        """
        blocks = np.hstack([self.dense, self.enhanced])
        if not self._is_plenty(blocks, _LARGE_SHARE) or max(self.noise_hu) > _NOISIEST_BLOCK_HU:
            return None
        ha = calibration.ha[0] / calibration.ha[1]

        def distance(ratio: float) -> float:
            nearest = (float(np.clip(ratio, _COLLAGEN * ha, ha)), calibration.iodine_ratio)
            return min(abs(math.log(max(ratio, _LEAST_RATIO) / one)) for one in nearest)

        bone = self.dense if self._is_plenty(self.dense, _SMALL_SHARE) else blocks
        pools = self.enhanced if self._is_plenty(self.enhanced, _SMALL_SHARE) else blocks
        lowest = np.percentile(self._ratios(bone), _BONE_PERCENTILE)
        highest = np.percentile(self._ratios(pools), _IODINE_PERCENTILE)
        return distance(float(lowest)) + distance(float(highest))

    def _beyond_iodine(self, iodine: float) -> float | None:
        low, high = self.enhanced
        # Iodine in fat has a higher ratio than in water, the more so the further apart the energies are.
        fat_hu = max(_FAT_HU_AT_LEAST, _FAT_HU_AT_MOST * (1 - _FAT_RATIO / iodine))
        noise_hu = _NOISE_SDS * math.hypot(self.noise_hu[0] / iodine, self.noise_hu[1])
        beyond = self.enhanced[:, high < low / (_ABOVE_PHYSICS * iodine) - _LEEWAY_SHARE * low - fat_hu - noise_hu]
        if not self._is_plenty(beyond, _SMALL_SHARE):
            return None
        return float(np.median(beyond[0] / np.maximum(beyond[1], 1)))

    def _bone_is_too_bright(self, iodine: float, ha: float) -> bool:
        """All that is dense reads as iodine, although some of it has to be bone."""
        lowest, middle = np.percentile(self.dense[0] / self.dense[1], (_SURELY_BONE_PERCENTILE, 50))
        rise_low, rise_high = np.diff(self._light_and_heavy(), axis=1)[:, 0]
        is_steep = rise_high > _SHORTEST_RISE_HU and rise_low > _ABOVE_PHYSICS * ha * rise_high
        if self.shows_skeleton and lowest > (_ABOVE_MARROW if is_steep else _ABOVE_PHYSICS) * ha:
            return True
        if lowest < _ABOVE_PHYSICS * ha:
            return False
        # Beside a material with a far higher ratio, the dense one is not the iodine.
        if not self._is_plenty(self.faint, _SMALL_SHARE):
            return False
        low, high = np.median(self.faint, axis=1)
        return bool(_TIN_GAIN[0] * max(iodine, middle) * high < low < _TIN_GAIN[1] * iodine * high)

    def _bone_is_too_faint(self, iodine: float, ha: float) -> bool:
        middle, highest = np.percentile(self._ratios(self.dense), (50, _BRIGHTEST_BONE_PERCENTILE))
        if self._saturates():
            return False
        if middle < 1 + _PLASTIC_SPREAD * (ha - 1):
            return False
        pools = self._ratios(self.enhanced)
        # Iodine that shows its own ratio clears the energies: then it is the bone that is unusual.
        if self._is_plenty(self.enhanced[:, pools > 1 + _BLEND_SPREAD * (iodine - 1)], _SMALL_SHARE):
            return False
        # Iodine that stands apart from bone, and is just as faint, is a second witness.
        if self._is_plenty(self.enhanced, _SMALL_SHARE) and np.median(pools) > 1 + _IODINE_OVER_BONE * (middle - 1):
            return bool(middle < min(_BELOW_PHYSICS_TWICE * ha, 1 + _BLEND_SPREAD_TWICE * (ha - 1)))
        least = _BELOW_PHYSICS_IN_ANATOMY if self.shows_skeleton else _BELOW_PHYSICS
        return bool(highest < min(least * ha, 1 + _BLEND_SPREAD * (ha - 1)))

    def _saturates(self) -> bool:
        light, heavy = self._ratios(self._light_and_heavy())
        return bool(heavy - 1 < _SATURATING * (light - 1))

    def _light_and_heavy(self) -> Floats:
        """The medians of the dense blocks' lightest and heaviest quarters, as two blocks."""
        quarters = np.array_split(self.dense[:, np.argsort(self.dense.sum(axis=0))], 4, axis=1)
        return np.column_stack([np.median(quarter, axis=1) for quarter in (quarters[0], quarters[-1])])

    def _ratios(self, blocks: Floats) -> Floats:
        low, high = blocks - self.tissue_hu
        return low / np.maximum(high, 1)

    def _is_plenty(self, blocks: Floats, share: float) -> bool:
        return blocks.shape[1] >= max(_FEWEST_BLOCKS, share * self.body_blocks)


def between(values: Floats, limits: Pair) -> Mask:
    """True where a value lies strictly within the limits."""
    return (values > limits[0]) & (values < limits[1])
