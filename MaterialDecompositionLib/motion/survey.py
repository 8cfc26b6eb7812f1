"""Judges every slice of a pair on one grid by its edges. It knows nothing of the registration."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Floats, Mask
from ..core.grid import probe_indices
from ..reading.coverage import cut_off, marked
from .misalignment import TILE, Tiles, finest_block_px, measure
from .progress import OnShare, each, unheard

_SUSPECT_PX = 0.12
"""A common shift in the quick look, beyond which a slice is measured in full."""
_DISTURBED_PX, _DISTURBED_SHARE = 0.12, 0.05
_DISPLACED_PX, _DISPLACED_SHARE = 0.25, 0.25
MOST_DISPLACED, _MOST_MOVED = 1 / 3, 0.1
"""The share of the slices, and that of the edges in the other slices."""
_FEWEST_EDGES = 6
_QUICK_FROM_TILES = 8
_TISSUE_HU, _AIR_HU = -200, -800
_MOST_AIR_AGAINST_TISSUE = 0.25


@dataclass(frozen=True)
class Verdict:
    """How well the edges of one slice line up."""

    tiles: Tiles
    air_against_tissue: float
    """The share of the tissue in either image that is air in the other."""

    @property
    def is_displaced(self) -> bool:
        """Whether the slice moved as a whole, so that even what has no edges cannot be trusted."""
        if self.air_against_tissue > _MOST_AIR_AGAINST_TISSUE or self.moved_share > _DISPLACED_SHARE:
            return True
        return (
            self._is_shifted(_DISPLACED_PX) and float(np.median(self.tiles.shift_px[self.tiles.edges])) > _DISPLACED_PX
        )

    @property
    def is_disturbed(self) -> bool:
        """Whether there is motion worth correcting."""
        # In wider blocks the skull and the skin run together, and their contrast shifts more pixels.
        limit_px = _DISTURBED_PX * self.tiles.block_px**0.5
        return self.is_displaced or self.moved_share > _DISTURBED_SHARE or self._is_shifted(limit_px)

    @property
    def is_suspect(self) -> bool:
        """Whether there is any sign of motion. Every slice that is disturbed has one."""
        has_moved = self.air_against_tissue > _MOST_AIR_AGAINST_TISSUE or bool(self.tiles.moved.any())
        return has_moved or self.tiles.common_shift_px > _SUSPECT_PX

    @property
    def moved_share(self) -> float:
        """The share of the tiles with edges that moved."""
        return float(self.tiles.moved.sum() / max(self.tiles.edges.sum(), 2 * _FEWEST_EDGES))

    def _is_shifted(self, limit_px: float) -> bool:
        return bool(self.tiles.edges.sum() >= _FEWEST_EDGES and self.tiles.common_shift_px > limit_px)


@dataclass(frozen=True)
class Survey:
    """The verdicts by slice. A slice that has none showed no sign of motion."""

    verdicts: dict[int, Verdict]
    count: int
    """The slices that were looked at, and in which both images show something."""
    shape: tuple[int, ...]

    def moved(self, index: int, *, strictly: bool) -> Mask | None:
        """The slice's pixels whose edges disagree, or None if it has none. `strictly` is for a patient who moved."""
        if index not in self.verdicts:
            return None
        verdict = self.verdicts[index]
        tiles = verdict.tiles
        moved = tiles.moved | tiles.slipped if strictly or verdict.is_disturbed else tiles.moved
        if not moved.any():
            return None
        # A tile without edges cannot speak for itself, and moves with its neighbours.
        return tiles.pixels(moved | (ndimage.binary_dilation(tiles.moved) & ~tiles.edges), self.shape)

    @property
    def displaced(self) -> list[int]:
        """The slices that moved as a whole."""
        return [index for index, verdict in self.verdicts.items() if verdict.is_displaced]

    @property
    def disturbed(self) -> list[int]:
        """The slices with motion worth correcting, in order."""
        return sorted(index for index, verdict in self.verdicts.items() if verdict.is_disturbed)

    @property
    def longest_disturbance(self) -> int:
        """The greatest number of disturbed slices in a row."""
        runs = groupby(index - place for place, index in enumerate(self.disturbed))
        return max((len(list(run)) for _, run in runs), default=0)

    @property
    def lines_up(self) -> bool:
        """Whether so little disagrees that the rest can be trusted."""
        others = [verdict.moved_share for verdict in self.verdicts.values() if not verdict.is_displaced]
        displaced = len(self.displaced)
        return displaced <= MOST_DISPLACED * self.count and sum(others) <= _MOST_MOVED * (self.count - displaced)

    def shift_px(self, indices: Iterable[int] | None = None) -> float:
        """The mean shift of the edges in these slices, or in all that were measured and not displaced."""
        indices = set(self.verdicts) - set(self.displaced) if indices is None else indices
        tiles = [self.verdicts[index].tiles for index in indices if index in self.verdicts]
        return float(
            sum((one.weight * one.shift_px).sum() for one in tiles) / (sum(one.weight.sum() for one in tiles) or 1)
        )


def survey(low: Array, high: Array, *, in_full: bool = False, report: OnShare = unheard) -> Survey:
    """The survey of two stacks. Unless `in_full`, it measures a few slices and those that a quick look picks."""
    probes = probe_indices(len(low))

    def judge(index: int) -> Verdict | bool:
        quick = None if in_full or index in probes else _quick_look(low, high, index)
        if quick and not quick.is_suspect:
            return bool(quick.tiles.edges.any())
        return _verdict(low, high, index, 1, finest_block_px(low.shape[1:])) or False

    found = each(judge, len(low), report)
    verdicts = {index: one for index, one in enumerate(found) if isinstance(one, Verdict)}
    return Survey(verdicts, sum(map(bool, found)), low.shape[1:])


def spot_check(low: Array, high: Array) -> Survey:
    """The survey of a few slices only."""
    block_px = finest_block_px(low.shape[1:])
    verdicts = {index: one for index in probe_indices(len(low)) if (one := _verdict(low, high, index, 1, block_px))}
    return Survey(verdicts, len(verdicts), low.shape[1:])


def _quick_look(low: Array, high: Array, index: int) -> Verdict | None:
    """In blocks twice as wide, each from four of its pixels."""
    step = finest_block_px(low.shape[1:])
    is_large = min(low.shape[1:]) >= _QUICK_FROM_TILES * TILE * step
    return _verdict(low, high, index, step, 2 * step) if is_large else None


def _verdict(low: Array, high: Array, index: int, step: int, block_px: int) -> Verdict | None:
    """None if the slice has no tissue that both images cover."""
    low, high = low[:, ::step, ::step], high[:, ::step, ::step]
    first, second = marked(low[index]), marked(high[index])
    np.putmask(second, cut_off(second, first) | cut_off(first, second), np.nan)
    tissue = np.maximum(first, second) > _TISSUE_HU
    if not tissue.any() or min(tissue.shape) < 2:
        return None
    against = np.count_nonzero(tissue & (np.minimum(first, second) < _AIR_HU)) / np.count_nonzero(tissue)
    return Verdict(measure(first, second, _slope(low, index), block_px, step_px=step), against)


def _slope(volume: Array, index: int) -> Floats:
    before, after = max(index - 1, 0), min(index + 1, len(volume) - 1)
    return np.subtract(volume[after], volume[before], dtype=np.float32) / max(after - before, 1)
