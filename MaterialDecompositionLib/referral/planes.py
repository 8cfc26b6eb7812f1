"""One layer of a scan's voxels, and how it lies in a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Floats, Mask
from ..core.errors import DecompositionError
from ..core.grid import Grid
from ..decomposition.measurement import Measurement
from ..export.progress import Report
from ..maps.table import Request
from ..reading.regions import Region

PLANES = {"Axial": ((1, 0, 0), (0, 1, 0)), "Coronal": ((1, 0, 0), (0, 0, -1)), "Sagittal": ((0, 1, 0), (0, 0, -1))}
"""The LPS directions to the right of and down each picture, as radiologists read it."""

_LETTERS = ("RL", "AP", "IS")
_SLICES_AT_ONCE = 16


@dataclass(frozen=True)
class Plane:
    """The grid's own layer that is nearest to a named plane. On a tilted scan, the axial one is the scanner's slice.

    Places in it are given in millimetres as (right, down).
    """

    grid: Grid
    name: str
    axis: int
    """The one of (slice, row, column) that it cuts."""
    index: int

    @classmethod
    def through(cls, grid: Grid, name: str, point_lps: Sequence[float]) -> Self:
        """Return the plane of this name through a point. Refuses a point whose layer lies outside the scan."""
        axis = axis_across(grid, name)
        place = grid.indices(np.array(point_lps, float))[2 - axis]
        if not -0.5 <= place < grid.size[2 - axis] - 0.5:
            raise DecompositionError(f"A key image's {name.lower()} plane lies outside the scan.")
        return cls(grid, name, axis, round(float(place)))

    @cached_property
    def directions(self) -> Floats:
        """The LPS unit vectors to the right and down, as rows."""
        normal, (right, down) = _normals(self.grid)[self.axis], np.array(PLANES[self.name], float)
        right -= (right @ normal) * normal
        right /= np.linalg.norm(right)
        across = np.cross(normal, right)
        return np.array([right, across if across @ down > 0 else -across])

    @property
    def tilt_degrees(self) -> float:
        """The angle between the layer and the true plane of its name."""
        cosine = abs(_normals(self.grid)[self.axis] @ np.cross(*PLANES[self.name]))
        return float(np.degrees(np.arccos(min(cosine, 1))))

    @property
    def letters(self) -> tuple[str, str, str, str]:
        """The sides of the patient at the picture's left, right, top and bottom."""
        right, down = self.directions
        return _letter(-right), _letter(right), _letter(-down), _letter(down)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the layer's arrays."""
        return tuple(np.delete(self.grid.size[::-1], self.axis).tolist())

    def places(self, indices: Array) -> Floats:
        """Return the places, as (right, down) in mm, of voxels that are given by their two indices in the layer."""
        return self.grid.points(np.insert(indices, self.axis, self.index, axis=-1)[..., ::-1]) @ self.directions.T

    def position(self, point_lps: Sequence[float]) -> str:
        """Return where the layer passes the point, such as "S: 12.5 mm"."""
        indices = self.grid.indices(np.array(point_lps, float))
        indices[2 - self.axis] = self.index
        along = np.abs(np.cross(*PLANES[self.name]))
        distance_mm = round(float(self.grid.points(indices) @ along), 1)
        return f"{_letter(along if distance_mm >= 0 else -along)}: {abs(distance_mm):.1f} mm"

    def values(self, measurement: Measurement, asked: Sequence[Request], progress: Report) -> list[Array]:
        """Return each map in the layer. One across the slices is computed a few slices at a time."""
        volume, across = self.grid.size[::-1], measurement.layout.axes[0]
        box = [slice(0, length) for length in volume]
        box[self.axis] = slice(self.index, self.index + 1)
        first, end, slabs = box[across].start, box[across].stop, []
        for start in range(first, end, _SLICES_AT_ONCE):
            progress((start - first) / (end - first))
            box[across] = slice(start, min(start + _SLICES_AT_ONCE, end))
            shape = tuple(part.stop - part.start for part in box)
            found = measurement.values(asked, Region("", tuple(box), np.ones(shape, bool)))
            slabs.append([one.reshape(shape) for one in found])
        return [np.concatenate(parts, axis=across).squeeze(self.axis) for parts in zip(*slabs, strict=True)]

    def cut(self, region: Region) -> Mask:
        """Return the region's voxels in the layer."""
        mask, across = np.zeros(self.shape, bool), region.box[self.axis]
        if across.start <= self.index < across.stop:
            within = tuple(part for axis, part in enumerate(region.box) if axis != self.axis)
            mask[within] = np.moveaxis(region.mask, self.axis, 0)[self.index - across.start]
        return mask


@dataclass(frozen=True)
class Viewport:
    """The part of a plane that a picture of this (width, height) shows."""

    plane: Plane
    size_px: tuple[int, int]
    centre_mm: Floats
    pixel_mm: float

    def sample(self, values: Array, *, outside: float = 0) -> Floats:
        """Return the layer's values at the picture's pixels, interpolated linearly but never with what lies outside."""
        indices, is_inside = self._indices
        sampled = ndimage.map_coordinates(values.astype(np.float32), indices, order=1, mode="nearest")
        return np.where(is_inside, sampled, np.float32(outside))

    @cached_property
    def _indices(self) -> tuple[Floats, Mask]:
        """Each pixel's two indices in the layer, and whether they lie within it."""
        origin, *neighbours = self.plane.places(np.array([[0, 0], [1, 0], [0, 1]]))
        to_indices = np.linalg.inv((neighbours - origin).T)
        corner_mm = self.centre_mm - (np.array(self.size_px) - 1) / 2 * self.pixel_mm
        right, down = (np.arange(length) * self.pixel_mm for length in self.size_px)
        first = to_indices @ (corner_mm - origin)
        indices = np.array(
            [
                start + across * right + along * down[:, None]
                for start, (across, along) in zip(first, to_indices, strict=True)
            ]
        )
        ends = np.array(self.plane.shape)[:, None, None] - 0.5
        return indices, ((indices >= -0.5) & (indices <= ends)).all(axis=0)

    def covered(self, mask: Mask) -> Mask:
        """Return the pixels that a mask of the layer covers."""
        return self.sample(mask) >= 0.5


def axis_across(grid: Grid, name: str) -> int:
    """Return the one of (slice, row, column) whose layers are most nearly planes of this name."""
    if name not in PLANES:
        raise DecompositionError(f"There is no plane {name!r}; choose from {', '.join(PLANES)}.")
    return int(np.abs(_normals(grid) @ np.cross(*PLANES[name])).argmax())


def _normals(grid: Grid) -> Floats:
    """Of the layers of one slice, one row and one column."""
    normals = np.linalg.inv(grid.steps)[::-1]
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def _letter(direction: Array) -> str:
    axis = int(np.abs(direction).argmax())
    return _LETTERS[axis][int(direction[axis] > 0)]
