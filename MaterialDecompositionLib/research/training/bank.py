"""Scenes for the networks that see anatomy. Painting one costs many training steps, so each serves many batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from ...core.arrays import Floats
from ...networks.tensors import as_tensor

Scene = dict[str, Floats]


@dataclass(frozen=True)
class _Painter(Dataset[dict[str, Tensor]]):
    paint: Callable[[Generator], Scene]
    seed: tuple[int, ...]

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        scene = self.paint(np.random.default_rng([*self.seed, index, 1]))
        return {name: as_tensor(values) for name, values in scene.items()}


class Bank:
    """The latest scenes, on the device. A scene follows from the seed and its number, whoever paints it."""

    def __init__(
        self,
        paint: Callable[[Generator], Scene],
        seed: tuple[int, ...],
        *,
        size: int,
        per_step: float,
        device: torch.device,
        workers: int = 0,
    ) -> None:
        self._painter, self._size, self._per_step = _Painter(paint, seed), size, per_step
        self._device, self._workers = device, workers
        self._scenes: dict[int, dict[str, Tensor]] = {}
        self._supply: Iterator[dict[str, Tensor]] | None = None

    def at(self, step: int) -> list[dict[str, Tensor]]:
        """Return the scenes of a step. Steps are asked for in ascending order, from any start."""
        wanted = range(int(step * self._per_step), int(step * self._per_step) + self._size)
        if self._supply is None:
            numbers = range(wanted.start, 2**31)
            self._supply = iter(DataLoader(self._painter, None, sampler=numbers, num_workers=self._workers))
        for number in range(max(self._scenes, default=wanted.start - 1) + 1, wanted.stop):
            self._scenes[number] = {name: values.to(self._device) for name, values in next(self._supply).items()}
            self._scenes.pop(number - self._size, None)
        return list(self._scenes.values())


def crops(rng: Generator, images: list[Tensor], size: int) -> Tensor:
    """Return a random square of each image, stacked."""
    corners = rng.integers(0, images[0].shape[-1] - size + 1, (len(images), 2)).tolist()
    return torch.stack([one[..., y : y + size, x : x + size] for one, (y, x) in zip(images, corners, strict=True)])
