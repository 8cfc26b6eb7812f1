"""Where a mask's true places begin and end."""

import numpy as np

from .arrays import Mask


def span_of(line: Mask | np.bool_, *, margin: int = 0, multiple: int = 1) -> slice:
    """From a multiple at least `margin` before a line's first true place to one as far after its last, within the line.

    A line without any is taken to have one at its start, so that the span is never empty.
    """
    first, beyond = int(line.argmax()), line.size - int(np.flip(line).argmax()) if line.any() else 1
    start, stop = first - margin, beyond + margin
    return slice(max(start - start % multiple, 0), min(stop + -stop % multiple, line.size))


def box_of(mask: Mask, *, margin: int = 0, multiple: int = 1) -> tuple[slice, ...]:
    """The `span_of` a mask along each of its axes."""
    axes = set(range(mask.ndim))
    return tuple(
        span_of(mask.any(axis=tuple(axes - {axis})), margin=margin, multiple=multiple) for axis in sorted(axes)
    )
