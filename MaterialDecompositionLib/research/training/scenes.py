"""Incept-net's and U-net's samples of anatomy: crops of painted scenes, each seen through another scanner."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from ...core.arrays import Floats
from ...physics.materials import AIR_HU, IODINE_PER_HA
from . import imaging, tissues
from .anatomy import paint_body, paint_phantom
from .canvas import Canvas
from .hardening import Hardening, hardening
from .tissues import at_times, log_uniform

SCENE_PX = 256
_PIXEL_MM = ((0.45, 1.0), (0.3, 1.5), (1.0, 3.0))
_PIXEL_SHARES = (0.5, 0.42, 0.08)


@dataclass(frozen=True)
class Scene:
    """A painted piece of a body or a phantom, before any scanner has seen it."""

    components: Floats
    """By component, slice, row and column."""
    hardening: Hardening
    shading: Floats
    """The shape of what scatter and distant bones add, and of the noise's changes across the image."""
    pixel_mm: float


def paint_scene(rng: Generator) -> Scene:
    """Return a random scene without bones.

    A network that cannot see across a vertebra would clear its rim, and leave a false lesion.
    """
    pixel_mm = log_uniform(rng, *_PIXEL_MM[rng.choice(len(_PIXEL_MM), p=_PIXEL_SHARES)])
    is_body = rng.random() < 0.58
    canvas = Canvas(rng, SCENE_PX, pixel_mm=pixel_mm, organic=is_body)
    outline = paint_body(canvas, bones=False) if is_body else paint_phantom(canvas)
    components = canvas.components
    if rng.random() < 0.88:
        # Mostly a reconstruction kernel's blur; at times that of a coarse image which was resampled.
        blur_px = rng.uniform(0.3, 1.0) if rng.random() < 0.8 or not is_body else rng.uniform(0.6, 1.8) / pixel_mm
        components = ndimage.gaussian_filter(components, blur_px, mode="nearest", truncate=3, axes=(2, 3))
    shading = imaging.smooth_field(rng, (SCENE_PX, SCENE_PX), 40 / pixel_mm)
    return Scene(components, hardening(rng, _solutes(components[:, 1]), outline, pixel_mm), shading, pixel_mm)


def sample(rng: Generator, scene: Scene, size: int, source: imaging.Imaging) -> tuple[Floats, Floats]:
    """Return the middle slice's noisy channels, and its true (HA, iodine, soft tissue)."""
    turns = int(rng.integers(4))

    def crop(image: Floats, corner: list[int]) -> Floats:
        return np.rot90(image[..., corner[0] : corner[0] + size, corner[1] : corner[1] + size], turns, (-2, -1))

    corner, elsewhere = rng.integers(0, SCENE_PX - size + 1, (2, 2)).tolist()
    neighbours = rng.random()
    alone = neighbours < 0.4
    components = crop(scene.components[:, 1:2] if alone else scene.components, corner).copy()
    if neighbours > 0.93:
        components[:, rng.choice([0, 2])] = crop(scene.components[:, 1], elsewhere)
    components[tissues.IODINE] *= rng.uniform(0.6, 1.15)

    response = source.response(rng)
    pair = source.signal(rng, components, response)
    # Monoenergetic images have no beam hardening, and some scanners correct part of it.
    if rng.random() < 0.6:
        hardened = _solutes(components) * crop(scene.hardening.path_mm, corner) + crop(scene.hardening.streaks, corner)
        pair += np.multiply.outer(rng.choice(imaging.hardening_rates()) * rng.uniform(0.3, 1.2), hardened)
    shading = crop(scene.shading, corner)
    shift = shading * at_times(rng, rng.normal(0, 0.07), 0.6)
    pair[0] += shift
    pair[1] -= rng.uniform(-5, 20) * shift
    noise = source.noise(rng, components.shape[1:])
    if not alone:
        shared = at_times(rng, rng.uniform(0, 0.8), 0.5)
        noise[:, ::2] = shared * noise[:, 1:2] + (1 - shared**2) ** 0.5 * noise[:, ::2]
    noise *= np.exp(rng.uniform(0, 0.12) * shading)
    if rng.random() < 0.4:
        noise *= np.where(pair[1] < AIR_HU + 20, np.float32(rng.choice([0, 0.5])), 1)
    slices = (pair + noise).swapaxes(0, 1)

    middle = len(slices) // 2
    # These draws are unused, but the shipped weights were trained on the random numbers that follow them.
    rng.random(2), rng.normal()
    return slices[middle], tissues.densities(components[:, middle])


def _solutes(components: Floats) -> Floats:
    return components[tissues.IODINE] + IODINE_PER_HA * components[tissues.HA]
