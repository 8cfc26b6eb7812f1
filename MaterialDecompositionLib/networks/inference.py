"""Runs a network over a slice in tiles, on whichever device is there."""

import math
import os
import threading
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import ArrayLike

from ..core.arrays import Floats
from ..physics.air import BLOCK_PX, occupied
from .build import best_device, has_fast_bfloat16, trained
from .layers import ConvUnit, can_fuse
from .stored import Weights
from .table import ARCHITECTURES
from .tensors import as_array, as_tensor
from .threads import take_share_of_threads

_GPU_TILE_PX = 1024
_SMALLEST_GPU_TILE_PX = 128
_ONE_SLICE_ON_THE_GPU = threading.Lock()


def wants_float32() -> bool:
    """Whether the user has ruled out bfloat16, by an environment variable."""
    return os.environ.get("MATERIAL_DECOMPOSITION_PRECISION") == "float32"


class Network:
    """Trained weights, ready to be called on a slice's channels and on any constants that the network takes."""

    def __init__(self, weights: Weights) -> None:
        take_share_of_threads()
        self._weights = weights
        self._architecture = ARCHITECTURES[weights.network]
        self._use(best_device())

    def __call__(self, channels: Floats, *constants: Floats) -> Floats:
        """What the network gives for the whole slice at once, but 0 in any air that is skipped."""
        take_share_of_threads()
        # TF32, which cuDNN uses unasked, has no more precision than half floats.
        while self.device.type != "cpu":
            with _ONE_SLICE_ON_THE_GPU, torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                try:
                    return self._tiled(channels, *constants)
                except RuntimeError as error:
                    # MPS reports this as a plain RuntimeError.
                    if "out of memory" not in str(error):
                        raise
                self.tile_px //= 2
                if self.tile_px < _SMALLEST_GPU_TILE_PX:
                    self._use(torch.device("cpu"))
        return self._tiled(channels, *constants)

    def _use(self, device: torch.device) -> None:
        on_cpu = device.type == "cpu"
        self.tile_px = self._architecture.cpu_tile_px if on_cpu else _GPU_TILE_PX
        self._model = trained(self._weights).to(device)
        precision = torch.bfloat16 if has_fast_bfloat16(device) and not wants_float32() else torch.float32
        is_fused = on_cpu and can_fuse(precision)
        self.precision = precision if is_fused else torch.float32
        if is_fused:
            for module in self._model.modules():
                if isinstance(module, ConvUnit):
                    module.fuse(precision)
        self.device = device

    def _tiled(self, channels: Floats, *constants: Floats) -> Floats:
        height, width = channels.shape[1:]
        multiple = self._architecture.multiple_px
        if height % multiple or width % multiple:
            channels = np.pad(channels, ((0, 0), (0, -height % multiple), (0, -width % multiple)), mode="symmetric")
        source = as_tensor(channels)[None].to(self.device)
        extra = [as_tensor(one)[None].to(self.device) for one in constants]
        outputs = np.zeros((self._architecture.outputs, *channels.shape[1:]), np.float32)
        with torch.inference_mode(), torch.autocast("cpu", enabled=self.precision == torch.bfloat16):
            for kept in self._tiles(channels[1]):
                read = [
                    slice(max(span.start - self._architecture.reach_px, 0), span.stop + self._architecture.reach_px)
                    for span in kept
                ]
                inner = [
                    slice(span.start - wider.start, span.stop - wider.start)
                    for span, wider in zip(kept, read, strict=True)
                ]
                outputs[:, *kept] = as_array(self._model(source[:, :, *read], *extra)[0, :, *inner])
        return outputs[:, :height, :width]

    def _tiles(self, water_equivalent: Floats) -> Iterator[tuple[slice, slice]]:
        """They leave out the air around the body, where all maps are 0."""
        height, width = water_equivalent.shape
        matter = occupied(water_equivalent) if self._architecture.skips_air else np.ones((height, width), bool)
        for rows in self._spans(matter.any(axis=1)):
            for columns in self._spans(matter[rows].any(axis=0)):
                yield rows, columns

    def _spans(self, needed: ArrayLike) -> list[slice]:
        """As few as cover all that is needed, of equal length."""
        places = np.flatnonzero(needed)
        if not places.size:
            return []
        start, end = int(places[0]), int(places[-1]) + 1
        length = BLOCK_PX * math.ceil((end - start) / math.ceil((end - start) / self.tile_px) / BLOCK_PX)
        return [slice(first, min(first + length, end)) for first in range(start, end, length)]
