"""A real, unenhanced CT re-expressed at two energies, with known iodine painted into its organs.

The shapes and textures are a patient's. The materials, the two energies and the noise are simulated.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ...core.arrays import Floats, Mask
from ...core.grid import Grid, voxels
from ...physics.energy import parse_energy
from ...physics.materials import AIR_HU, PURE_WATER
from ...physics.spectra import hu_per_mg_ml
from ...simulation.patient import materials_of
from ...simulation.phantom import true_maps
from ...simulation.phantoms import abdomen_phantom
from ...simulation.scanner import ROUTINE_DOSE_MGY, Scanner
from ..training.patients import Patient
from .trial import SEED, Trial, by_quantity

IODINE_MG_ML = {
    "liver": 2.5,
    "spleen": 3.5,
    "kidney_right": 5.0,
    "kidney_left": 7.0,
    "pancreas": 2.0,
    "stomach": 1.0,
    "aorta": 11.0,
    "inferior_vena_cava": 4.0,
    "portal_vein_and_splenic_vein": 6.0,
}
_KERNEL_BLUR_PX = 0.5
SIZE, PIXEL_MM = 384, 1.0

_BONES = ("vertebrae", "rib", "sternum", "sacrum", "hip", "scapula")


@dataclass(frozen=True)
class RealAnatomy:
    """A real patient's scan as known amounts of materials, from which any energy can be painted."""

    grid: Grid
    materials: dict[str, Floats]
    """mg/mL of "ha", "iodine", "muscle" and "fat"."""
    regions: dict[str, Mask]

    @classmethod
    def load(cls, folder: Path, slices: int = 15) -> Self:
        """From TotalSegmentator's example_ct_sm.nii.gz, example_seg.nii.gz and a labels.json of number to name."""
        ct = sitk.ReadImage(folder / "example_ct_sm.nii.gz", sitk.sitkFloat32)
        source = Grid.of(ct)
        size, steps = (SIZE, SIZE, slices), np.diag([PIXEL_MM, PIXEL_MM, source.spacing[2]])
        middle = source.points(np.array(source.size) // 2)
        grid = Grid.from_steps(size, middle - steps @ (np.array(size) // 2), steps)
        hu = np.maximum(voxels(grid.resample(ct, interpolator=sitk.sitkBSpline, outside=AIR_HU)), AIR_HU)
        labels = sitk.ReadImage(folder / "example_seg.nii.gz")
        numbers = {name: int(number) for number, name in json.loads((folder / "labels.json").read_bytes()).items()}

        def share(*prefixes: str) -> Floats:
            chosen = np.isin(voxels(labels), [number for name, number in numbers.items() if name.startswith(prefixes)])
            return voxels(grid.resample(Grid.of(labels).place(sitk.GetImageFromArray(chosen.astype(np.float32)))))

        organs = {name: share(name) for name in IODINE_MG_ML}
        iodine = sum(IODINE_MG_ML[name] * organ for name, organ in organs.items())
        skeleton = share(*_BONES)
        materials = materials_of(hu, skeleton, added_iodine=iodine)
        ha = materials["ha"]
        cores = {name: _core(organ > 0.5, 3) for name, organ in organs.items()}
        cores["trabecular bone"] = _core(share("vertebrae") > 0.5, 5) & (ha > 80) & (ha < 300)
        cores["muscle"] = _core(share("autochthon") > 0.5, 4) & (ha == 0)
        cores["fat"] = _core((hu > -150) & (hu < -60) & (iodine == 0), 3)
        cores["skeleton"] = skeleton > 0.5
        return cls(grid, materials, {name: core for name, core in cores.items() if core.sum() > 100})

    @classmethod
    def of_patient(cls, patient: Patient, slices: int = 15) -> Self:
        """The slices around the most bone, without iodine. The skeleton is model-labelled, by thresholds."""
        first = int(np.convolve(patient.skeleton.sum(axis=(1, 2)), np.ones(slices), "valid").argmax())
        hu, skeleton = (volume[first : first + slices, :SIZE, :SIZE] for volume in (patient.hu, patient.skeleton))
        grid = Grid.from_steps(hu.shape[::-1], np.zeros(3), np.diag(patient.spacing_mm[::-1]))
        smooth = ndimage.gaussian_filter(hu.astype(np.float32), 0.8, axes=(1, 2))
        return cls(grid, materials_of(smooth, skeleton.astype(np.float32)), {"skeleton": skeleton})

    @property
    def truth(self) -> dict[str, Floats]:
        """Return the maps that a perfect decomposition would give, by their keys."""
        return true_maps(self.materials)

    def trial(self, energies: tuple[str, str], seed: int) -> Trial:
        """Linear CT numbers, plus the noise of the scanner model in a phantom of the same size."""
        noise = np.roll(_noise(energies, self.grid.size[2]), seed, axis=1)
        _, rows, columns = self.materials["ha"].shape
        body = np.sum(list(self.materials.values()), axis=(0, 2, 3)) * np.prod(self.grid.spacing[:2]) / PURE_WATER
        diameter_mm = 2 * float(np.sqrt(np.median(body) / np.pi))
        images = []
        for energy, added in zip(energies, noise, strict=True):
            hu = sum(
                hu_per_mg_ml(name, parse_energy(energy), diameter_mm) * density
                for name, density in self.materials.items()
            )
            hu = ndimage.gaussian_filter(hu, _KERNEL_BLUR_PX, axes=(1, 2)) + AIR_HU + added[:, :rows, :columns]
            images.append(self.grid.place(sitk.GetImageFromArray(hu.astype(np.float32))))
            images[-1].SetMetaData("0008|103e", energy)
        return Trial((images[0], images[1]), by_quantity(self.truth), self.regions, materials=self.materials)


@cache
def _noise(energies: tuple[str, str], slices: int) -> Floats:
    doses: list[float | None] = [None, *[ROUTINE_DOSE_MGY] * slices]
    scans = np.array(
        Scanner(energies, size=SIZE, views=SIZE).scan(abdomen_phantom(), SIZE * PIXEL_MM, doses_mgy=doses, seed=SEED)
    )
    return scans[:, 1:] - scans[:, :1]


def _core(mask: Mask, margin_px: int) -> Mask:
    return ndimage.binary_erosion(mask, np.ones((1, 3, 3), bool), iterations=margin_px)
