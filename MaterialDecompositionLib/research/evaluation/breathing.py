"""Real patients, scanned twice with a known motion between. Materials, energies, noise and motion are simulated."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, special

from ...core.arrays import Floats, Mask
from ...core.grid import Grid
from ...physics.calibration import ADULT_DIAMETER_MM, Calibration
from ...physics.energy import parse_energy
from ...physics.materials import AIR_HU
from ...physics.spectra import hu_per_mg_ml
from ...reading.regions import Region
from ...simulation.patient import materials_of
from ..training.patients import load_patient
from .real_anatomy import RealAnatomy

Motion = Callable[[Floats], Floats]
"""From points of a scan to where the tissue there lies at rest."""

ENERGIES = ("80kV", "140kV")
CALIBRATION = Calibration.for_energies(*ENERGIES)
NOISE_HU = (18.0, 12.0)
_NOISE_GRAIN_PX = 0.6
_OWN_NOISE_BLUR = (0.6, 0.8, 0.8)
"""In voxels. It removes most of the patient's own noise, which would move with the tissue and so betray the motion."""
_AIR_AROUND_PX = 16
_BLOOD_POOL_HU = 55.0
_WALL_MM = 28.0
_NEAR_BONE_VOXELS, _SLIDING_VOXELS = (5, 13, 13), (1, 2, 2)
_ORGAN_MG_ML = 850.0
_ROOM_MM, _APART_MM, _FROM_THE_ENDS_MM = 5.0, 30.0, 22.0


def still(points: Floats) -> Floats:
    """Return the points as they are: the motion of a patient who does not move."""
    return points


