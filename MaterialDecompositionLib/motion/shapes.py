"""Draws a region's mask, which lies on its `own` grid, on a `part` of another scan's grid."""

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Mask
from ..core.grid import Grid
from .field import Field

_PARALLEL_COSINE = np.cos(np.radians(20))


def warped(mask: Mask, own: Grid, part: Grid, field: Field) -> Mask:
    """Return the mask as the field bends it. One that is thinner than the other's slices keeps to the nearest."""
    if _slice_count(mask) * own.spacing[2] < part.spacing[2]:
        mask, own = _flattened(mask, own, part.spacing[2])
    bent = np.zeros(part.size[::-1], bool)
    for index, one in enumerate(bent):
        one[:] = ndimage.map_coordinates(mask, field.places(part.slice(index), own), order=0, mode="grid-constant")
    return bent


def moved_whole(mask: Mask, own: Grid, part: Grid, place: Floats, turn: Floats) -> Mask:
    """Return the mask with its size kept, turned by a matrix, and with its middle at `place`.

    An outline on one slice is not tilted, which would cut it up. It goes whole onto the nearest slice, or onto as many
    as make up its thickness.
    """
    steps, thickness_mm = np.linalg.inv(part.steps) @ turn @ own.steps, _slice_count(mask) * own.spacing[2]
    middle = part.indices(place)
    is_flat = _slice_count(mask) == 1 or thickness_mm < part.spacing[2]
    if is_flat and abs(_normal(part) @ turn @ _normal(own)) > _PARALLEL_COSINE:
        count = max(round(thickness_mm / part.spacing[2]), 1)
        first = round(middle[2] - (count - 1) / 2)
        steps[2, :2], steps[:, 2], middle[2] = 0, (0, 0, 1), 0
        outline = _drawn(mask.max(axis=0, keepdims=True), steps, middle, (1, *part.size[1::-1]))
        slices = np.arange(part.size[2]).reshape(-1, 1, 1)
        return outline & (slices >= first) & (slices < first + count)
    return _drawn(mask, steps, middle, part.size[::-1])


def _drawn(mask: Mask, steps: Floats, middle: Floats, shape: tuple[int, ...]) -> Mask:
    """The voxels that the mask covers best, as many as make up its volume. `steps` and `middle` are in voxels."""
    back = np.linalg.inv(steps)[::-1, ::-1]
    offset = np.argwhere(mask).mean(axis=0) - back @ middle[::-1]
    cover = ndimage.affine_transform(mask.astype(np.float32), back, offset, shape, order=1, mode="grid-constant")
    places = (np.argwhere(mask) - offset) @ steps[::-1, ::-1].T
    within = np.count_nonzero(((places >= -0.5) & (places < np.array(shape) - 0.5)).all(axis=1))
    covered = np.argwhere(cover > 0)
    # Among voxels that are covered alike, those nearest to the middle come first.
    order = np.lexsort((np.linalg.norm(covered - middle[::-1], axis=1), -cover[cover > 0]))
    drawn = np.zeros(shape, bool)
    drawn[*covered[order[: max(round(within * abs(np.linalg.det(steps))), 1)]].T] = True
    return drawn


def _flattened(mask: Mask, own: Grid, thickness_mm: float) -> tuple[Mask, Grid]:
    middle = np.array([0, 0, np.flatnonzero(mask.any(axis=(1, 2))).mean()])
    flat = mask.max(axis=0, keepdims=True)
    return flat, Grid.from_steps(
        flat.shape[::-1], own.points(middle), own.steps * (1, 1, thickness_mm / own.spacing[2])
    )


def _slice_count(mask: Mask) -> int:
    return int(np.count_nonzero(mask.any(axis=(1, 2))))


def _normal(grid: Grid) -> Floats:
    normal = np.cross(grid.steps[:, 0], grid.steps[:, 1])
    return normal / np.linalg.norm(normal)
