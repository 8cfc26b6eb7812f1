"""Findings of known composition, painted into real anatomy."""

import dataclasses

import numpy as np
from scipy import ndimage

from ...core.arrays import Floats, Mask
from ...simulation.phantom import Composition
from .real_anatomy import RealAnatomy

_ROI_MARGIN_MM = 2.2


def deepest(anatomy: RealAnatomy, name: str) -> Floats:
    """The (row, column) in millimetres that lies deepest in a region, in the middle slices."""
    region = anatomy.regions[name]
    depth = ndimage.distance_transform_edt(region[len(region) // 2 - 1 : len(region) // 2 + 2].any(axis=0))
    return np.multiply(np.unravel_index(depth.argmax(), depth.shape), anatomy.grid.spacing[1::-1])


class Painter:
    """Its `anatomy` is a copy that takes the findings."""

    def __init__(self, anatomy: RealAnatomy) -> None:
        materials = {name: density.copy() for name, density in anatomy.materials.items()}
        self.anatomy = dataclasses.replace(anatomy, materials=materials, regions=dict(anatomy.regions))

    def paint(
        self,
        name: str,
        centre_mm: Floats,
        radius_mm: float,
        content: Composition,
        *,
        wall: tuple[float, Composition] | None = None,
        is_tube: bool = False,
        margin_mm: float = _ROI_MARGIN_MM,
    ) -> None:
        """A ball around the middle slice, or a tube through all. Its ROI keeps clear of its edge."""
        shape, regions = self.anatomy.materials["ha"].shape, self.anatomy.regions
        z, y, x = (
            np.float32(step) * index
            for step, index in zip(self.anatomy.grid.spacing[::-1], np.ogrid[tuple(map(slice, shape))], strict=True)
        )
        height = np.zeros_like(z) if is_tube else z - z.mean()
        depth_mm = radius_mm - np.sqrt(height**2 + (y - centre_mm[0]) ** 2 + (x - centre_mm[1]) ** 2)
        wall_mm = wall[0] if wall else 0
        if wall:
            self._fill(depth_mm + wall_mm, wall[1])
        self._fill(depth_mm, content)
        covered: Mask = depth_mm + wall_mm > -_ROI_MARGIN_MM
        for other in regions:
            regions[other] = regions[other] & ~covered
        regions[name] = depth_mm > margin_mm

    def _fill(self, depth_mm: Floats, composition: Composition) -> None:
        share = np.clip(0.5 + depth_mm / self.anatomy.grid.spacing[0], 0, 1)
        for name in composition:
            self.anatomy.materials.setdefault(name, np.zeros_like(self.anatomy.materials["ha"]))
        for name, density in self.anatomy.materials.items():
            density += share * (composition.get(name, 0) - density)
