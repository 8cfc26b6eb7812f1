"""The training loop, with checkpoints."""

import dataclasses
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...core.atomic import new_file
from ...core.errors import DecompositionError
from ...networks.build import best_device, has_fast_bfloat16, trained
from ...networks.stored import Weights
from ...networks.table import ARCHITECTURES
from ...networks.tensors import as_array
from .courses import COURSES, Samples, Supply
from .optimizer import Optimizer
from .patients import TRAINING, VALIDATION, load_patient
from .recipes import Recipe

_REPORTS = 100
_VALIDATION_BATCHES = 8


@dataclass
class History:
    """The time that a run has taken, and its two losses at each of the steps where it reported."""

    seconds: float = 0.0
    steps: list[int] = field(default_factory=list)
    training_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)


def train(
    recipe: Recipe,
    *,
    patients: Path | None = None,
    checkpoint: Path | None = None,
    report: Callable[[History], None] = lambda _: None,
    start: Weights | None = None,
    data: Callable[[int], Samples] | None = None,
    workers: int = 0,
) -> Weights:
    """Return weights trained from `start` or from scratch, on `data` or on the network's own samples.

    `patients` is the folder of public scans, for a recipe that uses them. A `checkpoint` that exists is resumed.
    `workers` processes paint the scenes; their number does not change the result.
    """
    if recipe.uses_patients and patients is None:
        raise DecompositionError(f"{recipe.network} learns from real anatomy, so give the folder of public data.")
    device, course = best_device(), COURSES[recipe.network]
    torch.manual_seed(recipe.seed)
    torch.backends.cudnn.benchmark = True
    model = (trained(start) if start else ARCHITECTURES[recipe.network].build()).to(device)
    optimizer = Optimizer(model, recipe)
    history = _resume(checkpoint, recipe, model, optimizer) if checkpoint and checkpoint.exists() else History()

    def samples_of(names: tuple[str, ...], *, held_out: bool) -> Callable[[int], Samples]:
        loaded = [load_patient(patients, name) for name in names] if patients and recipe.uses_patients else []
        return course.samples(recipe, Supply(device, loaded, held_out=held_out, workers=workers))

    validation = list(map(samples_of(VALIDATION, held_out=True), range(min(_VALIDATION_BATCHES, recipe.steps))))
    data = data or samples_of(TRAINING, held_out=False)

    def loss_on(samples: Samples) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
            return course.loss(recipe, model, samples)

    done = history.steps[-1] if history.steps else 0
    while done < recipe.steps:
        started = time.perf_counter()
        steps = range(done, min(done + max(recipe.steps // _REPORTS, 10), recipe.steps))
        losses = []
        for step in steps:
            model.train(step < recipe.frozen_norm_from * recipe.steps)
            loss = loss_on(data(step))
            optimizer.update(loss, step)
            losses.append(loss.detach())
        model.eval()
        with torch.no_grad():
            held_out = [loss_on(samples).item() for samples in validation]
        done = steps.stop
        history.steps.append(done)
        history.training_loss.append(round(torch.stack(losses).mean().item(), 4))
        history.validation_loss.append(round(float(np.mean(held_out)), 4))
        history.seconds += time.perf_counter() - started
        if checkpoint:
            _save(checkpoint, recipe, model, optimizer, history)
        report(history)

    record = {
        "recipe": dataclasses.asdict(recipe),
        "history": dataclasses.asdict(history),
        "device": f"{device.type}, {torch.get_num_threads()} threads",
        "torch": torch.__version__,
    }
    return Weights(recipe.network, {name: as_array(value).copy() for name, value in model.state_dict().items()}, record)


def _save(checkpoint: Path, recipe: Recipe, model: nn.Module, optimizer: Optimizer, history: History) -> None:
    state = {
        "recipe": dataclasses.asdict(recipe),
        "history": dataclasses.asdict(history),
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
    }
    with new_file(checkpoint, overwrite=True) as draft:
        torch.save(state, draft)


def _resume(checkpoint: Path, recipe: Recipe, model: nn.Module, optimizer: Optimizer) -> History:
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if state["recipe"] != dataclasses.asdict(recipe):
        raise DecompositionError(f"{checkpoint} belongs to another recipe; repeat its options, or delete it.")
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    return History(**state["history"])
