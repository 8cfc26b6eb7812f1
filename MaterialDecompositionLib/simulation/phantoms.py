"""The phantoms that methods are tested on. Names start with the material, as `calibrate` reads them."""

import numpy as np

from .phantom import Composition, Ellipse, Phantom, mixture

WATER: Composition = {"water": 1000}
BLOOD: Composition = {"blood": 1060}
MUSCLE: Composition = {"muscle": 1050}
FAT: Composition = {"fat": 956}
AIR: Composition = {}
CORTEX = mixture(WATER, ha=800)
MARROW: Composition = {"muscle": 630, "fat": 380}

# From the middle of the vertebra's body, in mm: centre, radii and degrees.
_ARCH = (
    ("pedicle", (13.0, 22.7), (4.0, 6.3), 0),
    ("transverse process", (25.5, 32.5), (10.0, 3.0), 0),
    ("lamina", (7.8, 35.3), (7.8, 3.4), -32),
    ("spinous process", (0.0, 48.0), (3.2, 7.0), 0),
)

PAPER_TEST_INSERTS = (
    *("iodine 5", "iodine 5 (10 mm)", "iodine 5 (5 mm)", "iodine 5 (2 mm)"),
    *(f"iodine {concentration} (7.5 mm)" for concentration in (3, 6, 12, 18, 24)),
    *("blood + iodine 2", "blood + iodine 4"),
)
"""The iodine inserts that Table 2 keeps out of training."""


def paper_phantom() -> Phantom:
    """Return all inserts of Table 2 in the paper's 35 × 27 cm water phantom, in its 275 mm field of view."""
    outer = [
        *((f"iodine {c}", mixture(WATER, iodine=c), 30.0) for c in (2, 5, 10, 15)),
        ("blood + iodine 2", mixture(BLOOD, iodine=2), 30),
        ("HA 400", mixture(WATER, ha=400), 25),
        ("blood + iodine 4", mixture(BLOOD, iodine=4), 30),
        ("HA 200", mixture(WATER, ha=200), 25),
        ("fat", FAT, 30),
    ]
    inner = [
        *((f"iodine 5 ({d:g} mm)", mixture(WATER, iodine=5), d) for d in (2.0, 5.0, 10.0)),
        *((f"iodine {c} (7.5 mm)", mixture(WATER, iodine=c), 7.5) for c in (3, 6, 12, 18, 24)),
    ]
    return Phantom((Ellipse("water", WATER, (0, 0), (175, 135)), *ring(outer, 92), *ring(inner, 45)), 275)


def ring(inserts: list[tuple[str, Composition, float]], radius_mm: float) -> list[Ellipse]:
    """Return round inserts, each given as (name, composition, diameter in mm), spread evenly around a circle."""
    angles = np.linspace(0, 2 * np.pi, len(inserts), endpoint=False) - np.pi / 2
    return [
        Ellipse(name, composition, (radius_mm * np.cos(angle), radius_mm * np.sin(angle)), (diameter / 2,) * 2)
        for (name, composition, diameter), angle in zip(inserts, angles, strict=True)
    ]


def abdomen_phantom(*, contrast: float = 1.0) -> Phantom:
    """Return a portal-venous abdomen; `contrast=0` is the same body unenhanced."""

    def enhanced(tissue: Composition, iodine: float) -> Composition:
        return mixture(tissue, iodine=iodine * contrast)

    liver: Composition = {"muscle": 530, "blood": 530}
    return Phantom(
        (
            Ellipse("fat", FAT, (0, 0), (172, 128)),
            Ellipse("muscle", MUSCLE, (0, 0), (156, 112)),
            Ellipse("visceral fat", FAT, (0, -6), (136, 88)),
            Ellipse("liver", enhanced(liver, 2.5), (-74, -22), (56, 44), -50),
            Ellipse("lesion", enhanced(liver, 1.5), (-92, -8), (8, 8)),
            Ellipse("cyst", {"water": 1010}, (-62, -48), (10, 10)),
            Ellipse("portal vein", enhanced(BLOOD, 6), (-56, -14), (6, 5)),
            Ellipse("spleen", enhanced(BLOOD, 3.2), (104, 4), (19, 36), 15),
            Ellipse("pancreas", enhanced({"muscle": 1040}, 1.0), (28, -24), (32, 10), 12),
            Ellipse("right kidney", enhanced(MUSCLE, 5), (-58, 50), (22, 16), -10),
            Ellipse("left kidney", enhanced(MUSCLE, 7), (58, 46), (22, 17), -25),
            Ellipse("aorta", enhanced(BLOOD, 11), (12, 10), (12, 12)),
            Ellipse("plaque", mixture(BLOOD, ha=600), (18, 15), (3.5, 2.4), -50),
            Ellipse("vena cava", enhanced(BLOOD, 4), (-20, 10), (11, 8)),
            Ellipse("haematoma", {"blood": 1080}, (84, -48), (14, 12)),
            Ellipse("bowel wall", enhanced(MUSCLE, 2), (26, -64), (24, 17)),
            Ellipse("bowel gas", AIR, (26, -64), (20, 13)),
            Ellipse("artery", enhanced(BLOOD, 10), (-8, -44), (2, 2)),
            *_bones((0, 52), (147, 103)),
        ),
        380,
    )


