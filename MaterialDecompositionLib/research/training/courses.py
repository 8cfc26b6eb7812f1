"""For each network, where its samples come from and what its loss is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType

import numpy as np
import torch
from torch import Tensor, nn

from ...core.arrays import Floats
from ...networks.tensors import as_tensor
from . import bone_finding, measuring
from .bank import Bank
from .batches import batches
from .loss import paper_loss
from .patients import Patient
from .recipes import Recipe

Samples = tuple[Tensor, ...]
_HELD_OUT_SCENES = 48


@dataclass(frozen=True)
class Supply:
    """What a run's samples are made from."""

    device: torch.device
    patients: Sequence[Patient] = field(default_factory=list)
    held_out: bool = False
    workers: int = 0


@dataclass(frozen=True)
class Course:
    """How one network learns. `samples` gives the function from a step's number to its batch."""

    samples: Callable[[Recipe, Supply], Callable[[int], Samples]]
    loss: Callable[[Recipe, nn.Module, Samples], Tensor]


def as_tensors(samples: list[tuple[Floats, Floats]], device: torch.device) -> Samples:
    """Return a batch of inputs and a batch of truths on the device, from a list of (input, truth)."""
    return tuple(as_tensor(np.stack(arrays, dtype=np.float32)).to(device) for arrays in zip(*samples, strict=True))


def _patches(recipe: Recipe, supply: Supply) -> Callable[[int], Samples]:
    numbered = batches(recipe, held_out=supply.held_out)
    return lambda step: as_tensors(numbered(step), supply.device)


def _paper_loss(recipe: Recipe, model: nn.Module, samples: Samples) -> Tensor:
    inputs, truth = samples
    predicted = model(inputs)
    # Where the truth is not known, whatever the network says stands.
    truth = torch.where(truth.isnan(), predicted.detach().clamp(min=0), truth)
    with torch.autocast(truth.device.type, enabled=False):
        return paper_loss(predicted, truth, gradient_correlation=recipe.gradient_correlation)


def _from_scenes(subject: ModuleType) -> Course:
    """For a file with the functions `paint`, `batch` and `loss`."""

    def samples(recipe: Recipe, supply: Supply) -> Callable[[int], Samples]:
        seed = (recipe.seed, int(supply.held_out))
        bank = Bank(
            partial(subject.paint, patients=supply.patients, source=measuring.AnyDose()),
            seed,
            size=min(recipe.scenes, _HELD_OUT_SCENES if supply.held_out else recipe.scenes, recipe.steps + 2),
            per_step=recipe.new_scenes_per_step,
            device=supply.device,
            workers=supply.workers,
        )
        return lambda step: subject.batch(
            np.random.default_rng([*seed, step]), bank.at(step), recipe.batch, recipe.patch_px
        )

    return Course(samples, lambda recipe, model, batch: subject.loss(model, batch))


COURSES = {
    "context-net": _from_scenes(measuring),
    "bone-net": _from_scenes(bone_finding),
    **dict.fromkeys(("incept-net", "incept-net-7x7", "u-net"), Course(_patches, _paper_loss)),
}
