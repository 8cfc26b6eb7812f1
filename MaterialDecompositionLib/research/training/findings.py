"""Findings that look like bone and are none: calcified and stented vessels, aneurysms, rimmed masses and bowel."""

import numpy as np
from scipy import ndimage

from ...core.arrays import Floats
from . import tissues
from .canvas import Canvas, Point, Window
from .tissues import at_times, dissolve, log_uniform

_MOST_IODINE_MG_ML = 52.0


def paint_findings(canvas: Canvas, count: int, *, least_depth_mm: float = 0) -> None:
    """Paint up to `count` findings into the body's soft tissue, many of them touching a bone.

    The bones stay as they are.

    None comes closer to the skin than `least_depth_mm`.
    """
    rng, middle = canvas.rng, len(canvas.offsets) // 2
    components, skeleton = canvas.components.copy(), canvas.skeleton.copy()
    is_tissue = components[:, middle].sum(axis=0) > 500
    is_inside = ndimage.binary_fill_holes(is_tissue)
    to_bone_mm = canvas.pixel_mm * ndimage.distance_transform_edt(skeleton[middle] < 0.5)
    depth_mm = canvas.pixel_mm * ndimage.distance_transform_edt(is_inside) if least_depth_mm else np.inf
    for _ in range(count):
        radius = log_uniform(rng, 2.5, 30) if rng.random() < 0.6 else rng.uniform(4, 22)
        touching = is_inside & (np.abs(to_bone_mm - radius - rng.uniform(-2, 4)) < 1.5)
        fitting = touching if rng.random() < 0.5 and touching.any() else is_tissue & (to_bone_mm > radius)
        places = np.argwhere(fitting & (depth_mm > least_depth_mm + radius))
        if len(places):
            row, column = (places[rng.integers(len(places))] * canvas.pixel_mm).tolist()
            _finding(canvas, (column, row), radius)
    canvas.components += skeleton * (components - canvas.components)
    canvas.skeleton = skeleton


def paint_bone_lesion(canvas: Canvas) -> None:
    """Paint a metastasis that replaces marrow. It stays part of the skeleton."""
    rng, middle = canvas.rng, len(canvas.offsets) // 2
    depth_mm = canvas.pixel_mm * ndimage.distance_transform_edt(canvas.skeleton[middle] > 0.5)
    places = np.argwhere(depth_mm > 5)
    if len(places):
        row, column = places[rng.integers(len(places))].tolist()
        radius = rng.uniform(0.5, 0.9) * depth_mm[row, column]
        window = canvas.window((column * canvas.pixel_mm, row * canvas.pixel_mm), radius)
        outside_bone = 10 * (0.5 - canvas.skeleton[(slice(None), *window.box)])
        tumour = dissolve(
            tissues.soft_tissue(rng), iodine=rng.uniform(0, 5), ha=rng.choice([0, 100, 500]) * rng.random()
        )
        canvas.paint(window, np.maximum(_ball(canvas, window, radius, 1), outside_bone), tumour, is_bone=True)


def _finding(canvas: Canvas, centre: Point, radius: float) -> None:
    rng = canvas.rng
    shape = rng.choice(["tube", "ball", "lying tube"], p=(0.5, 0.4, 0.1))
    stretch = 1 if rng.random() < 0.5 else rng.uniform(1, 1.4)
    if shape == "lying tube" and radius < 14:
        window = canvas.window(centre, 5 * radius + 4)
        along = window.rod((-4 * radius, 0), (4 * radius, 0), 0)
        outline = np.hypot(along, canvas.offsets * np.float32(canvas.slice_mm)) - radius
    else:
        window = canvas.window(centre, 1.4 * radius + 6)
        outline = (
            _ball(canvas, window, radius, stretch) if shape == "ball" else window.ellipse(radius * stretch, radius)
        )
    outline = outline + at_times(rng, rng.uniform(0, 0.06) * radius, 0.4) * canvas.texture(window, 2, 3)

    kind = rng.choice(["calcified", "sac", "stent", "enhancing rim", "plain"], p=(0.4, 0.12, 0.14, 0.17, 0.17))
    if rng.random() < 0.3:
        canvas.paint(window, outline - rng.uniform(1, 5), tissues.fat(rng))
    if kind == "enhancing rim":
        canvas.paint(window, outline, dissolve(tissues.soft_tissue(rng), iodine=rng.uniform(3, 14)))
        core = outline + rng.uniform(1.5, max(radius / 2.5, 2)) + rng.random() * canvas.texture(window, 2, 2)
        canvas.paint(window, core, dissolve(tissues.soft_tissue(rng), iodine=rng.uniform(0, 4)))
        return
    content = dissolve(tissues.soft_tissue(rng), iodine=rng.uniform(0, 2.5)) if kind == "sac" else _content(canvas)
    canvas.paint(window, outline, canvas.textured(window, content))
    if kind == "sac":
        for _ in range(rng.integers(1, 4)):
            lumen = window.ellipse(*(radius * rng.uniform(0.15, 0.5),) * 2, canvas.near((0, 0), 0.35 * radius))
            canvas.paint(window, lumen, _content(canvas))
            if rng.random() < 0.4:
                _wall(canvas, window, lumen, rng.uniform(0.7, 1.5), rng.uniform(600, 2200))
    if kind == "stent":
        _wall(canvas, window, outline, rng.uniform(0.5, 1.5), rng.uniform(600, 2500))
    elif kind != "plain":
        _wall(canvas, window, outline, log_uniform(rng, 0.7, min(3.5, radius / 2)), log_uniform(rng, 200, 1200))


def _ball(canvas: Canvas, window: Window, radius: float, stretch: float) -> Floats:
    height = canvas.offsets * np.float32(canvas.slice_mm) + np.float32(canvas.rng.uniform(-0.6, 0.6) * radius)
    return np.sqrt((window.x / stretch) ** 2 + window.y**2 + height**2) - radius


def _content(canvas: Canvas) -> Floats:
    """Mostly blood or tumour as bright as trabecular bone; at times urine, bowel contrast or an artery's peak."""
    rng = canvas.rng
    solvent = tissues.soft_tissue(rng) if rng.random() < 0.8 else tissues.water()
    highest = rng.choice([0, 7, 15, _MOST_IODINE_MG_ML], p=(0.1, 0.5, 0.28, 0.12))
    iodine, has_mineral, ha = highest * rng.uniform(0.15, 1), rng.random() < 0.05, rng.uniform(0, 100)
    return dissolve(solvent, iodine=iodine, ha=ha if has_mineral else 0.0)


def _wall(canvas: Canvas, window: Window, outline: Floats, thickness_mm: float, ha_mg_ml: float) -> None:
    """A whole or broken shell of mineral along an outline."""
    rng = canvas.rng
    shell = np.abs(outline + rng.uniform(-0.5, 0.5) * thickness_mm) - thickness_mm / 2
    if rng.random() < 0.45:
        shell = np.maximum(shell, 3 * (canvas.texture(window, 1, 2) - rng.uniform(-0.8, 1.2)))
    canvas.paint(window, shell, dissolve(tissues.soft_tissue(rng), ha=ha_mg_ml))
