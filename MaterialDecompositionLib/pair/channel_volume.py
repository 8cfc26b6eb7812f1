"""A volume of the two channels, from which any slice comes at full size, halved or coarse."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.filters import block_mean, to_even
from ..core.grid import COARSE_PIXEL_MM
from ..core.parallel import MOST_THREADS
from ..core.remembered import Remembered
from ..core.separable import resized
from .layout import Layout

_FARTHEST_NEIGHBOUR_MM = 6.5
_KEY_SLICES_MM = 2.5
_WHOLE_SLICES_KEPT = 3 * MOST_THREADS
_HALVED_SLICES_KEPT = 4 * MOST_THREADS
COARSE_SLICES_KEPT = 128
"""Enough for the 24 mm that bone-net sees, in the thinnest slices."""


@dataclass(frozen=True)
class ChannelSlice:
    """(iodine equivalent, water equivalent), which are air's wherever there is no data."""

    equivalents: Floats
    lacking: Mask


class ChannelVolume:
    """It remembers the latest slices of each size. `read` gives one of the layout's slices."""

    def __init__(self, layout: Layout, read: Callable[[int], ChannelSlice]) -> None:
        self.layout, self.shape = layout, layout.shape
        self.coarse_shape = tuple(
            max(round(length * step / COARSE_PIXEL_MM), 1)
            for length, step in zip(self.shape, self.layout.pixel_mm, strict=True)
        )
        self.key_step = max(round(_KEY_SLICES_MM / self.layout.slice_mm), 1)
        """What changes slowly along the patient is worked out on every so many slices."""
        self._read = read
        self._whole_slices = Remembered[ChannelSlice](_WHOLE_SLICES_KEPT)
        self._halved_slices = Remembered[ChannelSlice](_HALVED_SLICES_KEPT)
        self._coarse_slices = Remembered[Floats](COARSE_SLICES_KEPT)

    def read(self, index: int) -> ChannelSlice:
        """The slice at its full size."""
        return self._whole_slices.get(index, self._read)

    def halved(self, index: int) -> ChannelSlice:
        """The slice as the means of blocks of 2 × 2 pixels. A block lacks data if any of its pixels does."""
        return self._halved_slices.get(index, self._halved)

    def coarse(self, index: int) -> Floats:
        """The slice's two channels in pixels of `COARSE_PIXEL_MM`."""
        return self._coarse_slices.get(index, self._coarse)

    def coarse_around(self, index: int, offsets: Iterable[int]) -> list[Floats]:
        """The coarse slices so many places from this one. The first and the last stand in for any beyond them."""
        return [self.coarse(min(max(index + offset, 0), self.layout.count - 1)) for offset in offsets]

    def beside(self, index: int, offset: int, source: Callable[[int], ChannelSlice]) -> Floats:
        """A neighbour from `read` or `halved`. The slice itself stands in where that is too far, or has no data."""
        if not 0 <= index + offset < self.layout.count or abs(offset) * self.layout.slice_mm > _FARTHEST_NEIGHBOUR_MM:
            return source(index).equivalents
        own, other = source(index), source(index + offset)
        missing = other.lacking & ~own.lacking
        return np.where(missing, own.equivalents, other.equivalents) if missing.any() else other.equivalents

    def between_keys(self, index: int, of_key: Callable[[int], Floats], known: Remembered[Floats]) -> Floats:
        """What `of_key` gives for the key slices on either side, interpolated. `known` keeps its results."""
        before = index - index % self.key_step
        if before == index:
            return known.get(index, of_key)
        after = min(before + self.key_step, self.layout.count - 1)
        share = (index - before) / (after - before)
        return (1 - share) * known.get(before, of_key) + share * known.get(after, of_key)

    def forget(self) -> None:
        """Free the slices that are remembered."""
        for slices in (self._whole_slices, self._halved_slices, self._coarse_slices):
            slices.forget()

    def _halved(self, index: int) -> ChannelSlice:
        whole = self.read(index)
        lacking = to_even(whole.lacking)
        lacking = lacking[::2] | lacking[1::2]
        return ChannelSlice(block_mean(to_even(whole.equivalents), 2), lacking[:, ::2] | lacking[:, 1::2])

    def _coarse(self, index: int) -> Floats:
        is_fine = all(2 * coarse <= full for coarse, full in zip(self.coarse_shape, self.shape, strict=True))
        source = self.halved(index) if is_fine else self.read(index)
        return np.stack([resized(channel, self.coarse_shape) for channel in source.equivalents])
