"""Volumes' geometry, and their voxels as NumPy arrays without a copy."""

import ctypes
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk

from .arrays import Array, Floats, Mask
from .parallel import in_parallel
from .quantities import Quantity

COARSE_PIXEL_MM = 2.0
"""Enough to tell what lies around a voxel: bone, gas, or the open air."""
_PROBES = 8
_SAME_PLACE_VOXELS = 0.02
_PERPENDICULAR_COSINE = 1e-4


@dataclass(frozen=True)
class Grid:
    """In ITK's terms: LPS millimetres, and axes in the order (column, row, slice)."""

    size: tuple[int, ...]
    origin: tuple[float, ...]
    spacing: tuple[float, ...]
    direction: tuple[float, ...]

    @classmethod
    def of(cls, image: sitk.Image) -> Self:
        """The grid that this image lies on."""
        return cls(image.GetSize(), image.GetOrigin(), image.GetSpacing(), image.GetDirection())

    @classmethod
    def from_steps(cls, size: tuple[int, ...], origin: Floats, steps: Floats) -> Self:
        """The grid with these `steps`, whose first voxel lies at `origin`."""
        spacing = np.linalg.norm(steps, axis=0)
        return cls(size, tuple(origin.tolist()), tuple(spacing.tolist()), tuple((steps / spacing).ravel().tolist()))

    @property
    def steps(self) -> Floats:
        """Its columns are the millimetres from one voxel to the next along each axis."""
        return np.reshape(self.direction, (3, 3)) * self.spacing

    def points(self, indices: Array) -> Floats:
        """The places in LPS millimetres of indices that are given as (column, row, slice) along the last axis."""
        return indices @ self.steps.T + self.origin

    def all_points(self) -> Floats:
        """Every voxel's place, by (slice, row, column, LPS axis)."""
        return self.points(np.moveaxis(np.indices(self.size[::-1])[::-1], 0, -1))

    def indices(self, points: Floats) -> Floats:
        """The inverse of `points`: fractional (column, row, slice) along the last axis."""
        return (points - self.origin) @ np.linalg.inv(self.steps).T

    def array_indices(self, points: Floats) -> Floats:
        """The points' indices as SciPy takes them: slice, row and column along the first axis."""
        return np.moveaxis(self.indices(points), -1, 0)[::-1]

    def holds(self, points: Floats) -> Mask:
        """Whether each point lies in one of the voxels."""
        indices = self.indices(points)
        return ((indices >= -0.5) & (indices < np.array(self.size) - 0.5)).all(axis=-1)

    @property
    def corners(self) -> Floats:
        """The places of the eight corner voxels' centres."""
        return self.points(np.array(list(itertools.product(*((0, length - 1) for length in self.size)))))

    def matches(self, other: "Grid") -> bool:
        """Whether all voxels lie within a fiftieth of a voxel of each other."""
        return self.size == other.size and bool(
            np.abs(self.indices(other.corners) - self.indices(self.corners)).max() < _SAME_PLACE_VOXELS
        )

    @property
    def voxel_ml(self) -> float:
        """One voxel's volume in millilitres."""
        return float(abs(np.linalg.det(self.steps))) / 1000

    def part(self, first: Array, size: tuple[int, ...]) -> "Grid":
        """The grid of `size` voxels that starts at the index `first` of this one."""
        return Grid.from_steps(size, self.points(first), self.steps)

    def slice(self, index: int) -> "Grid":
        """The grid of this one slice."""
        return self.part(np.array([0, 0, index]), (*self.size[:2], 1))

    def upright(self) -> "Grid":
        """A right-handed grid with perpendicular axes that covers this one, which gantry tilt may have sheared."""
        steps = self.steps
        normal = np.cross(steps[:, 0], steps[:, 1])
        steps[:, 2] = normal * abs(normal @ steps[:, 2]) / (normal @ normal)
        indices = (self.corners - self.origin) @ np.linalg.inv(steps).T
        first = np.floor(indices.min(axis=0) + _SAME_PLACE_VOXELS)
        last = np.ceil(indices.max(axis=0) - _SAME_PLACE_VOXELS)
        return Grid.from_steps(tuple((last - first + 1).astype(int).tolist()), steps @ first + self.origin, steps)

    @property
    def is_sheared(self) -> bool:
        """Whether the axes are not perpendicular, as after gantry tilt."""
        direction = np.reshape(self.direction, (3, 3))
        return not np.allclose(direction.T @ direction, np.eye(3), atol=_PERPENDICULAR_COSINE)

    def blank_image(self, dtype: str) -> sitk.Image:
        """An image of zeros on this grid, as "float32", "int16" or "uint8"."""
        return self.new_image({"float32": sitk.sitkFloat32, "int16": sitk.sitkInt16, "uint8": sitk.sitkUInt8}[dtype])

    def blank_images(self, quantities: Sequence[Quantity]) -> dict[Quantity, sitk.Image]:
        """An image of zeros for each. The system is slow to hand out their memory, so all ask for it at once."""
        images = in_parallel(lambda quantity: self.blank_image(quantity.dtype), quantities, len(quantities))
        return dict(zip(quantities, images, strict=True))

    def new_image(self, pixel_type: int) -> sitk.Image:
        """An image of zeros on this grid, of one of SimpleITK's pixel types."""
        return self.place(sitk.Image(self.size, pixel_type))

    def place(self, image: sitk.Image) -> sitk.Image:
        """The same image, with its origin, spacing and direction changed to this grid's."""
        image.SetOrigin(self.origin)
        image.SetSpacing(self.spacing)
        image.SetDirection(self.direction)
        return image

    def resample(
        self,
        image: sitk.Image,
        *,
        transform: sitk.Transform | None = None,
        interpolator: int = sitk.sitkLinear,
        outside: float = 0,
    ) -> sitk.Image:
        """The image's values on this grid, and `outside` beyond it. `transform` takes our points to the image's."""
        transform = transform or sitk.Transform()
        resampled: sitk.Image = sitk.Resample(
            image, self.size, transform, interpolator, self.origin, self.spacing, self.direction, outside
        )
        return resampled


def voxels(image: sitk.Image, *, writable: bool = False) -> Array:
    """The image's own memory, by (slice, row, column). Unlike SimpleITK's view, this one keeps the image alive."""
    view = sitk.GetArrayViewFromImage(image)
    memory = (ctypes.c_char * view.nbytes).from_address(view.ctypes.data)
    memory.owner = image
    array = np.frombuffer(memory, view.dtype).reshape(view.shape)
    array.flags.writeable = writable
    return array


def probe_indices(count: int) -> list[int]:
    """A few slices, spread evenly."""
    return sorted(set(((np.arange(_PROBES) + 0.5) * count / _PROBES).astype(int).tolist()))
