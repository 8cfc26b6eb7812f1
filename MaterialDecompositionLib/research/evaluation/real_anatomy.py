"""A real, unenhanced CT re-expressed at two energies, with known iodine painted into its organs.

The shapes and textures are a patient's. The materials, the two energies and the noise are simulated.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ...core.arrays import Floats, Mask
from ...core.grid import Grid, voxels
from ...physics.calibration import slope
from ...physics.energy import Monoenergetic, parse_energy
from ...physics.materials import AIR_HU, solute_volume
from ...physics.spectra import hu_per_mg_ml
from ...simulation.phantoms import abdomen_phantom
from ...simulation.scanner import Scanner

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
DIAMETER_MM = 300.0
SIZE, PIXEL_MM = 384, 1.0

_BONES = ("vertebrae", "rib", "sternum", "sacrum", "hip", "scapula")
_SOURCE_ENERGY = Monoenergetic(70)


@dataclass(frozen=True)
class RealAnatomy:
    grid: Grid
    materials: dict[str, Floats]
    """mg/mL of "ha", "iodine", "muscle" and "fat"."""
    regions: dict[str, Mask]

    @classmethod
    def load(cls, folder: Path, slices: int = 9) -> Self:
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
        iodine = sum(IODINE_MG_ML[name] * organ for name, organ in organs.items()) * np.clip(1 + hu / 1000, 0, 1)
        # Marrow is about 0 HU. Outside the labelled bones, what is denser than any soft tissue is bone too.
        bone_hu = np.maximum(hu - 90 * (1 - share(*_BONES)), 0)
        ha = bone_hu / slope("ha", _SOURCE_ENERGY)
        materials = {"ha": ha, "iodine": iodine, **_soft_tissues(hu - bone_hu, 1 - solute_volume(ha, iodine))}

        cores = {name: _core(organ > 0.5, 3) for name, organ in organs.items()}
        cores["trabecular bone"] = _core(share("vertebrae") > 0.5, 5) & (ha > 80) & (ha < 300)
        cores["muscle"] = _core(share("autochthon") > 0.5, 4) & (ha == 0)
        cores["fat"] = _core((hu > -150) & (hu < -60) & (iodine == 0), 3)
        return cls(grid, materials, {name: core for name, core in cores.items() if core.sum() > 100})

    @property
    def truth(self) -> dict[str, Floats]:
        materials = self.materials
        return {
            "ha": materials["ha"],
            "iodine": materials["iodine"],
            "soft_tissue": materials["muscle"] + materials["fat"],
        }

    def scan(self, scanner: Scanner, dose_mgy: float, seed: int) -> tuple[Floats, Floats]:
        """Linear CT numbers, plus the noise of the scanner model in a phantom of the same size."""
        doses: list[float | None] = [None, *[dose_mgy] * self.grid.size[2]]
        noisy = Scanner(scanner.energies, size=SIZE).scan(
            abdomen_phantom(), SIZE * PIXEL_MM, doses_mgy=doses, seed=seed
        )
        low, high = (
            sum(
                hu_per_mg_ml(name, parse_energy(energy), DIAMETER_MM) * density
                for name, density in self.materials.items()
            )
            + (AIR_HU + images[1:] - images[0])
            for energy, images in zip(scanner.energies, noisy, strict=True)
        )
        return low, high


def _soft_tissues(hu: Floats, filled: Floats) -> dict[str, Floats]:
    """The mixture of muscle and fat, or of muscle and gas, that gives each CT number."""
    muscle_hu, fat_hu = (hu_per_mg_ml(name, _SOURCE_ENERGY, DIAMETER_MM) for name in ("muscle", "fat"))
    fat = np.interp(hu, (-400, -150, -85, 35), (0, 1, 1, 0))
    density = (hu - AIR_HU) / (fat * fat_hu + (1 - fat) * muscle_hu) * filled
    return {"muscle": np.asarray((1 - fat) * density, np.float32), "fat": np.asarray(fat * density, np.float32)}


def _core(mask: Mask, margin_px: int) -> Mask:
    return ndimage.binary_erosion(mask, np.ones((1, 3, 3), bool), iterations=margin_px)
