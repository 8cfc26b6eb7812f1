"""Findings that stand for patients, painted into a real abdomen, each beside the one that looks like it."""

import numpy as np

from ...simulation.phantom import mixture
from ...simulation.phantoms import BLOOD, MUSCLE, WATER
from .painter import Painter, deepest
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


def with_findings(anatomy: RealAnatomy) -> list[RealAnatomy]:
    """Two versions of the abdomen, since the aorta is either calcified or an aneurysm that touches the spine."""
    aorta, liver, vertebra = (deepest(anatomy, name) for name in ("aorta", "liver", "trabecular bone"))
    left, right = deepest(anatomy, "kidney_left"), deepest(anatomy, "kidney_right")
    down, across = np.eye(2)
    ahead = np.sign(aorta - vertebra) * down

    first = Painter(anatomy)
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

    second = Painter(anatomy)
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
