"""Measures, tile by tile, how far one slice's edges lie from another's."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.filters import block_mean, box_mean, dilate
from ..core.lazy import per_slice_property
from ..core.separable import smoothed

TILE = 12
"""In blocks."""

_BLOCKS_ACROSS = 256
_STRONG_EDGE_HU, _LACKING_GAIN = 30.0, 0.35
_MOVED_PX, _SLIPPED_PX = 1.0, 0.6
_UNLIKE_CORRELATION, _COMPARABLE_GAIN = 0.3, 0.5
"""Edges of comparable strength that correlate less than this lie too far apart to be alike."""
_LEAST_EXPLAINED_SHARE = 0.5
_EDGE_HU, _EDGE_NOISE_SDS = 12, 0.6
"""A tile has an edge where its band-passed image exceeds these together, root mean square."""
_GAIN_RANGE = (0.1, 1.5)
_TILE_DAMPING, _SLICE_DAMPING = 0.02, 1e-3
"""As shares of the edges' weight. They keep a shift along a straight edge, which nothing shows, at 0."""
_TISSUE_HU, _SDS_PER_MEDIAN_STEP = -400, 1.05
_FINE_SD_BLOCKS, _TRUNCATE_SDS, _BROAD_BLOCKS = 1.2, 2.5, 9
_BAND_REACH_BLOCKS = 15
"""The width of the window that one block's band-passed value depends on."""


def finest_block_px(shape: tuple[int, ...]) -> int:
    """The width of the blocks in which a slice of this shape is measured in full."""
    return max(round(max(shape) / _BLOCKS_ACROSS), 1)


