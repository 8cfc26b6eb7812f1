"""Procedural bones: a cortex, often thinner than a pixel, around trabecular bone and marrow."""

from functools import reduce

import numpy as np

from ...core.arrays import Floats
from . import tissues
from .canvas import Canvas, Window
from .tissues import at_times, log_uniform


def paint_bone(canvas: Canvas, *, only_vertebrae: bool = False) -> None:
    """Paint a vertebra, a rib, a flat bone or a long one. `only_vertebrae` have their arch, so are no plain rings."""
    rng = canvas.rng
    centre, kind = canvas.anywhere(), 0 if only_vertebrae else rng.random()
    trabecular_mg_ml = log_uniform(rng, 60, 330)
    cortex_mm = log_uniform(rng, 0.35, 2.5)
    if kind < 0.4:
        radius = rng.uniform(11, 27)
        window = canvas.window(centre, 3.2 * radius)
        outline = _vertebra(canvas, window, radius, whole=only_vertebrae)
    elif kind < 0.7:
        length = log_uniform(rng, 4, 25)
        window = canvas.window(centre, length + 2)
        outline = window.ellipse(length, rng.uniform(2.5, 7))
    elif kind < 0.88:
        # The wing of a pelvis, a shoulder blade or a skull.
        length, bend = rng.uniform(20, 60), rng.uniform(50, 150)
        window = canvas.window(centre, length + 2)
        thickness = rng.uniform(2, 11) * np.maximum(1 + 0.35 * canvas.texture(window, 3), 0.2)
        outline = np.maximum(np.abs(window.ellipse(bend, bend, (0, bend))) - thickness, window.ellipse(length, length))
    else:
        radius = rng.uniform(7, 32)
        window = canvas.window(centre, radius + 2)
        outline = window.ellipse(radius, radius * rng.uniform(0.6, 1))
        if radius < 17:
            trabecular_mg_ml, cortex_mm = rng.uniform(0, 80), rng.uniform(2.5, 6)
    outline = canvas.sloping(outline + at_times(rng, rng.uniform(0, 0.6), 0.6) * canvas.texture(window, 2, 2))
    edge_mm = at_times(rng, canvas.oblique_edge_mm(), 0.7)
    matrix = (tissues.water(), tissues.soft_tissue(rng), tissues.marrow(rng))[rng.choice(3, p=(0.3, 0.2, 0.5))]
    canvas.paint(window, outline, tissues.dissolve(matrix, ha=rng.uniform(400, 1250)), edge_mm=edge_mm, is_bone=True)

    unevenness = at_times(rng, rng.uniform(0, 0.5), 0.7)
    core = outline + cortex_mm * np.maximum(1 + unevenness * canvas.texture(window, 2), 0)
    is_grainy, graininess = rng.random() < 0.75, rng.uniform(0, 0.25)
    grain = (graininess if is_grainy else 0.0) * (canvas.texture(window, 0, 1) + canvas.texture(window, 2))
    # Trabeculae thicken towards the cortex.
    thickens, at_cortex = rng.random() < 0.5, rng.uniform(0, 1)
    thickening = (at_cortex if thickens else 0.0) * np.exp(np.minimum(core, 0) / rng.uniform(1, 4))
    ha = trabecular_mg_ml * np.maximum(1 + grain + thickening, 0)
    per_mg_ml = tissues.dissolve(matrix, ha=1) - matrix
    canvas.paint(
        window, core, matrix[:, None, None, None] + per_mg_ml[:, None, None, None] * ha, edge_mm=edge_mm, is_bone=True
    )


def _vertebra(canvas: Canvas, window: Window, radius: float, *, whole: bool) -> Floats:
    """A body and, in most slices, some of the arch and its processes, behind a canal of soft tissue."""
    rng = canvas.rng
    depth = radius * rng.uniform(0.68, 1)
    body = window.ellipse(radius, depth)
    if not whole and rng.random() < 0.25:
        return body
    width = rng.uniform(0.38, 0.55) * radius
    middle = depth + width * rng.uniform(0.5, 1)
    canal = window.ellipse(width * 1.15, width, (0, middle))
    canvas.paint(window, canal, tissues.water() * rng.uniform(1.005, 1.04))
    back, side = middle + width, rng.uniform(1.3, 2.2) * radius
    parts = [
        np.maximum(canal - rng.uniform(4, 9), rng.choice([0, middle]) - window.y),
        window.rod((0, back), (0, back + rng.uniform(0.5, 1.1) * radius), rng.uniform(2, 5)),
        *(window.rod((sign * width, middle), (sign * side, back), rng.uniform(2, 5)) for sign in (-1, 1)),
    ]
    return np.maximum(
        reduce(np.minimum, [part for part in parts if rng.random() < (0.93 if whole else 0.75)], body), -canal
    )


def paint_head(canvas: Canvas) -> None:
    """Paint a brain in a skull of two tables, with its scalp and the air around it."""
    rng, whole = canvas.rng, canvas.everywhere()
    radius = rng.uniform(35, 85)
    centre = canvas.near((0, 0), canvas.width_mm / 3)
    inner = canvas.sloping(whole.ellipse(radius, radius * rng.uniform(1, 1.3), centre))
    thickness = rng.uniform(3, 11) * np.maximum(1 + rng.uniform(0, 0.3) * canvas.texture(whole, 3), 0.3)
    scalp = tissues.fat(rng) if rng.random() < 0.4 else tissues.soft_tissue(rng)
    canvas.paint(whole, inner - thickness - rng.uniform(2, 12), scalp)
    canvas.paint(whole, inner - thickness, tissues.dissolve(tissues.water(), ha=rng.uniform(450, 1300)), is_bone=True)
    if rng.random() < 0.6:
        diploe = np.abs(inner - thickness / 2) - thickness * rng.uniform(0.1, 0.33)
        canvas.paint(whole, diploe, tissues.dissolve(tissues.marrow(rng), ha=rng.uniform(100, 600)), is_bone=True)
    brain = tissues.dissolve(tissues.soft_tissue(rng), iodine=rng.choice([0, 1]) * rng.random())
    canvas.paint(whole, inner, canvas.textured(whole, brain), edge_mm=canvas.oblique_edge_mm())