@dataclass(frozen=True)
class Body:
    """A patient at rest, who can be scanned at either energy, on any grid and after any motion."""

    anatomy: RealAnatomy

    @classmethod
    def load(cls, folder: Path, name: str, slices: slice = slice(None)) -> Self:
        """One of the patients. What a scan with contrast shows above blood outside the skeleton is iodine."""
        patient = load_patient(folder, name)
        around = ((0, 0), *[(_AIR_AROUND_PX, _AIR_AROUND_PX)] * 2)
        hu = np.pad(np.maximum(patient.hu[slices], AIR_HU).astype(np.float32), around, constant_values=AIR_HU)
        skeleton = np.pad(patient.skeleton[slices], around)
        materials = materials_of(
            ndimage.gaussian_filter(hu, _OWN_NOISE_BLUR),
            ndimage.binary_dilation(skeleton, iterations=2 if patient.has_contrast else 1).astype(np.float32),
            iodine_above_hu=_BLOOD_POOL_HU if patient.has_contrast else None,
        )
        grid = Grid.from_steps(hu.shape[::-1], np.zeros(3), np.diag(patient.spacing_mm[::-1]))
        return cls(RealAnatomy(grid, materials, {"skeleton": skeleton}))

    @property
    def grid(self) -> Grid:
        """Return the grid of the body at rest."""
        return self.anatomy.grid

    @property
    def tissue(self) -> Mask:
        """The body, with its lungs and gas."""
        solid = sum(self.anatomy.materials.values()) > 500
        return ndimage.binary_fill_holes(solid, axes=(1, 2))

    def with_iodine(self, iodine: Floats) -> Self:
        """With this map of mg/mL in place of its own."""
        return self._with("iodine", iodine)

    def _with(self, material: str, mg_ml: Floats) -> Self:
        materials = self.anatomy.materials | {material: mg_ml.astype(np.float32)}
        return replace(self, anatomy=replace(self.anatomy, materials=materials))

    def scan(
        self,
        side: int,
        motion: Motion = still,
        grid: Grid | None = None,
        *,
        seed: int | None = 0,
        noise_factor: float = 1,
    ) -> sitk.Image:
        """The low (0) or the high (1) image, on the body's own grid unless another is given. No `seed`, no noise."""
        grid = grid or self.grid
        energy, materials = parse_energy(ENERGIES[side]), self.anatomy.materials
        hu = AIR_HU + sum(hu_per_mg_ml(name, energy, ADULT_DIAMETER_MM) * materials[name] for name in materials)
        if motion is not still or grid != self.grid:
            indices = self.grid.array_indices(motion(grid.all_points()))
            hu = ndimage.map_coordinates(hu, indices, order=3, mode="nearest")
        if seed is not None:
            white = np.random.default_rng([seed, side]).standard_normal(grid.size[::-1], np.float32)
            noise = ndimage.gaussian_filter(white, _NOISE_GRAIN_PX, axes=(1, 2))
            hu = hu + noise * noise_factor * NOISE_HU[side] / noise.std()
        image = grid.place(sitk.GetImageFromArray(np.asarray(hu, np.float32)))
        image.SetMetaData("0008|103e", ENERGIES[side])
        return image

    def breathing(self, depth_mm: float, seed: int) -> Motion:
        """Organs move along the patient by up to `depth_mm`, and the front of the body outwards by a third of that.

        The motion is greatest around a random place inside the body, and fades towards the back.
        """
        rng, inside = np.random.default_rng(seed), self.grid.points(np.argwhere(self.tissue)[::97, ::-1])
        middle, extent = inside.mean(axis=0), np.ptp(inside, axis=0)
        centre = middle + extent * rng.uniform(-0.15, 0.15, 3)
        reach_mm = rng.uniform((90, 70, 70), (130, 100, 120))
        sideways = rng.uniform(-0.15, 0.15)

        def shape(points: Floats) -> Floats:
            bell = np.exp(-0.5 * (((points - centre) / reach_mm) ** 2).sum(axis=-1))
            front = special.ndtr((middle[1] + 0.3 * extent[1] - points[..., 1]) / 35)
            outwards = 0.25 * (points[..., 0] - middle[0]) / reach_mm[0] + sideways
            return np.stack([outwards * bell, -front * bell / 3, (0.25 + 0.75 * front) * bell], axis=-1)

        scale = rng.choice([-1, 1]) * depth_mm / np.linalg.norm(shape(inside), axis=-1).max()
        return lambda points: points + scale * shape(points)

    def sliding(self, motion: Motion) -> Motion:
        """The same motion, but along the patient the skeleton and the body's wall stay while the organs slide past."""
        depth_mm = ndimage.distance_transform_edt(self.tissue, sampling=self.grid.spacing[::-1])
        near_bone = ndimage.maximum_filter(self.anatomy.regions["skeleton"], _NEAR_BONE_VOXELS)
        organs = ndimage.gaussian_filter(((depth_mm > _WALL_MM) & ~near_bone).astype(np.float32), _SLIDING_VOXELS)

        def slide(points: Floats) -> Floats:
            moved = motion(points)
            share = ndimage.map_coordinates(organs, self.grid.array_indices(points), order=1, mode="nearest")
            moved[..., 2] += (1 - share) * (points - moved)[..., 2]
            return moved

        return slide

    def ball(self, centre: Floats, diameter_mm: float) -> Region:
        """The voxels whose centres lie in it."""
        reach = np.ceil(diameter_mm / 2 / np.array(self.grid.spacing)).astype(int)
        first = np.maximum(np.rint(self.grid.indices(centre)).astype(int) - reach, 0)
        end = np.minimum(first + 2 * reach + 1, self.grid.size)
        points = self.grid.part(first, tuple((end - first).tolist())).all_points()
        box = tuple(map(slice, first[::-1].tolist(), end[::-1].tolist()))
        return Region("ball", box, np.linalg.norm(points - centre, axis=-1) <= diameter_mm / 2)

    def places_in_organs(self, count: int, seed: int) -> Floats:
        """Random points that are well apart, each in soft tissue with room for a lesion, and away from the ends."""
        materials, spacing = self.anatomy.materials, np.array(self.grid.spacing[::-1])
        soft = (materials["muscle"] > _ORGAN_MG_ML) & (materials["ha"] == 0)
        roomy = ndimage.minimum_filter(soft, 2 * np.rint(_ROOM_MM / spacing).astype(int) + 1)
        ends = round(_FROM_THE_ENDS_MM / spacing[0])
        roomy[:ends] = roomy[-ends:] = False
        places: list[Floats] = []
        for point in self.grid.points(np.random.default_rng(seed).permutation(np.argwhere(roomy))[:5000, ::-1]):
            if len(places) < count and all(np.linalg.norm(point - other) > _APART_MM for other in places):
                places.append(point)
        return np.array(places)

    def places_in_bone(self, count: int, seed: int) -> Floats:
        """Random points in the skeleton, away from the ends."""
        bone, ends = self.anatomy.regions["skeleton"].copy(), round(_FROM_THE_ENDS_MM / self.grid.spacing[2])
        bone[:ends] = bone[-ends:] = False
        return self.grid.points(np.random.default_rng(seed).choice(np.argwhere(bone), count, replace=False)[:, ::-1])

    def with_lesions(self, lesions: list[Region], mg_ml: float, material: str = "iodine") -> Self:
        """With this much more of the material in each."""
        added = np.zeros(self.grid.size[::-1], np.float32)
        for lesion in lesions:
            added[lesion.box] += lesion.mask * mg_ml
        before = self.anatomy.materials.get(material, 0)
        return self._with(material, before + ndimage.gaussian_filter(added, _OWN_NOISE_BLUR))
