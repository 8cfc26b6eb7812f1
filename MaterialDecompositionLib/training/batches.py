"""Training batches. Each follows from the seed and its number alone, so a resumed run sees the same data."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ..arrays import Floats
from .imaging import Imaging
from .patches import patch
from .recipes import Recipe
from .scenes import SCENE_PX, Scene, paint_scene, sample

Batches = Callable[[int], list[tuple[Floats, Floats]]]
"""From a batch's number to its (input, truth) samples."""

# Painting costs more than a training step, so a set of scenes serves several steps.
_SCENES_PER_SET = 48
_STEPS_PER_SET = 120


def batches(recipe: Recipe, *, held_out: bool = False, source: Imaging | None = None) -> Batches:
    source = source or Imaging()
    seed = [recipe.seed, int(held_out)]

    def of_patches(number: int) -> list[tuple[Floats, Floats]]:
        rng = np.random.default_rng([*seed, number])
        return [patch(rng, recipe.patch_px, source) for _ in range(recipe.batch)]

    @lru_cache(maxsize=_SCENES_PER_SET)
    def scene(scene_set: int, index: int, polishing: bool) -> Scene:
        return paint_scene(np.random.default_rng([*seed, scene_set, index, 1]), polishing=polishing)

    def of_scenes(number: int) -> list[tuple[Floats, Floats]]:
        """Small crops bring variety, and whole scenes the middle of an image, far from any border."""
        rng = np.random.default_rng([*seed, number])
        size = (recipe.patch_px, recipe.patch_px, 160, recipe.patch_px, 160, SCENE_PX)[number % 6]
        count = max(round(recipe.batch * (recipe.patch_px / size) ** 2), 1)
        chosen = rng.choice(_SCENES_PER_SET, count, replace=count > _SCENES_PER_SET).tolist()
        return [
            sample(rng, scene(number // _STEPS_PER_SET, index, recipe.polishes(number)), size, source)
            for index in chosen
        ]

    return of_scenes if recipe.network == "context-net" else of_patches
