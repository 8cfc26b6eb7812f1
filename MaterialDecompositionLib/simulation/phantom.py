"""A phantom made of nested ellipses, whose projections are exact."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.filters import block_mean
from ..physics.energy import Monoenergetic
from ..physics.materials import AIR_HU, PURE_IODINE, solute_volume
from ..physics.spectra import hu_per_mg_ml

Composition = dict[str, float]
"""mg/mL of each material of the attenuation table."""

_OVERSAMPLING = 3

# An ROI leaves out its ellipse's blurred rim, and keeps clear of the ellipses within it.
_RIM_SHARE_OF_RADIUS, _WIDEST_RIM_MM, _CLEARANCE_MM = 0.3, 4.5, 2.5


def mixture(solvent: Composition, *, ha: float = 0, iodine: float = 0) -> Composition:
    """Return the composition of HA and iodine, in mg/mL, in a solvent of which they displace their own volume."""
    rest = 1 - solute_volume(ha, iodine)
    return {**{name: density * rest for name, density in solvent.items()}, "ha": ha, "iodine": iodine}


def true_maps(materials: dict[str, Floats]) -> dict[str, Floats]:
    """Return the true "ha", "iodine" and "soft_tissue" in mg/mL, and "vnc", the HU at 70 keV without iodine."""
    blank = np.zeros_like(next(iter(materials.values())))
    solutes = {name: materials.get(name, blank) for name in ("ha", "iodine")}
    plain = {name: density for name, density in materials.items() if name != "iodine"}
    at_70_kev = sum((hu_per_mg_ml(name, Monoenergetic(70), 0) * density for name, density in plain.items()), blank)
    soft_tissue = sum((density for name, density in plain.items() if name != "ha"), blank)
    return {**solutes, "soft_tissue": soft_tissue, "vnc": at_70_kev / (1 - solutes["iodine"] / PURE_IODINE) + AIR_HU}


def pixel_centres(size: int, pixel_mm: float) -> Floats:
    """Return the positions in mm of a row of pixels, measured from the row's middle."""
    return (np.arange(size) - (size - 1) / 2) * pixel_mm


class Scannable(Protocol):
    """Anything that the scanner model can project."""

    @property
    def radius_mm(self) -> float:
        """The distance from the centre beyond which there is no material."""

    def project(self, angles: Floats, offsets_mm: Floats) -> dict[str, Floats]:
        """Return each material's line integrals in mg/mL × mm, by angle and offset."""


@dataclass(frozen=True)
class Ellipse:
    """One uniform part of a phantom, turned by `degrees` about its own centre."""

    name: str
    composition: Composition
    centre_mm: tuple[float, float]
    radii_mm: tuple[float, float]
    degrees: float = 0.0

    def covers(self, x: Floats, y: Floats, *, margin_mm: float = 0) -> Mask:
        """Return which of the points, in mm, lie inside once both radii have grown by `margin_mm`."""
        cos, sin = np.cos(np.radians(self.degrees)), np.sin(np.radians(self.degrees))
        x, y = x - self.centre_mm[0], y - self.centre_mm[1]
        a, b = (radius + margin_mm for radius in self.radii_mm)
        return ((cos * x + sin * y) / a) ** 2 + ((cos * y - sin * x) / b) ** 2 <= 1

    def chords_mm(self, angles: Floats, offsets_mm: Floats) -> Floats:
        """Return the length of each ray's path through the ellipse, by angle and offset."""
        a, b = self.radii_mm
        turned = angles - np.radians(self.degrees)
        reach = ((a * np.cos(turned)) ** 2 + (b * np.sin(turned)) ** 2)[:, None]
        centre = self.centre_mm[0] * np.cos(angles) + self.centre_mm[1] * np.sin(angles)
        return 2 * a * b / reach * np.sqrt(np.maximum(reach - (offsets_mm - centre[:, None]) ** 2, 0))


@dataclass(frozen=True)
class Phantom:
    """A slice made of ellipses, each of which lies wholly inside, or wholly outside, each earlier one."""

    ellipses: tuple[Ellipse, ...]
    field_of_view_mm: float

    def __getitem__(self, name: str) -> Ellipse:
        return next(ellipse for ellipse in self.ellipses if ellipse.name == name)

    @property
    def radius_mm(self) -> float:
        """The distance from the centre beyond which there is no ellipse."""
        return max(float(np.hypot(*ellipse.centre_mm)) + max(ellipse.radii_mm) for ellipse in self.ellipses)

    def project(self, angles: Floats, offsets_mm: Floats) -> dict[str, Floats]:
        """Return each material's exact line integrals in mg/mL × mm, by angle and offset."""
        integrals: dict[str, Floats] = {}
        for ellipse, change in self._changes():
            chords = ellipse.chords_mm(angles, offsets_mm)
            for material, density in change.items():
                if density:
                    integrals[material] = integrals.get(material, 0) + density * chords
        return integrals

    def truth(self, size: int) -> dict[str, Floats]:
        """Return the `true_maps`, with partial volume."""
        x, y = self.grid(size * _OVERSAMPLING)
        materials: dict[str, Floats] = defaultdict(lambda: np.zeros((size, size), np.float32))
        for ellipse, change in self._changes():
            share = block_mean(ellipse.covers(x, y).astype(np.float32), _OVERSAMPLING)
            for material, density in change.items():
                materials[material] += density * share
        return true_maps(materials)

    def region(self, name: str, size: int) -> Mask:
        """Return an ROI: an ellipse less 30 % of its radius, at most 4.5 mm, and clear of whatever lies within it."""
        x, y = self.grid(size)
        ellipse = self[name]
        inside = ellipse.covers(x, y, margin_mm=-min(_RIM_SHARE_OF_RADIUS * min(ellipse.radii_mm), _WIDEST_RIM_MM))
        for later in self.ellipses[self.ellipses.index(ellipse) + 1 :]:
            inside &= ~later.covers(x, y, margin_mm=_CLEARANCE_MM)
        return inside

    def grid(self, size: int) -> tuple[Floats, Floats]:
        """Return the pixels' x as a row and their y as a column, in mm, for an image of `size` pixels across."""
        centres = pixel_centres(size, self.field_of_view_mm / size).astype(np.float32)
        return centres[None, :], centres[:, None]

    def _changes(self) -> list[tuple[Ellipse, Composition]]:
        """What each ellipse adds to the one that it lies in."""
        changes = []
        for index, ellipse in enumerate(self.ellipses):
            x, y = (np.array(value) for value in ellipse.centre_mm)
            around = [earlier for earlier in self.ellipses[:index] if earlier.covers(x, y)]
            change: Counter[str] = Counter(ellipse.composition)
            change.subtract(around[-1].composition if around else {})
            changes.append((ellipse, {material: float(density) for material, density in change.items()}))
        return changes
