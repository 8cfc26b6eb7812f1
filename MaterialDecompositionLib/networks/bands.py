"""Lets a network take a slice in bands of a few rows, from the top down.

A band's features stay in the processor's cache. Each layer keeps the rows that it will need again, so nothing is
computed twice, as it is in the margins of tiles. A layer gives its rows as soon as it can, and so later than it gets
them. Outside `Bands.run`, the functions here treat what they get as the whole slice.
"""

from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar

import torch
from torch import Tensor
from torch.nn import functional

Model = Callable[[Tensor], Tensor]

_ROWS = 2
"""The axis."""


class Bands:
    """One slice's way through a network. Every band but the last must be taller than the network's reach."""

    def __init__(self) -> None:
        self.is_last = False
        self._columns = slice(0)
        self._waiting: dict[Hashable, tuple[Tensor, slice]] = {}

    def run(self, model: Model, band: Tensor, columns: slice, *, is_last: bool) -> Tensor:
        """The next rows of the model's outputs. The band holds these `columns` of the slice's next rows."""
        self._columns, self.is_last = columns, is_last
        token = _current.set(self)
        try:
            return model(band)
        finally:
            _current.reset(token)

    def keep(self, key: Hashable, rows: Tensor) -> None:
        """Have a copy of these rows wait for the next band, so that the memory around them can be used again."""
        if rows.shape[_ROWS]:
            self._waiting[key] = rows.clone(), self._columns

    def waiting(self, key: Hashable, at_first: Tensor) -> Tensor:
        """The rows that were kept, in this band's columns. They are 0 in those that the last band lacked."""
        if key not in self._waiting:
            return at_first
        rows, columns = self._waiting.pop(key)
        if columns == self._columns:
            return rows
        pooled = (columns.stop - columns.start) // rows.shape[-1]
        first, stop = ((end - columns.start) // pooled for end in (self._columns.start, self._columns.stop))
        left, right = max(-first, 0), max(stop - rows.shape[-1], 0)
        return functional.pad(rows, (left, right))[..., left + first : left + stop]


_current = ContextVar[Bands | None]("bands", default=None)


def with_rows_around(key: Hashable, features: Tensor, count: int | None = None) -> tuple[Tensor, int]:
    """The features for a 3 × 3 convolution, and the number of rows of zeros that they still need at either end.

    The convolution then gives `count` rows, or else as many as it can.
    """
    if (bands := _current.get()) is None:
        return features, 1
    zeros = features.new_zeros(()).expand_as(features[:, :, :1])
    rows = _stacked([bands.waiting(key, zeros), features, *([zeros] if bands.is_last else [])])
    count = count or rows.shape[_ROWS] - 2
    bands.keep(key, rows[:, :, count:])
    return rows[:, :, : count + 2], 0


def in_pairs(key: Hashable, features: Tensor) -> Tensor:
    """An even number of rows, for pooling."""
    if (bands := _current.get()) is None:
        return features
    earlier = bands.waiting(key, features[:, :, :0])
    rows = _stacked([earlier, features]) if earlier.shape[_ROWS] else features
    count = rows.shape[_ROWS] // 2 * 2
    bands.keep(key, rows[:, :, count:])
    return rows[:, :, :count]


def joined(key: Hashable, parts: Sequence[Tensor]) -> Tensor:
    """The parts' channels side by side, in the rows that all have reached."""
    if (bands := _current.get()) is None:
        # Joining tensors is several times faster if each of them is contiguous.
        return torch.cat([part.contiguous(memory_format=torch.channels_last) for part in parts], dim=1)
    waiting = [bands.waiting((key, number), part[:, :, :0]) for number, part in enumerate(parts)]
    count = min(earlier.shape[_ROWS] + part.shape[_ROWS] for earlier, part in zip(waiting, parts, strict=True))
    widths = [part.shape[1] for part in parts]
    whole = parts[0].new_empty((1, count, parts[0].shape[-1], sum(widths))).permute(0, 3, 1, 2)
    for number, (earlier, part, place) in enumerate(zip(waiting, parts, whole.split(widths, dim=1), strict=True)):
        new = count - earlier.shape[_ROWS]
        place[:, :, :-new], place[:, :, -new:] = earlier, part[:, :, :new]
        bands.keep((key, number), part[:, :, new:])
    return whole


def _stacked(parts: Sequence[Tensor]) -> Tensor:
    # Joined along this axis of this order, the result has its channels last in memory, whatever the parts have.
    return torch.cat([part.permute(0, 2, 3, 1) for part in parts], dim=1).permute(0, 3, 1, 2)
