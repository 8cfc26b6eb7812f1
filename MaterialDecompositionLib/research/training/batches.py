"""Incept-net's and U-net's batches. Each follows from the seed and its number alone, so a run can resume."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ...core.arrays import Floats
from .imaging import Imaging
from .patches import patch
from .recipes import Recipe
from .scenes import Scene, paint_scene, sample

Batches = Callable[[int], list[tuple[Floats, Floats]]]
"""From a batch's number to its (input, truth) samples."""

# Painting costs as much as a training step, so batches draw on a set of scenes that is slowly renewed.
_SCENES_PER_SET = 60
_STEPS_PER_SCENE = 16


def batches(recipe: Recipe, *, held_out: bool = False, source: Imaging | None = None) -> Batches:
    """Return the function from a batch's number to its samples. `held_out` gives the validation's own stream."""
    source = source or Imaging()
    seed = [recipe.seed, int(held_out)]

    @lru_cache(maxsize=_SCENES_PER_SET + 15)
    def scene(index: int) -> Scene:
        return paint_scene(np.random.default_rng([*seed, index, 1]))

    def of_patches(number: int) -> list[tuple[Floats, Floats]]:
        """Half are numerical inserts, and half are cut from scenes."""
        rng = np.random.default_rng([*seed, number])
        chosen = number // _STEPS_PER_SCENE + rng.choice(_SCENES_PER_SET, recipe.batch // 2)
        crops = [sample(rng, scene(index), recipe.patch_px, source) for index in chosen.tolist()]
        patches = [patch(rng, recipe.patch_px, source) for _ in range(recipe.batch - len(crops))]
        return patches + crops

    return of_patches
