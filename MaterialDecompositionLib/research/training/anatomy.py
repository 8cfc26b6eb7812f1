"""Procedural anatomy: not a likeness of a body, but every kind of neighbourhood that a body holds."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ...core.arrays import Floats
from ...simulation.phantom import Ellipse
from . import tissues
from .canvas import Canvas, Point
from .skeleton import paint_bone
from .tissues import at_times, dissolve, log_uniform

_FAINT_HA_SHARE = 0.08
"""The HA inserts that hold under 150 mg/mL, and so look the same as enhanced tissue."""

_ENHANCED_SHARE = 0.82
_DEEP_INSIDE_MM = -9
"""A signed distance that paints the whole window."""


@dataclass(frozen=True)
class Phase:
    """How much contrast agent a body holds."""

    rng: Generator
    organs_mg_ml: float
    vessels_mg_ml: float

    @classmethod
    def draw(cls, rng: Generator) -> "Phase":
        """Return a random phase, from unenhanced to arterial."""
        is_enhanced = rng.random() < _ENHANCED_SHARE
        # Drawn in either case: the shipped weights were trained on the random numbers that follow.
        organs_mg_ml, vessels_mg_ml = float(rng.choice([3, 6, 9, 14])), log_uniform(rng, 6, 32)
        return cls(rng, organs_mg_ml, vessels_mg_ml) if is_enhanced else cls(rng, 0.0, 0.0)

    def organ(self) -> Floats:
        """Return a random organ's tissue in this phase, which is at times fatty."""
        rng = self.rng
        tissue = tissues.soft_tissue(rng)
        if rng.random() < 0.1:
            tissue += rng.uniform(0, 0.5) * (tissues.fat(rng) - tissue)
        return dissolve(tissue, iodine=self.organs_mg_ml * rng.random())

    def blood(self) -> Floats:
        """Return a random vessel's content in this phase."""
        return dissolve(tissues.soft_tissue(self.rng), iodine=self.vessels_mg_ml * self.rng.uniform(0.2, 1))


def paint_body(canvas: Canvas, *, bones: bool) -> Ellipse:
    """Paint a random piece of a trunk, and return the outline of the whole body, of which the canvas shows a part."""
    rng = canvas.rng
    phase = Phase.draw(rng)
    _fat_and_muscle(canvas, phase)
    if rng.random() < 0.3:
        _lung(canvas, phase)
    for _ in range(1 + canvas.count(1.2)):
        _organ(canvas, phase)
    for _ in range(canvas.count(0.5)):
        _bowel(canvas, phase)
    for _ in range(canvas.count(0.2)):
        vessel_tree(canvas, canvas.anywhere(), rng.uniform(0, 7), log_uniform(rng, 1, 6), phase.blood())
    for _ in range(canvas.count(4)):
        _vessel(canvas, phase, canvas.anywhere(), log_uniform(rng, 0.6, 4))
    bone_count = 1 + canvas.count(1.5)
    for _ in range(bone_count if bones else 0):
        paint_bone(canvas)
    for _ in range(canvas.count(2)):
        _vessel(canvas, phase, canvas.anywhere(), log_uniform(rng, 2.5, 18))
    return paint_surface(canvas, tissues.soft_tissue(rng), rng.uniform(0.5, 2.5))


def paint_phantom(canvas: Canvas) -> Ellipse:
    """Paint uniform inserts of any material, with nothing around them to say what they are, and return the outline."""
    rng = canvas.rng
    whole = canvas.everywhere()
    background = tissues.water() if rng.random() < 0.7 else _insert(rng)
    canvas.paint(whole, np.full_like(whole.x, _DEEP_INSIDE_MM), background)
    for _ in range(2 + canvas.count(7)):
        centre, radius = canvas.anywhere(), log_uniform(rng, 0.8, 24) if rng.random() < 0.6 else rng.uniform(3, 17)
        window = canvas.window(centre, 1.5 * radius)
        distance = window.ellipse(radius, radius * (1 if rng.random() < 0.8 else rng.uniform(0.4, 1)))
        if rng.random() < 0.1:
            distance = np.maximum(np.abs(window.x), np.abs(window.y)) - radius
        if rng.random() < 0.06:
            # A vial's wall is a bright rim, but no cortex.
            canvas.paint(window, distance - rng.uniform(0.5, 2), _plastic(rng))
        canvas.paint(window, distance, _insert(rng))
    for _ in range(at_times(rng, canvas.count(12), 0.7)):
        radius = log_uniform(rng, 0.8, 5)
        window = canvas.window(canvas.anywhere(), radius)
        small = dissolve(background, iodine=log_uniform(rng, 2, 25)) if rng.random() < 0.6 else _insert(rng)
        canvas.paint(window, window.ellipse(radius, radius), small)
    return paint_surface(canvas, _plastic(rng), at_times(rng, rng.uniform(0, 6), 0.5))


