"""Findings that stand for patients, painted into a real abdomen, each beside the one that looks like it."""

import dataclasses

import numpy as np
from scipy import ndimage

from ...core.arrays import Floats, Mask
from ...simulation.phantom import Composition, mixture
from ...simulation.phantoms import BLOOD, MUSCLE, WATER
from .real_anatomy import RealAnatomy

ENHANCING = (
    *("aorta with a calcified wall", "endoleak", "stent graft", "stented artery", "mass with a calcified rim"),
    *("core of a metastasis", "artery of 45 mg/mL", "plain lesion", "lesion as bright as its liver"),
)
CALCIFIED_LUMENS = (
    "aorta with a calcified wall",
    "endoleak",
    "stent graft",
    "stented artery",
    "mass with a calcified rim",
)
UNENHANCED = ("thrombus", "cyst with a calcified rim", "haematoma", "stone", "muscle", "fat")
AMBIGUOUS = ("metastasis in a vertebra", "faint calcification", "enhancing haematoma")

_WALL = mixture(BLOOD, ha=700)
_ROI_MARGIN_MM = 2.2


def with_findings(anatomy: RealAnatomy) -> list[RealAnatomy]:
    """Two versions of the abdomen, since the aorta is either calcified or an aneurysm that touches the spine."""
    aorta, liver, vertebra = (_middle(anatomy, name) for name in ("aorta", "liver", "trabecular bone"))
    left, right = _middle(anatomy, "kidney_left"), _middle(anatomy, "kidney_right")
    down, across = np.eye(2)
    ahead = np.sign(aorta - vertebra) * down

    first = _Painter(anatomy)
    first.paint("aorta with a calcified wall", aorta, 10, mixture(BLOOD, iodine=4.5), wall=(1.5, _WALL), is_tube=True)
    first.paint(
        "stented artery",
        aorta + 34 * ahead,
        4.5,
        mixture(BLOOD, iodine=8),
        wall=(0.8, mixture(BLOOD, ha=1500)),
        is_tube=True,
    )
    first.paint("mass with a calcified rim", left, 13, mixture(MUSCLE, iodine=2.5), wall=(1.5, _WALL))
    first.paint("cyst with a calcified rim", right, 13, {"water": 1010}, wall=(1.5, _WALL))
    first.paint("core of a metastasis", liver, 10, mixture(MUSCLE, iodine=1.5), wall=(3, mixture(MUSCLE, iodine=6)))
    first.paint("metastasis in a vertebra", vertebra, 8, mixture(MUSCLE, iodine=3))
    first.paint("haematoma", aorta + 70 * ahead, 12, {"blood": 1085})

    second = _Painter(anatomy)
    sac = aorta + 9 * ahead
    second.paint("thrombus", sac, 21, BLOOD, wall=(1.5, _WALL), is_tube=True)
    second.paint(
        "stent graft", sac - 8 * across, 8, mixture(BLOOD, iodine=9), wall=(0.8, mixture(BLOOD, ha=1200)), is_tube=True
    )
    second.paint("endoleak", sac + 11 * across, 6, mixture(BLOOD, iodine=2), is_tube=True)
    second.paint("artery of 45 mg/mL", aorta + 60 * ahead, 8, mixture(BLOOD, iodine=45), is_tube=True)
    second.paint("plain lesion", liver - 16 * down, 10, mixture(MUSCLE, iodine=1.5))
    second.paint("lesion as bright as its liver", liver + 16 * down, 10, mixture({"water": 1010}, iodine=4.2))
    second.paint("stone", right, 5, mixture(WATER, ha=600))
    second.paint("faint calcification", left, 11, mixture(MUSCLE, ha=60))
    second.paint("enhancing haematoma", aorta + 90 * ahead, 11, mixture({"blood": 1075}, iodine=1.5))
    return [first.anatomy, second.anatomy]


def _middle(anatomy: RealAnatomy, name: str) -> Floats:
    """The (row, column) in millimetres that lies deepest in a region, in the middle slices."""
    region = anatomy.regions[name]
    depth = ndimage.distance_transform_edt(region[len(region) // 2 - 1 : len(region) // 2 + 2].any(axis=0))
    return np.multiply(np.unravel_index(depth.argmax(), depth.shape), anatomy.grid.spacing[1::-1])


class _Painter:
    def __init__(self, anatomy: RealAnatomy) -> None:
        blank = np.zeros_like(anatomy.materials["ha"])
        materials = {
            name: anatomy.materials.get(name, blank).copy()
            for name in ("ha", "iodine", "muscle", "fat", "blood", "water")
        }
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
        regions[name] = depth_mm > _ROI_MARGIN_MM

    def _fill(self, depth_mm: Floats, composition: Composition) -> None:
        share = np.clip(0.5 + depth_mm / self.anatomy.grid.spacing[0], 0, 1)
        for name, density in self.anatomy.materials.items():
            density += share * (composition.get(name, 0) - density)
