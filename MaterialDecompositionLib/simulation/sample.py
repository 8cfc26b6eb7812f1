"""A small simulated abdomen in two contrast phases, with findings, to try the product on.

The body wall and skeleton run straight through the slab. They go through the scanner model, which gives every slice its
own noise. Projecting each slice would take too long, so the vessels, organs and findings are ellipsoids, painted in at
their CT numbers for a body of this size. They harden no beam: this is a sample, and no test of accuracy.
"""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Floats
from ..physics.energy import parse_energy
from ..physics.materials import AIR_HU
from ..physics.spectra import hu_per_mg_ml
from .phantom import Composition, Phantom, mixture, pixel_centres
from .phantoms import AIR, BLOOD, FAT, MUSCLE, WATER, abdomen_phantom
from .scanner import ROUTINE_DOSE_MGY, SCANNERS, SLICE_MM, Scanner, as_image

Point = tuple[float, float, float]

_SLICES = 17
_MOST_VIEWS = 256
_BODY_DIAMETER_MM = 300.0
_HEIGHTS_PER_SLICE = 3
"""A slice averages this many planes, which gives it its partial volume."""

_BREATH_MM: dict[str, Point] = {"Arterial": (0.0, 0.0, 0.0), "Venous": (1.0, -2.0, -4.0)}
"""How far the organs have moved in each phase, in LPS. The body wall, skeleton and great vessels stay."""


@dataclass(frozen=True)
class Finding:
    """Something worth measuring: its centre in LPS mm and its true iodine in mg/mL, both by phase."""

    name: str
    centre_mm: dict[str, Point]
    diameter_mm: float
    iodine: dict[str, float]


@dataclass(frozen=True)
class SampleExam:
    """Each phase's low and high image in HU, all on one grid, with their energies and what they show."""

    phases: dict[str, tuple[sitk.Image, sitk.Image]]
    energies: tuple[str, str]
    findings: tuple[Finding, ...]

    def finding(self, name: str) -> Finding:
        """Return the finding named "Aorta", "Renal mass", "Hyperdense cyst", "Liver lesion" or "Stone"."""
        return {finding.name: finding for finding in self.findings}[name]


@dataclass(frozen=True)
class _Part:
    """An ellipsoid, turned about the body's axis, with its mg/mL of iodine as (arterial, venous)."""

    name: str
    tissue: Composition
    iodine: tuple[float, float]
    centre_mm: Point
    radii_mm: Point
    degrees: float = 0.0

    def iodine_in(self, phase: str) -> float:
        return dict(zip(_BREATH_MM, self.iodine, strict=True))[phase]

    def composition(self, phase: str) -> Composition:
        return mixture(self.tissue, iodine=self.iodine_in(phase)) if self.iodine_in(phase) else self.tissue

    def centre_in(self, phase: str) -> Point:
        breath_mm = (0.0, 0.0, 0.0) if self in _VESSELS else _BREATH_MM[phase]
        x, y, z = (place + shift for place, shift in zip(self.centre_mm, breath_mm, strict=True))
        return x, y, z


_LIVER: Composition = {"muscle": 530, "blood": 530}
_UNENHANCED = (0.0, 0.0)

_AORTA = _Part("Aorta", BLOOD, (9.6, 4.5), (12, 14, 0), (12, 12, np.inf))
_VESSELS = (_AORTA, _Part("Vena cava", BLOOD, (1.2, 3.6), (-20, 14, 0), (12, 9, np.inf)))

# Each covers those before it.
_ORGANS = (
    _Part("Liver", _LIVER, (0.5, 2.0), (-72, -26, 24), (56, 42, 95), -45),
    _Part("Portal vein", BLOOD, (2.0, 5.2), (-50, -22, 15), (7, 6, 45)),
    _Part("Spleen", BLOOD, (2.8, 2.6), (108, -14, 30), (17, 32, 50), -10),
    _Part("Pancreas", {"muscle": 1040}, (2.6, 2.0), (28, -22, 12), (34, 10, 22), 12),
    _Part("Bowel wall", MUSCLE, (1.2, 1.8), (30, -62, -6), (24, 16, 48)),
    _Part("Bowel gas", AIR, _UNENHANCED, (30, -62, -6), (20, 12, 42)),
    _Part("Right renal cortex", MUSCLE, (5.5, 5.0), (-58, 46, -6), (25, 20, 52), -25),
    _Part("Right renal medulla", MUSCLE, (2.0, 4.2), (-57, 45, -6), (18, 13, 43), -25),
    _Part("Right renal sinus", FAT, _UNENHANCED, (-48, 40, -6), (15, 7, 24), -25),
    _Part("Left renal cortex", MUSCLE, (5.5, 5.0), (60, 44, 0), (25, 20, 52), 25),
    _Part("Left renal medulla", MUSCLE, (2.0, 4.2), (59, 43, 0), (18, 13, 43), 25),
    _Part("Left renal sinus", FAT, _UNENHANCED, (50, 38, 0), (15, 7, 24), 25),
)
_LESIONS = (
    _Part("Renal mass", MUSCLE, (2.4, 0.8), (86, 36, 3), (14, 14, 14)),
    _Part("Hyperdense cyst", {"blood": 1086}, _UNENHANCED, (-84, 42, 0), (11, 11, 11)),
    _Part("Liver lesion", _LIVER, (3.0, 1.6), (-88, -24, 6), (10, 10, 10)),
    _Part("Stone", mixture(WATER, ha=700), _UNENHANCED, (52, 39, -6), (4, 4, 4)),
)


