"""The findings that the derived maps are for, and what could be taken for them."""

import dataclasses

import numpy as np

from ...simulation.phantom import Composition, Ellipse, Phantom, mixture
from ...simulation.phantoms import BLOOD, MUSCLE, WATER, chest_phantom
from .painter import Painter, deepest
from .real_anatomy import RealAnatomy

LIVER: Composition = {"liver": 1060}
_FATTY_LIVER: Composition = {"liver": 0.7 * 1060, "fat": 0.3 * 950}
FAT_PER_CENT = {"lean liver": 0, "enhanced lean liver": 0, "fatty liver": 30, "enhanced fatty liver": 30}
URATE = ("tophus", "uric acid stone")
NOT_URATE = ("calcium stone", "faint calcium", "muscle", "tendon", "skin", "clot")
HAEMATOCRIT, _BLOOD_MG_ML = 0.42, 2.5
ECV_PER_CENT = {"myocardium": 26, "infarct": 50}
MARROWS = ("fatty marrow", "oedema")

_BALL_MM, _APART_MM, _ROW = 11.0, 27.0, 4
_BALLS: dict[str, Composition] = {
    "lean liver": LIVER,
    "fatty liver": _FATTY_LIVER,
    "enhanced lean liver": mixture(LIVER, iodine=2.5),
    "enhanced fatty liver": mixture(_FATTY_LIVER, iodine=2.5),
    "cyst": {"water": 1010},
    "liver with iron": {**LIVER, "iron": 5.0},
    "blood pool": mixture(BLOOD, iodine=_BLOOD_MG_ML),
    "clot": {"blood": 1090},
    "tendon": {"tendon": 1120},
    "skin": {"skin": 1090},
    "faint calcium": mixture(MUSCLE, ha=100),
    **{
        name: mixture(MUSCLE, iodine=_BLOOD_MG_ML * per_cent / 100 / (1 - HAEMATOCRIT))
        for name, per_cent in ECV_PER_CENT.items()
    },
}


def with_map_findings(anatomy: RealAnatomy) -> RealAnatomy:
    """The abdomen with rows of tissues in front of its aorta, stones in its kidneys, and two marrows in a vertebra."""
    aorta, vertebra = deepest(anatomy, "aorta"), deepest(anatomy, "trabecular bone")
    down, across = np.eye(2)
    ahead = np.sign(aorta - vertebra) * down
    places = [
        aorta + _APART_MM * ((1 + number // _ROW) * ahead + (number % _ROW - 2) * across)
        for number in range(len(_BALLS) + 1)
    ]
    painter = Painter(anatomy)
    for place, (name, content) in zip(places, _BALLS.items(), strict=False):
        painter.paint(name, place, _BALL_MM, content, wall=(2, MUSCLE))
    # A tophus of about 160 HU: a fifth crystals, in tissue.
    tophus = {"sodium_urate": 0.2 * 1700, "muscle": 0.8 * 1050}
    painter.paint("tophus", places[-1], 7, tophus, wall=(5, MUSCLE), margin_mm=0)
    painter.paint("uric acid stone", deepest(anatomy, "kidney_left"), 3.5, {"uric_acid": 1550}, margin_mm=0)
    painter.paint("calcium stone", deepest(anatomy, "kidney_right"), 3.5, mixture(WATER, ha=600), margin_mm=-2)
    for side, name, fat in zip((-1, 1), MARROWS, (0.7, 0.1), strict=True):
        marrow = mixture({"fat": fat * 950, "muscle": (1 - fat) * 1050}, ha=120)
        painter.paint(name, vertebra + 7.5 * side * across, 7, marrow)
    return painter.anatomy


def chest_with_a_defect() -> Phantom:
    """Part of the perfused lung holds only 0.1 mg/mL."""
    chest = chest_phantom()
    defect = Ellipse("defect", mixture(chest["unenhanced lung"].composition, iodine=0.1), (106, 26), (13, 15))
    return dataclasses.replace(chest, ellipses=(*chest.ellipses, defect))
