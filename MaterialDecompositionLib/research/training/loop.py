"""The training loop, with checkpoints."""

import dataclasses
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...core.arrays import Floats
from ...core.atomic import new_file
from ...core.errors import DecompositionError
from ...networks.build import ARCHITECTURES, best_device, has_fast_bfloat16, trained
from ...networks.stored import Weights
from .batches import Batches, batches
from .loss import context_loss, paper_loss
from .optimizer import Optimizer
from .recipes import Recipe

_REPORTS = 100
_VALIDATION_BATCHES = 8


@dataclass
class History:
    seconds: float = 0.0
    steps: list[int] = field(default_factory=list)
    training_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)


def train(
    recipe: Recipe,
    *,
    checkpoint: Path | None = None,
    report: Callable[[History], None] = lambda _: None,
    start: Weights | None = None,
    data: Batches | None = None,
) -> Weights:
    """Train from `start` or from scratch, on `data` or on generated samples. A checkpoint that exists is resumed."""
    device = best_device()
    torch.manual_seed(recipe.seed)
    model = (trained(start) if start else ARCHITECTURES[recipe.network]()).to(device)
    optimizer = Optimizer(model, recipe)
    history = _resume(checkpoint, recipe, model, optimizer) if checkpoint and checkpoint.exists() else History()

    data = data or batches(recipe)
    validation = list(map(batches(recipe, held_out=True), range(_VALIDATION_BATCHES)))

    def loss_on(samples: list[tuple[Floats, Floats]]) -> Tensor:
        inputs, truth = (_tensor(arrays, device) for arrays in zip(*samples, strict=True))
        with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
            predicted = model(inputs)
        # Where the truth is not known, whatever the network says stands.
        truth = torch.where(truth.isnan(), predicted[:, :3].detach().clamp(min=0), truth)
        if recipe.network == "context-net":
            return context_loss(predicted, truth)
        return paper_loss(predicted, truth, gradient_correlation=recipe.gradient_correlation)

    done = history.steps[-1] if history.steps else 0
    while done < recipe.steps:
        started = time.perf_counter()
        steps = range(done, min(done + max(recipe.steps // _REPORTS, 10), recipe.steps))
        losses = []
        for step in steps:
            model.train(step < recipe.frozen_norm_from * recipe.steps)
            loss = loss_on(data(step))
            optimizer.update(loss, step)
            losses.append(loss.item())
        model.eval()
        with torch.no_grad():
            held_out = [loss_on(samples).item() for samples in validation]
        done = steps.stop
        history.steps.append(done)
        history.training_loss.append(round(float(np.mean(losses)), 4))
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
    return Weights(recipe.network, {name: value.cpu().numpy() for name, value in model.state_dict().items()}, record)


def _tensor(arrays: tuple[Floats, ...], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(arrays, dtype=np.float32)).to(device)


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
