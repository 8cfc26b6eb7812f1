"""A smooth motion, as displacements on a coarse grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Floats, Mask
from ..core.grid import Grid

_INVERSION_STEPS = 30


@dataclass(frozen=True)
class Field:
    """What lies at a point of one scan lies at that point plus its displacement in the other."""

    displacements_mm: Floats
    """float32 by (slice, row, column, LPS axis), and linear between the grid's points."""
    grid: Grid

    @classmethod
    def of_image(cls, image: sitk.Image) -> Self:
        """The field that an image of vectors holds."""
        return cls(sitk.GetArrayFromImage(image).astype(np.float32), Grid.of(image))

    @classmethod
    def sampled(cls, transform: sitk.Transform, grid: Grid) -> Self:
        """Any transform, at the points of a grid."""
        return cls.of_image(
            sitk.TransformToDisplacementField(
                transform, sitk.sitkVectorFloat64, grid.size, grid.origin, grid.spacing, grid.direction
            )
        )

    @classmethod
    def still(cls, grid: Grid) -> Self:
        """No motion anywhere in the grid, as one point."""
        whole = Grid.from_steps((1, 1, 1), grid.corners.mean(axis=0), grid.steps * grid.size)
        return cls(np.zeros((1, 1, 1, 3), np.float32), whole)

    def to_transform(self) -> sitk.Transform:
        """The transform that `sitk.Resample` needs to bring the other scan onto the first."""
        image = sitk.GetImageFromArray(self.displacements_mm.astype(np.float64), isVector=True)
        return sitk.DisplacementFieldTransform(self.grid.place(image))

    def at(self, points: Floats) -> Floats:
        """The displacements at LPS points. Beyond the grid, those at its border go on."""
        indices = self.grid.array_indices(points)
        parts = np.moveaxis(self.displacements_mm, -1, 0)
        return np.stack([ndimage.map_coordinates(part, indices, order=1, mode="nearest") for part in parts], axis=-1)

    def after(self, step: "Field") -> "Field":
        """The motion of `step` followed by this one, on this one's grid."""
        points = self.grid.all_points()
        first = step.at(points)
        return Field(first + self.at(points + first), self.grid)

    def places(self, plane: Grid, other: Grid) -> Floats:
        """Where each pixel of a grid of one slice lies in the other scan's grid, as `Grid.array_indices` has it."""
        step = max(int(min(self.grid.spacing[:2]) / max(plane.spacing[:2]) / 2), 1)
        columns, rows = (np.arange(0, length + step, step) for length in plane.size[:2])
        points = plane.points(np.stack(np.meshgrid(columns, rows, [0]), axis=-1)[:, :, 0])
        places = other.array_indices(points + self.at(points)).astype(np.float32)
        for axis, length in ((2, plane.size[0]), (1, plane.size[1])):
            before, rest = np.divmod(np.arange(length), step)
            share = (rest / step).astype(np.float32).reshape(-1, *[1] * (2 - axis))
            places = places.take(before, axis) + share * np.diff(places, axis=axis).take(before, axis)
        return places

    def volume_ratios(self) -> Floats:
        """How much the motion swells what lies at each of the grid's points."""
        return np.linalg.det(self._jacobians())

    def strains(self) -> Floats:
        """The size of Green's strain at each of the grid's points. A shift or a turn has none."""
        jacobians = self._jacobians()
        return np.linalg.norm(jacobians.swapaxes(-1, -2) @ jacobians - np.eye(3), axis=(-1, -2)) / 2

    def turn(self, where: Mask) -> Floats:
        """The matrix of the turn that is nearest to the motion at these of the grid's points."""
        if not where.any():
            return np.eye(3)
        left, _, right = np.linalg.svd(self._jacobians()[where].mean(axis=0))
        return left @ right

    def origins_of(self, points: Floats) -> Floats:
        """The points that are displaced to these."""
        origins = points - self.displacements_mm.mean(axis=(0, 1, 2))
        for _ in range(_INVERSION_STEPS):
            origins = (origins + points - self.at(origins)) / 2
        return origins

    def inverse(self, grid: Grid) -> "Field":
        """The motion back, at the points of a grid in the other scan."""
        points = grid.all_points()
        return Field((self.origins_of(points) - points).astype(np.float32), grid)

    def _jacobians(self) -> Floats:
        slopes = [
            np.gradient(self.displacements_mm, axis=axis) if length > 1 else np.zeros_like(self.displacements_mm)
            for axis, length in zip((2, 1, 0), self.grid.size, strict=True)
        ]
        return np.eye(3) + np.stack(slopes, axis=-1) @ np.linalg.inv(self.grid.steps)
