"""A smooth motion, as displacements on a coarse grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Floats
from ..core.grid import Grid

_INVERSION_STEPS = 30


@dataclass(frozen=True)
class Field:
    """What lies at a point of one scan lies at that point plus its displacement in the other."""

    displacements_mm: Floats
    """float32 by (slice, row, column, LPS axis), and linear between the grid's points."""
    grid: Grid

    @classmethod
    def of(cls, transform: sitk.Transform) -> Self:
        """The plain form of a transform that `to_transform` made."""
        return cls.of_image(sitk.DisplacementFieldTransform(transform).GetDisplacementField())

    @classmethod
    def of_image(cls, image: sitk.Image) -> Self:
        """From an image of vectors."""
        return cls(sitk.GetArrayFromImage(image).astype(np.float32), Grid.of(image))

    @classmethod
    def sampled(cls, transform: sitk.Transform, grid: Grid) -> Self:
        """Any transform, at the points of a grid."""
        return cls.of_image(
            sitk.TransformToDisplacementField(
                transform, sitk.sitkVectorFloat64, grid.size, grid.origin, grid.spacing, grid.direction
            )
        )

    def to_transform(self) -> sitk.Transform:
        """As `sitk.Resample` needs it, to bring the other scan onto the first."""
        image = sitk.GetImageFromArray(self.displacements_mm.astype(np.float64), isVector=True)
        return sitk.DisplacementFieldTransform(self.grid.place(image))

    def at(self, points: Floats) -> Floats:
        """The displacements at LPS points. Beyond the grid, those at its border go on."""
        indices = np.moveaxis(self.grid.indices(points), -1, 0)[::-1]
        parts = np.moveaxis(self.displacements_mm, -1, 0)
        return np.stack([ndimage.map_coordinates(part, indices, order=1, mode="nearest") for part in parts], axis=-1)

    def origins_of(self, points: Floats) -> Floats:
        """The points that are displaced to these."""
        origins = points - self.displacements_mm.mean(axis=(0, 1, 2))
        for _ in range(_INVERSION_STEPS):
            origins = (origins + points - self.at(origins)) / 2
        return origins