@dataclass(frozen=True)
class Tiles:
    """Within a tile, high(x) is modelled as gain · low(x + shift).

    Both are band-passed first. A difference in contrast between the energies is then odd about an
    edge and a shift is even about it, so iodine is not taken for motion.
    """

    block_px: int
    edges: Mask
    """The tiles in which both images have an edge clear of their noise."""
    only_in_high: Mask
    """The tiles with a strong edge that the low image lacks, which no material can give."""
    gain: Floats
    correlation: Floats
    residual: Floats
    """The mean square difference that the gain leaves."""
    normal: Floats
    target: Floats
    """`normal` @ shift = `target`, for the shift in (columns, rows, slices) that fits best."""

    @per_slice_property
    def weight(self) -> Floats:
        """How much each tile's shift counts: its mean square gradient, or 0 if it has no edges."""
        return (self.normal[..., 0, 0] + self.normal[..., 1, 1]) * self.edges

    @per_slice_property
    def shift_px(self) -> Floats:
        """Each tile's shift across its edges, within the slice."""
        return self._shift_px(axes=2)

    @per_slice_property
    def moved(self) -> Mask:
        """Shifted, or too far apart to be alike. Iodine beside another edge can mimic either, but only in part."""
        shifted = self._beyond(self.shift_px, _MOVED_PX)
        return self.edges & (shifted | ((self.correlation < _UNLIKE_CORRELATION) & (self.gain > _COMPARABLE_GAIN)))

    @per_slice_property
    def slipped(self) -> Mask:
        """A stricter test that also sees motion across slices. An enhancing organ's end can mimic it."""
        return self.only_in_high | (self.edges & self._beyond(self._shift_px(axes=3), _SLIPPED_PX))

    @per_slice_property
    def common_shift_px(self) -> float:
        """How far one shift of the whole slice, across slices too, moves its edges.

        Differences in contrast shift single tiles a little, but in no common direction.
        """
        normal, target = self.normal[self.edges].sum(axis=0), self.target[self.edges].sum(axis=0)
        shift = np.linalg.solve(normal + (_SLICE_DAMPING * np.trace(normal) + 1e-9) * np.eye(3), target)
        return float(np.sqrt(abs(shift @ target) / (self.weight.sum() + 1e-9)))

    def pixels(self, chosen: Mask, shape: tuple[int, ...]) -> Mask:
        """The pixels of the chosen tiles, in a slice of this shape."""
        rows, columns = (
            np.minimum(np.arange(length) // (TILE * self.block_px), count - 1)
            for length, count in zip(shape, self.edges.shape, strict=True)
        )
        return chosen[np.ix_(rows, columns)]

    def _shift_px(self, axes: int) -> Floats:
        """How far the best shift along the first so many axes moves each tile's edges."""
        normal = self.normal[..., :axes, :axes] + (_TILE_DAMPING * self.weight[..., None, None] + 1e-6) * np.eye(axes)
        target = self.target[..., :axes] * self.edges[..., None]
        explained = np.abs((target * np.linalg.solve(normal, target[..., None])[..., 0]).sum(axis=-1))
        return np.sqrt(explained / (self.weight + 1e-9))

    def _beyond(self, shift_px: Floats, limit_px: float) -> Mask:
        """Where the shift is over the limit, and accounts for most of the difference between the images."""
        is_large = shift_px > limit_px * max(1, self.block_px / 2)
        return is_large & (shift_px**2 * self.weight > _LEAST_EXPLAINED_SHARE * self.residual)


def measure(low: Floats, high: Floats, low_slope: Floats, block_px: int, *, step_px: int = 1) -> Tiles:
    """The fit of each tile. NaN marks no data, and `low_slope` is the low image's change from slice to slice.

    The images hold every `step_px`-th pixel of their slices.
    """
    images = block_mean(np.stack([low, high, low_slope]), block_px // step_px)
    lacking = np.isnan(images.sum(axis=0))
    images[:, lacking] = 0
    noise = [
        _SDS_PER_MEDIAN_STEP * _tissue_median(np.abs(np.diff(image, axis=1)), (image > _TISSUE_HU) & ~lacking)
        for image in images[:2]
    ]
    fine = (smoothed(image, _FINE_SD_BLOCKS, _TRUNCATE_SDS) for image in images)
    low_band, high_band, slope_band = (image - box_mean(image, _BROAD_BLOCKS) for image in fine)
    by_row, by_column = np.gradient(low_band, block_px)
    fields = np.stack([by_column, by_row, slope_band, low_band, high_band]) * ~dilate(lacking, _BAND_REACH_BLOCKS)

    rows, columns = (length // TILE for length in lacking.shape)
    tiled = fields[:, : rows * TILE, : columns * TILE].reshape(5, rows, TILE, columns, TILE)
    tiled = tiled.transpose(1, 3, 0, 2, 4).reshape(rows, columns, 5, TILE**2)
    gram = (tiled @ tiled.swapaxes(2, 3)).astype(np.float64) / TILE**2
    low_power, high_power = gram[..., 3, 3] + 1e-6, gram[..., 4, 4] + 1e-6
    gain = np.clip(np.sqrt(high_power / low_power), *_GAIN_RANGE)
    beyond_gain = gram - gram[..., :, 3:4] * gram[..., 3:4, :] / low_power[..., None, None]
    low_edge_hu, high_edge_hu = (_EDGE_HU + _EDGE_NOISE_SDS * sd for sd in noise)
    return Tiles(
        block_px,
        edges=(low_power > low_edge_hu**2) & (high_power > high_edge_hu**2),
        only_in_high=(high_power > (_STRONG_EDGE_HU + noise[1]) ** 2) & (low_power < _LACKING_GAIN**2 * high_power),
        gain=gain,
        residual=beyond_gain[..., 4, 4],
        correlation=gram[..., 3, 4] / np.sqrt(low_power * high_power),
        normal=beyond_gain[..., :3, :3] * gain[..., None, None] ** 2,
        target=beyond_gain[..., :3, 4] * gain[..., None],
    )


def _tissue_median(steps: Floats, tissue: Mask) -> float:
    values = steps[::3][tissue[::3, 1:]]
    return float(np.partition(values, values.size // 2)[values.size // 2]) if values.size else 0.0