def _insert(rng: Generator) -> Floats:
    kind = rng.random()
    if kind < 0.4:
        return tissues.iodine_solution(rng) * (1 if rng.random() < 0.75 else rng.uniform(0.985, 1.03))
    if kind < 0.62:
        return tissues.enhanced_tissue(rng)
    if kind < 0.82:
        matrix = tissues.water() if rng.random() < 0.7 else tissues.soft_tissue(rng)
        return dissolve(
            matrix, ha=log_uniform(rng, 150, 1100) if rng.random() < 1 - _FAINT_HA_SHARE else rng.uniform(40, 150)
        )
    others = (tissues.fat, tissues.fat, tissues.soft_tissue, tissues.soft_tissue, tissues.lung, _plastic)
    return others[rng.integers(len(others))](rng) if kind < 0.98 else tissues.air()


def _plastic(rng: Generator) -> Floats:
    return tissues.fat(rng) * rng.uniform(1.1, 1.35)


def _fat_and_muscle(canvas: Canvas, phase: Phase) -> None:
    rng, whole = canvas.rng, canvas.everywhere()
    canvas.paint(whole, np.full_like(whole.x, _DEEP_INSIDE_MM), canvas.textured(whole, tissues.fat(rng)))
    tissue, enhances, iodine = tissues.soft_tissue(rng), rng.random() < 0.4, rng.random()
    muscle = dissolve(tissue, iodine=iodine if phase.organs_mg_ml and enhances else 0.0)
    bulk = 9 * (canvas.texture(whole, 3) + rng.uniform(-2, 0.7)) + rng.uniform(0, 2.5) * canvas.texture(whole, 1, 2)
    canvas.paint(whole, bulk, canvas.textured(whole, muscle), edge_mm=canvas.oblique_edge_mm())


def _lung(canvas: Canvas, phase: Phase) -> None:
    rng = canvas.rng
    centre, radius = canvas.anywhere(), rng.uniform(40, 110)
    window = canvas.window(centre, radius)
    is_perfused, iodine = rng.random() < 0.7, rng.uniform(0, 10)
    tissue = dissolve(tissues.soft_tissue(rng), iodine=iodine if phase.vessels_mg_ml and is_perfused else 0.0)
    filled = rng.uniform(0.08, 0.35) if rng.random() < 0.8 else rng.uniform(0.3, 0.8)
    filled_map = np.clip(filled * (1 + rng.uniform(0, 0.4) * canvas.texture(window)), 0, 1)
    outline = canvas.sloping(window.ellipse(radius, radius * rng.uniform(0.5, 1)))
    canvas.paint(window, outline, canvas.textured(window, tissue) * filled_map, edge_mm=canvas.oblique_edge_mm())
    for _ in range(2):
        vessel_tree(canvas, canvas.near(centre, radius / 2), rng.uniform(0, 7), rng.uniform(1, 3), phase.blood())
    for _ in range(8):
        _vessel(canvas, phase, canvas.near(centre, 0.6 * radius), log_uniform(rng, 0.5, 4))


def _organ(canvas: Canvas, phase: Phase) -> None:
    rng = canvas.rng
    centre, a = canvas.anywhere(), log_uniform(rng, 12, 85)
    b = a * rng.uniform(0.35, 1)
    window = canvas.window(centre, a + 8)
    outline, tissue = canvas.sloping(window.ellipse(a, b)), phase.organ()
    if b > 38 and rng.random() < 0.2:
        # A skull, too, is a shell of bone, but around tissue.
        canvas.paint(
            window, outline - rng.uniform(3, 7), dissolve(tissues.water(), ha=rng.uniform(500, 1200)), is_bone=True
        )
    elif rng.random() < 0.5:
        canvas.paint(window, outline - rng.uniform(0.5, 3), tissues.fat(rng))
    canvas.paint(window, outline, canvas.textured(window, tissue), edge_mm=canvas.oblique_edge_mm())
    if a < 45 and rng.random() < 0.3:
        # A kidney's cortex is a bright rim too, but of iodine.
        medulla = tissue.copy()
        medulla[tissues.IODINE] *= rng.uniform(0.2, 1)
        inner = outline + rng.uniform(2, 8) + 2 * canvas.texture(window, 2, 2)
        canvas.paint(window, inner, medulla, edge_mm=rng.uniform(0, 3))
        canvas.paint(window, outline + rng.uniform(12, 20), tissues.fat(rng))
    for _ in range(rng.poisson(b / 12)):
        _lesion(canvas, phase, canvas.near(centre, 0.65 * b), tissue)
    if b > 25 and rng.random() < 0.5:
        vessel_tree(canvas, canvas.near(centre, b / 2), rng.uniform(0, 7), rng.uniform(1, 4), phase.blood())


