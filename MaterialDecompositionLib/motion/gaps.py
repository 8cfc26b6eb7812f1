"""The places that motion or another grid took out of the high volume, and the slices that stand in for them.

Filled with air, a gap would look like the end of the body to the slices beside it, whose bone would then be missed.
"""

import numpy as np

from ..core.arrays import Array, Floats, Mask
from ..reading.coverage import NO_DATA_HU


class Gaps:
    """An aligned stack's gaps: the slices that are `displaced`, and the ends that it lacks if it was `resampled`."""

    def __init__(self, high: Array, displaced: list[int], *, resampled: bool) -> None:
        self._displaced = set(displaced)
        self._in_place = np.setdiff1d(np.arange(len(high)), displaced)
        self._ends = (_first_with_data(high), len(high) - 1 - _first_with_data(high[::-1])) if resampled else None

    def fill(self, hu: Floats, volumes: list[Array], index: int) -> Mask | None:
        """Fill the gaps in a slice of each volume from the nearest slice with data. Returns them, if there are any."""
        is_displaced = index in self._displaced
        if not is_displaced and self._ends is None:
            return None
        nearest = self._in_place[np.abs(self._in_place - index).argmin()] if self._in_place.size else index
        sources = np.clip(nearest, *self._ends) if self._ends else np.full(hu.shape[1:], nearest)
        gaps = (sources != index) | is_displaced
        rows, columns = np.nonzero(gaps)
        for image, volume in zip(hu, volumes, strict=True):
            image[gaps] = volume[sources[gaps], rows, columns]
        return gaps


def _first_with_data(volume: Array) -> Array:
    """Each pixel's first slice with data, or 0 if it has none."""
    first = np.full(volume.shape[1:], -1)
    for index, one in enumerate(volume):
        np.putmask(first, (first < 0) & (one > NO_DATA_HU), index)
    return first.clip(min=0)
