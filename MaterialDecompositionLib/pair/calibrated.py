"""The pair as its two channels, each slice under the calibration for the body's size there."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.filters import block_mean, resized, to_even
from ..core.grid import COARSE_PIXEL_MM
from ..core.parallel import MOST_THREADS
from ..physics.calibration import Calibration
from ..physics.response import Response
from .prepared import PreparedPair
from .size_profile import SizeProfile

_FARTHEST_NEIGHBOUR_MM = 6.5
_KEY_SLICES_MM = 2.5
_SLOPES_EVERY_MM = 25
_SMALL_SLICES_KEPT = 128


@dataclass(frozen=True)
class ChannelSlice:
    """(iodine equivalent, water equivalent), which are air's wherever there is no data."""

    equivalents: Floats
    lacking: Mask


class CalibratedPair:
    """Gives any slice at full size, halved, or coarse, and remembers the latest of each.

    Without `sizes`, the calibration serves every slice as it is. A `response` straightens the CT numbers first.
    """

    def __init__(
        self,
        pair: PreparedPair,
        calibration: Calibration,
        sizes: SizeProfile | None = None,
        response: Response | None = None,
    ) -> None:
        self.pair, self.layout, self.calibration, self.sizes = pair, pair.layout, calibration, sizes
        self._response = response
        self._slopes = None if sizes is None else _slopes_at(calibration, sizes.diameters_mm)
        self.shape = tuple(pair.grid.size[2 - axis] for axis in self.layout.axes[1:])
        self.coarse_shape = tuple(
            max(round(length * step / COARSE_PIXEL_MM), 1)
            for length, step in zip(self.shape, self.layout.pixel_mm, strict=True)
        )
        self.key_step = max(round(_KEY_SLICES_MM / self.layout.slice_mm), 1)
        """What changes slowly along the patient is worked out on every so many slices."""
        self.read = lru_cache(3 * MOST_THREADS)(self._read)
        self.halved = lru_cache(_SMALL_SLICES_KEPT)(self._halved)
        self.coarse = lru_cache(_SMALL_SLICES_KEPT)(self._coarse)

    def beside(self, index: int, offset: int, source: Callable[[int], ChannelSlice]) -> Floats:
        """A neighbour from `read` or `halved`. The slice itself stands in where that is too far, or has no data."""
        if not 0 <= index + offset < self.layout.count or abs(offset) * self.layout.slice_mm > _FARTHEST_NEIGHBOUR_MM:
            return source(index).equivalents
        own, other = source(index), source(index + offset)
        missing = other.lacking & ~own.lacking
        return np.where(missing, own.equivalents, other.equivalents) if missing.any() else other.equivalents

    def between_keys(self, index: int, of_key: Callable[[int], Floats]) -> Floats:
        """Interpolate what `of_key` gives for the key slices on either side."""
        before = index - index % self.key_step
        if before == index:
            return of_key(index)
        after = min(before + self.key_step, self.layout.count - 1)
        share = (index - before) / (after - before)
        return (1 - share) * of_key(before) + share * of_key(after)

    def diameter_mm(self, index: int) -> float:
        """That of the body which an axial slice's calibration holds for."""
        assert self.calibration.diameter_mm is not None
        return self.calibration.diameter_mm if self.sizes is None else float(self.sizes.diameters_mm[index])

    def forget(self) -> None:
        """Free the slices that are remembered."""
        for cached in (self.read, self.halved, self.coarse):
            cached.cache_clear()

    def _read(self, index: int) -> ChannelSlice:
        one = self.pair.slice(index)
        hu = self._response.straightened(one.hu) if self._response else one.hu
        if self._slopes is None:
            return ChannelSlice(self.calibration.equivalents(hu), one.lacking)
        slopes = self._slopes[:, index] if self.layout.is_axial else self._slopes[:, :, None]
        return ChannelSlice(self.calibration.equivalents(hu, iodine=slopes), one.lacking)

    def _halved(self, index: int) -> ChannelSlice:
        whole = self.read(index)
        lacking = to_even(whole.lacking)
        lacking = lacking[::2] | lacking[1::2]
        return ChannelSlice(block_mean(to_even(whole.equivalents), 2), lacking[:, ::2] | lacking[:, 1::2])

    def _coarse(self, index: int) -> Floats:
        """In pixels of `COARSE_PIXEL_MM`."""
        is_fine = all(2 * coarse <= full for coarse, full in zip(self.coarse_shape, self.shape, strict=True))
        source = self.halved(index) if is_fine else self.read(index)
        return np.stack([resized(channel, self.coarse_shape) for channel in source.equivalents])


def _slopes_at(calibration: Calibration, diameters_mm: Floats) -> Floats:
    """Iodine's low and high slope at each diameter."""
    assert calibration.diameter_mm is not None
    ends = round(diameters_mm.min()), round(diameters_mm.max())
    knots = sorted({*ends, *range(*ends, _SLOPES_EVERY_MM), calibration.diameter_mm})
    slopes = np.transpose([calibration.carried_to(float(knot)).iodine for knot in knots])
    return np.array([np.interp(diameters_mm, knots, energy) for energy in slopes], np.float32)