def _lesion(canvas: Canvas, phase: Phase, centre: Point, organ: Floats) -> None:
    rng = canvas.rng
    radius = log_uniform(rng, 2, 18)
    window = canvas.window(centre, radius + 3)
    kind = rng.random()
    if kind < 0.12:
        lesion = tissues.water() * rng.uniform(1, 1.02)
    elif kind < 0.3 or not phase.organs_mg_ml:
        lesion = tissues.soft_tissue(rng)
    else:
        lesion = organ.copy() if rng.random() < 0.65 else tissues.soft_tissue(rng)
        lesion[tissues.IODINE] = max(organ[tissues.IODINE] + rng.choice([-1, 1]) * log_uniform(rng, 0.4, 4), 0)
    outline = canvas.sloping(window.ellipse(radius, radius * rng.uniform(0.7, 1)))
    canvas.paint(window, outline, lesion, edge_mm=at_times(rng, rng.uniform(0, 3), 0.4))


def _bowel(canvas: Canvas, phase: Phase) -> None:
    rng = canvas.rng
    radius = rng.uniform(7, 30)
    window = canvas.window(canvas.anywhere(), radius + 2)
    outline = canvas.sloping(window.ellipse(radius, radius * rng.uniform(0.4, 1)))
    canvas.paint(window, outline, phase.organ())
    lumen = outline + rng.uniform(1, 4)
    fluid = tissues.iodine_solution(rng) if phase.organs_mg_ml and rng.random() < 0.3 else tissues.water() * 1.015
    canvas.paint(window, lumen, fluid)
    level = window.y + rng.uniform(-1.5, 1) * radius if rng.random() < 0.6 else 2 * canvas.texture(window, 1, 2) + 1
    canvas.paint(window, np.maximum(lumen, level), tissues.air(), edge_mm=canvas.oblique_edge_mm())


def vessel_tree(canvas: Canvas, start: Point, angle: float, radius: float, blood: Floats, depth: int = 2) -> None:
    """Paint a vessel that runs within the slice from `start`, and forks up to `depth` times."""
    rng = canvas.rng
    half = radius * rng.uniform(2, 4) + 2
    dx, dy = half * float(np.cos(angle)), half * float(np.sin(angle))
    window = canvas.window((start[0] + dx, start[1] + dy), half + radius, angle)
    branch = canvas.sloping(window.rod((-half, 0), (half, 0), radius))
    canvas.paint(window, branch, blood, edge_mm=canvas.oblique_edge_mm())
    if depth and radius > 0.7:
        for side in (-1, 1):
            end, turn = (start[0] + 2 * dx, start[1] + 2 * dy), side * rng.uniform(0.2, 0.8)
            vessel_tree(canvas, end, angle + turn, radius * rng.uniform(0.5, 0.85), blood, depth - 1)


def _vessel(canvas: Canvas, phase: Phase, centre: Point, radius: float) -> None:
    """A vessel in cross-section; the larger ones have a wall, and often plaque in it."""
    rng = canvas.rng
    window = canvas.window(centre, 1.4 * radius + 3)
    lumen = window.ellipse(radius * (1 if rng.random() < 0.6 else rng.uniform(1, 1.4)), radius)
    if radius > 2.5 and rng.random() < 0.4:
        canvas.paint(window, lumen - rng.uniform(0.5, 2), tissues.soft_tissue(rng))
    canvas.paint(window, lumen, phase.blood())
    if radius < 2.5:
        return
    for _ in range(rng.poisson(1.1)):
        angle, thickness = rng.uniform(0, 7), rng.uniform(0.5, min(radius / 2, 3.5))
        inwards = radius - rng.uniform(-0.5, 1.5) * thickness
        spot = (inwards * float(np.cos(angle)), inwards * float(np.sin(angle)))
        if rng.random() < 0.5:
            plaque = window.ellipse(thickness * rng.uniform(1, 1.6), thickness * rng.uniform(1, 1.6), spot)
        else:
            arc = radius * log_uniform(rng, 0.2, 2.2)
            plaque = np.maximum(np.abs(lumen + radius - inwards) - 0.7 * thickness, window.ellipse(arc, arc, spot))
        matrix = tissues.water() if rng.random() < 0.5 else tissues.soft_tissue(rng)
        canvas.paint(window, canvas.sloping(plaque), dissolve(matrix, ha=log_uniform(rng, 200, 1100)))


def paint_surface(canvas: Canvas, skin: Floats, skin_mm: float) -> Ellipse:
    """Paint the skin and the air around it, and return the body's outline relative to the canvas's centre.

    Mostly it passes outside the canvas.
    """
    rng, width = canvas.rng, canvas.width_mm
    radius = max(rng.uniform(80, 200), 0.55 * width)
    depth = rng.uniform(0.15, 0.5) * width if rng.random() < 0.3 else rng.uniform(min(0.6 * width, radius), radius)
    radii, angle = (radius, radius * rng.uniform(0.75, 1.3)), rng.uniform(0, 2 * np.pi)
    whole = canvas.everywhere(angle)
    outside = -whole.ellipse(*radii, (radius - depth, 0))
    if outside.min() < skin_mm + canvas.pixel_mm:
        if skin_mm:
            canvas.paint(whole, outside - skin_mm, skin)
        canvas.paint(whole, outside, tissues.air())
    centre = ((radius - depth) * float(np.cos(angle)), (radius - depth) * float(np.sin(angle)))
    return Ellipse("body", {}, centre, radii, float(np.degrees(angle)))
