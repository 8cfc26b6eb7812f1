"""Training batches. Each follows from the seed and its number alone, so a resumed run sees the same data."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ...core.arrays import Floats
from .imaging import Imaging
from .patches import patch
from .recipes import Recipe
from .scenes import SCENE_PX, Scene, paint_scene, sample

Batches = Callable[[int], list[tuple[Floats, Floats]]]
"""From a batch's number to its (input, truth) samples."""

# Painting costs as much as a training step, so batches draw on a set of scenes that is slowly renewed.
_SCENES_PER_SET = 60
_STEPS_PER_SCENE = 4
_PATCH_STEPS_PER_SCENE = 16


def batches(recipe: Recipe, *, held_out: bool = False, source: Imaging | None = None) -> Batches:
    source = source or Imaging()
    seed = [recipe.seed, int(held_out)]
    has_context = recipe.network == "context-net"

    @lru_cache(maxsize=_SCENES_PER_SET + 15)
    def scene(index: int) -> Scene:
        # A network that cannot see across a vertebra would clear its rim, and leave a false lesion in the middle.
        return paint_scene(np.random.default_rng([*seed, index, 1]), bones=has_context)

    def of_patches(number: int) -> list[tuple[Floats, Floats]]:
        """Half are numerical inserts, and half are cut from scenes."""
        rng = np.random.default_rng([*seed, number])
        chosen = number // _PATCH_STEPS_PER_SCENE + rng.choice(_SCENES_PER_SET, recipe.batch // 2)
        crops = [sample(rng, scene(index), recipe.patch_px, source) for index in chosen.tolist()]
        patches = [patch(rng, recipe.patch_px, source) for _ in range(recipe.batch - len(crops))]
        return patches + [(channels[:2], truth) for channels, truth in crops]

    def of_scenes(number: int) -> list[tuple[Floats, Floats]]:
        """Small crops bring variety, and whole scenes the middle of an image, far from any border."""
        rng = np.random.default_rng([*seed, number])
        size = (recipe.patch_px, recipe.patch_px, 160, recipe.patch_px, 160, SCENE_PX)[number % 6]
        count = max(round(recipe.batch * (recipe.patch_px / size) ** 2), 1)
        chosen = rng.choice(_SCENES_PER_SET, count, replace=count > _SCENES_PER_SET).tolist()
        return [sample(rng, scene(number // _STEPS_PER_SCENE + index), size, source) for index in chosen]

    return of_scenes if has_context else of_patches
