"""Numerical inserts (Gong et al., section 2.2.2), widened to the materials and shapes that patients hold."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from ...core.arrays import Floats
from . import imaging, tissues
from .tissues import IODINE, log_uniform

# Each material, with its share of the backgrounds and of the inserts.
_MATERIALS: tuple[tuple[Callable[[Generator], Floats], float, float], ...] = (
    (lambda _: tissues.water(), 0.24, 0.07),
    (tissues.soft_tissue, 0.16, 0.11),
    (tissues.enhanced_tissue, 0.23, 0.30),
    (tissues.iodine_solution, 0.09, 0.20),
    (tissues.fat, 0.11, 0.08),
    (tissues.fatty_tissue, 0.02, 0.02),
    (tissues.bone, 0.05, 0.14),
    (tissues.lung, 0.06, 0.03),
    (lambda _: tissues.air(), 0.04, 0.05),
)
_BACKGROUND_SHARES = [row[1] for row in _MATERIALS]
_INSERT_SHARES = [row[2] for row in _MATERIALS]


def patch(rng: Generator, size: int, source: imaging.Imaging) -> tuple[Floats, Floats]:
    """Return a noisy pair in the equivalent basis, and its true (HA, iodine, soft tissue)."""
    components = _paint(rng, size)
    if rng.random() < 0.9:
        blur_px = rng.uniform(0.3, 1.2)
        components = ndimage.gaussian_filter(components, (0, blur_px, blur_px), mode="nearest")
    pair = source.signal(rng, components, source.response(rng)) + source.noise(rng, (size, size))
    return pair, tissues.densities(components)


def polygon_distance(rng: Generator, x: Floats, y: Floats, radius: float) -> Floats:
    """Return the signed distance in pixels to a random convex polygon about the origin; it is negative inside."""
    sides = int(rng.integers(3, 8))
    angles = ((np.arange(sides) + rng.uniform(-0.3, 0.3, sides)) * (2 * np.pi / sides))[:, None, None]
    distances = x * np.cos(angles) + y * np.sin(angles) - radius * rng.uniform(0.6, 1, (sides, 1, 1))
    return np.asarray(distances.max(axis=0), np.float32)


def cover(components: Floats, distance: Floats, material: Floats) -> None:
    """Paint where a signed distance is negative, with partial volume along the edge."""
    components += np.clip(0.5 - distance, 0, 1) * (material - components)


def _paint(rng: Generator, size: int) -> Floats:
    grid = np.mgrid[:size, :size].astype(np.float32)
    components = np.zeros((len(tissues.COMPONENTS), size, size), np.float32)
    components += _material(rng, size, _BACKGROUND_SHARES)
    for _ in range(rng.integers(0, 6)):
        y, x = grid - rng.uniform(0, size, (2, 1, 1)).astype(np.float32)
        distance = _shape_distance(rng, x, y)
        if rng.random() < 0.05 and distance.min() > -8:
            # A rib: a thin cortex around marrow.
            cover(components, distance, tissues.dissolve(tissues.water(), ha=rng.uniform(500, 1200))[:, None, None])
            core = tissues.dissolve(tissues.marrow(rng), ha=rng.uniform(40, 300))
            cover(components, distance + rng.uniform(0.7, 3), core[:, None, None])
        else:
            cover(components, distance, _material(rng, size, _INSERT_SHARES))
    return components


def _shape_distance(rng: Generator, x: Floats, y: Floats) -> Floats:
    angle = rng.uniform(0, 2 * np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    x, y = cos * x + sin * y, cos * y - sin * x
    kind = rng.random()
    if kind < 0.45:
        stretch = 1.0 if rng.random() < 0.5 else rng.uniform(0.4, 1)
        return np.hypot(x * stretch, y) - log_uniform(rng, 1.2, 30)
    if kind < 0.7:
        return polygon_distance(rng, x, y, log_uniform(rng, 4, 30))
    if kind < 0.85:
        # A vessel or a sheet of bone, seen along its length.
        bend = log_uniform(rng, 10, 200)
        return np.abs(np.hypot(x - bend, y) - bend) - log_uniform(rng, 0.5, 4)
    grain = rng.uniform(6, 25)
    return (imaging.smooth_field(rng, x.shape, grain) + rng.uniform(0, 1)) * (grain / 2)


def _material(rng: Generator, size: int, shares: list[float]) -> Floats:
    make = _MATERIALS[rng.choice(len(_MATERIALS), p=shares)][0]
    material = make(rng)[:, None, None]
    if rng.random() < (0.7 if make is tissues.lung else 0.25):
        texture = imaging.smooth_field(rng, (size, size), log_uniform(rng, 2, 16)) * rng.uniform(0, 0.25)
        texture = np.maximum(texture, -1)
        if make is tissues.lung:
            return material * (1 + texture * (1 - material.sum() / 1000))
        if make is tissues.bone:
            return material + texture * (material - tissues.water()[:, None, None])
        material = np.tile(material, (1, size, size))
        material[IODINE] *= 1 + texture
    return material