def chest_phantom(*, contrast: float = 1.0) -> Phantom:
    """Return a chest with one perfused and one unperfused lung."""
    lung: Composition = {"muscle": 210}
    vessel = mixture(BLOOD, iodine=9 * contrast)
    return Phantom(
        (
            Ellipse("fat", FAT, (0, 0), (168, 120)),
            Ellipse("muscle", MUSCLE, (0, 0), (156, 108)),
            Ellipse("unenhanced lung", lung, (-86, 2), (48, 66)),
            Ellipse("perfused lung", mixture(lung, iodine=1.2 * contrast), (92, 4), (42, 60)),
            Ellipse("myocardium", mixture(MUSCLE, iodine=2 * contrast), (6, -44), (40, 38)),
            Ellipse("ventricle", vessel, (8, -44), (26, 24)),
            Ellipse("aorta", mixture(BLOOD, iodine=10 * contrast), (26, 22), (12, 12)),
            Ellipse("airway", AIR, (-12, 12), (8, 7)),
            Ellipse("nodule", mixture(MUSCLE, iodine=1.5 * contrast), (-92, -24), (8, 8)),
            *(Ellipse(f"vessel {n}", vessel, (74 + 9 * n, 26 - 14 * n), (4 - 0.7 * n,) * 2) for n in range(5)),
            *_bones((0, 52), (147, 99)),
        ),
        380,
    )


def head_phantom() -> Phantom:
    """Return an unenhanced head with a thick skull, a fresh haematoma and an enhancing tumour."""
    brain: Composition = {"muscle": 1040}
    return Phantom(
        (
            Ellipse("scalp", MUSCLE, (0, 0), (79, 97)),
            Ellipse("outer table", mixture(WATER, ha=1050), (0, 0), (74, 92)),
            Ellipse("diploe", mixture(MARROW, ha=450), (0, 0), (71.5, 89.5)),
            Ellipse("inner table", mixture(WATER, ha=1050), (0, 0), (69, 87)),
            Ellipse("brain", brain, (0, 0), (67, 85)),
            Ellipse("haematoma", {"blood": 1085}, (28, -25), (14, 11)),
            Ellipse("tumour", mixture(brain, iodine=1.2), (-54, 10), (9, 9)),
        ),
        230,
    )


def rods_phantom(rods: list[tuple[str, Composition]], diameter_mm: float = 330) -> Phantom:
    """Return rods of 28 mm in a ring, in a cylinder of water."""
    ring_radius_mm = 0.3 * diameter_mm if len(rods) > 1 else 0.0
    inserts = ring([(name, composition, 28.0) for name, composition in rods], ring_radius_mm)
    return Phantom((Ellipse("water", WATER, (0, 0), (diameter_mm / 2,) * 2), *inserts), 360)


def _bones(vertebra_mm: tuple[float, float], rib_cage_mm: tuple[float, float]) -> list[Ellipse]:
    bones = [
        Ellipse("vertebral cortex", CORTEX, vertebra_mm, (22, 19)),
        Ellipse("trabecular bone", mixture(MARROW, ha=130), vertebra_mm, (20.5, 17.5)),
    ]
    for name, (x, y), radii, degrees in _ARCH:
        for side in (-1, 1) if x else (1,):
            centre = (vertebra_mm[0] + side * x, vertebra_mm[1] + y)
            bones.append(Ellipse(f"{name} {side}", mixture(MARROW, ha=420), centre, radii, side * degrees))
    a, b = rib_cage_mm
    for degrees in (-20, 15, 50, 130, 165, 200):
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        tangent = float(np.degrees(np.arctan2(b * cos, -a * sin)))
        bones.append(Ellipse(f"rib {degrees}", CORTEX, (a * cos, b * sin), (9, 4.5), tangent))
        bones.append(Ellipse(f"rib marrow {degrees}", mixture(MARROW, ha=150), (a * cos, b * sin), (7.4, 2.9), tangent))
    return bones
