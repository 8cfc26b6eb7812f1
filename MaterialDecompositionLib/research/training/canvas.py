"""A few neighbouring slices to paint procedural anatomy on, in millimetres."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ...core.arrays import Floats
from .imaging import correlate_slices, smooth_field
from .tissues import COMPONENTS, IODINE, log_uniform, water

Point = tuple[float, float]

_GRAINS_MM = (1.0, 2.5, 6.0, 18.0)


@dataclass
class Window:
    """The part of the canvas around one structure, in the structure's own turned coordinates."""

    box: tuple[slice, slice]
    x: Floats
    y: Floats

    def ellipse(self, a: float, b: float, centre: Point = (0, 0)) -> Floats:
        """Return the signed distance in mm to an ellipse, to first order; it is negative inside."""
        x, y = np.square((self.x - centre[0]) / a), np.square((self.y - centre[1]) / b)
        radius = np.sqrt(x + y + 1e-9)
        if a == b:
            return (radius - 1) * a
        return (radius - 1) * radius / np.sqrt(x / a**2 + y / b**2 + 1e-9 / min(a, b) ** 2)

    def rod(self, start: Point, end: Point, radius: float) -> Floats:
        """Return the signed distance in mm to a rod with round ends; it is negative inside."""
        x, y = self.x - start[0], self.y - start[1]
        dx, dy = end[0] - start[0], end[1] - start[1]
        along = np.clip((x * dx + y * dy) / (dx * dx + dy * dy), 0, 1)
        return np.sqrt(np.square(x - along * dx) + np.square(y - along * dy)) - radius


class Canvas:
    """Square slices of mg/mL of each component, with their share of bone. An `organic` one warps its shapes."""

    def __init__(
        self,
        rng: Generator,
        size: int,
        *,
        pixel_mm: float,
        organic: bool,
        slices: int = 3,
        slice_mm: float | None = None,
    ) -> None:
        self.rng = rng
        self.pixel_mm = pixel_mm
        self.width_mm = size * pixel_mm
        self.slice_mm = slice_mm or log_uniform(rng, 0.5, 5)
        self.offsets = np.arange(slices, dtype=np.float32)[:, None, None] - slices // 2
        """Each slice's number, counted from the middle one."""
        self.skeleton = np.zeros((slices, size, size), np.float32)
        """Each voxel's share of bone."""
        self.components = np.zeros((len(COMPONENTS), slices, size, size), np.float32)
        self._organic = organic
        self._fields = [self._field(grain_mm, size) for grain_mm in _GRAINS_MM]
        self._y, self._x = np.mgrid[:size, :size].astype(np.float32)[:, None].repeat(slices, axis=1) * pixel_mm
        warp_mm = rng.uniform(0, 3) if organic else 0
        self._margin_mm = 3 * warp_mm + 3 * pixel_mm
        self._x += warp_mm * (self._fields[3] + 0.2 * self._fields[2])
        self._y += warp_mm * (self._fields[3] + 0.2 * self._fields[2])[:, ::-1, ::-1].swapaxes(1, 2)

    def anywhere(self) -> Point:
        """Return a random point on the canvas."""
        return self.rng.uniform(0, self.width_mm), self.rng.uniform(0, self.width_mm)

    def near(self, centre: Point, reach_mm: float) -> Point:
        """Return a random point within `reach_mm` of the centre along each axis."""
        return centre[0] + self.rng.uniform(-1, 1) * reach_mm, centre[1] + self.rng.uniform(-1, 1) * reach_mm

    def count(self, per_dm2: float) -> int:
        """Return a random number of structures to paint, with this mean for each square decimetre."""
        return int(self.rng.poisson(per_dm2 * min(self.width_mm / 100, 4) ** 2))

    def window(self, centre: Point, reach_mm: float, angle: float | None = None) -> Window:
        """Return the window around a structure, which runs obliquely through the slices, at `angle` or at random."""
        rng = self.rng
        angle = rng.uniform(0, 2 * np.pi) if angle is None else angle
        drift = rng.normal(0, 0.25 if self._organic else 0.01, 2).astype(np.float32) * self.slice_mm
        reach_mm += self._margin_mm + float(np.abs(drift).max() * self.offsets.max())
        columns, rows = (
            slice(max(int((middle - reach_mm) / self.pixel_mm), 0), max(int((middle + reach_mm) / self.pixel_mm), 0))
            for middle in centre
        )
        x = self._x[:, rows, columns] - (centre[0] + drift[0] * self.offsets)
        y = self._y[:, rows, columns] - (centre[1] + drift[1] * self.offsets)
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        return Window((rows, columns), cos * x + sin * y, cos * y - sin * x)

    def everywhere(self, angle: float | None = None) -> Window:
        """Return a window over the whole canvas, with its origin in the middle."""
        return self.window((self.width_mm / 2,) * 2, self.width_mm, angle)

    def texture(self, window: Window, finest: int = 0, coarsest: int = 3) -> Floats:
        """Return a random field of SD 1, of one of the grains."""
        field = self._fields[self.rng.integers(finest, coarsest + 1)]
        return np.rot90(field, int(self.rng.integers(4)), (1, 2))[(slice(None), *window.box)]

    def sloping(self, distance: Floats) -> Floats:
        """Return the same shape, growing or shrinking from slice to slice."""
        return distance + self.offsets * (self.rng.normal(0, 0.3) * self.slice_mm)

    def textured(self, window: Window, material: Floats) -> Floats:
        """Return tissue whose density and iodine vary independently of each other."""
        rng = self.rng
        painted = material[:, None, None, None]
        if rng.random() < 0.5:
            swing = self.texture(window, 0, 2) * (rng.uniform(0, 0.016) * rng.random() ** 0.5)
            painted = painted + swing * water()[:, None, None, None]
        if material[IODINE] and rng.random() < 0.4:
            painted = np.broadcast_to(painted, (len(material), *window.x.shape)).copy()
            painted[IODINE] *= np.maximum(1 + self.texture(window, 1, 3) * rng.uniform(0, 0.3), 0)
        return painted

    def paint(
        self, window: Window, distance: Floats, material: Floats, *, edge_mm: float = 0, is_bone: bool = False
    ) -> None:
        """Fill where the distance is negative, with partial volume over a pixel or `edge_mm`."""
        if material.ndim == 1:
            material = material[:, None, None, None]
        target = self.components[(slice(None), slice(None), *window.box)]
        change = material - target
        share = np.clip(0.5 - distance / max(self.pixel_mm, edge_mm), 0, 1)
        change *= share
        target += change
        skeleton = self.skeleton[(slice(None), *window.box)]
        skeleton += share * (np.float32(is_bone) - skeleton)

    def oblique_edge_mm(self) -> float:
        """Return the blur of a surface that crosses a thick slice at a slant."""
        return abs(self.rng.normal(0, 0.6)) * self.slice_mm

    def _field(self, grain_mm: float, size: int) -> Floats:
        field = smooth_field(self.rng, (len(self.offsets), size, size), grain_mm / self.pixel_mm)
        kept = float(np.exp(-((self.slice_mm / grain_mm) ** 2) / 2))
        return correlate_slices(field, kept)