def sample_exam(size: int = 384) -> SampleExam:
    """Return a simulated dual-source abdomen in the arterial and the venous phase.

    It has 17 slices, each `size` pixels square. The organs move by 4.6 mm between the phases. The same size always
    gives the same images.
    """
    scanner = Scanner(SCANNERS["dual-source"], size=size, views=min(size, _MOST_VIEWS))
    findings = tuple(
        Finding(
            part.name,
            centre_mm={phase: part.centre_in(phase) for phase in _BREATH_MM},
            diameter_mm=2.0 * part.radii_mm[0],
            iodine={phase: part.iodine_in(phase) for phase in _BREATH_MM},
        )
        for part in (_AORTA, *_LESIONS)
    )
    phases = {phase: _scan(scanner, phase, seed) for seed, phase in enumerate(_BREATH_MM)}
    return SampleExam(phases, scanner.energies, findings)


def _scan(scanner: Scanner, phase: str, seed: int) -> tuple[sitk.Image, sitk.Image]:
    trunk = _trunk()
    doses: list[float | None] = [None, *[ROUTINE_DOSE_MGY] * _SLICES]
    scanned = np.stack(scanner.scan(trunk, trunk.field_of_view_mm, doses_mgy=doses, seed=seed))
    noiseless, noisy = scanned[:, :1], scanned[:, 1:]
    painted = noisy + _change_hu(noiseless, scanner, phase, trunk.field_of_view_mm / scanner.size)
    low, high = (
        as_image(hu, trunk.field_of_view_mm, description=f"Simulated abdomen {phase} {energy}")
        for hu, energy in zip(painted, scanner.energies, strict=True)
    )
    return low, high


def _trunk() -> Phantom:
    """The test abdomen's wall and skeleton, with fat where the organs will lie."""
    abdomen = abdomen_phantom()
    wall = [abdomen[name] for name in ("fat", "muscle", "visceral fat")]
    skeleton = abdomen.ellipses[abdomen.ellipses.index(abdomen["vertebral cortex"]) :]
    return replace(abdomen, ellipses=(*wall, *skeleton))


def _change_hu(trunk_hu: Floats, scanner: Scanner, phase: str, pixel_mm: float) -> Floats:
    """What the vessels, organs and lesions add to the trunk's one slice, by (energy, slice, row, column)."""
    change = np.zeros((2, _SLICES, scanner.size, scanner.size), np.float32)
    for part in (*_VESSELS, *_ORGANS, *_LESIONS):
        rows, columns, share = _share(part, phase, scanner.size, pixel_mm)
        for energy, trunk, box in zip(scanner.energies, trunk_hu, change[:, :, rows, columns], strict=True):
            box += share * (_ct_number(part.composition(phase), energy) - trunk[:, rows, columns] - box)
    return ndimage.gaussian_filter(change, scanner.kernel_blur_px, axes=(2, 3))


def _ct_number(composition: Composition, energy: str) -> float:
    return AIR_HU + sum(
        density * hu_per_mg_ml(name, parse_energy(energy), _BODY_DIAMETER_MM) for name, density in composition.items()
    )


def _share(part: _Part, phase: str, size: int, pixel_mm: float) -> tuple[slice, slice, Floats]:
    """The rows and columns around a part, and the share of each voxel there that it fills."""
    centre_x, centre_y, centre_z = part.centre_in(phase)
    across, down, along = part.radii_mm
    centres = pixel_centres(size, pixel_mm)
    reach_mm = max(across, down) + pixel_mm
    rows, columns = (slice(*np.searchsorted(centres, (c - reach_mm, c + reach_mm))) for c in (centre_y, centre_x))
    x, y = centres[None, columns] - centre_x, centres[rows, None] - centre_y
    z = pixel_centres(_SLICES * _HEIGHTS_PER_SLICE, SLICE_MM / _HEIGHTS_PER_SLICE)[:, None, None] - centre_z
    cos, sin = np.cos(np.radians(part.degrees)), np.sin(np.radians(part.degrees))
    radius = np.sqrt(((cos * x + sin * y) / across) ** 2 + ((cos * y - sin * x) / down) ** 2 + (z / along) ** 2)
    inside_px = (1 - radius) * min(across, down) / pixel_mm
    planes = np.clip(inside_px + 0.5, 0, 1).astype(np.float32)
    return rows, columns, planes.reshape(_SLICES, _HEIGHTS_PER_SLICE, *planes.shape[1:]).mean(axis=1)
