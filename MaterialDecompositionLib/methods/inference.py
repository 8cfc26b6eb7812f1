"""Runs a network over a slice in tiles, on whichever device is there."""

import os
from dataclasses import dataclass

import numpy as np
import torch

from ..arrays import Floats
from ..networks.build import best_device, has_fast_bfloat16, trained
from ..networks.stored import Weights


@dataclass(frozen=True)
class Tiling:
    reach_px: int
    """No output depends on an input further away than this."""
    multiple_px: int
    """Tiles start and end at multiples of this, so that all of them pool the same pixels."""
    cpu_tile_px: int
    """The largest tile whose features still stay in a processor's cache."""


_TILINGS = {
    "incept-net": Tiling(9, 1, 128),
    "incept-net-7x7": Tiling(13, 1, 128),
    "u-net": Tiling(24, 4, 256),
    "context-net": Tiling(160, 16, 1024),
}
_GPU_TILE_PX = 1024
_SMALLEST_GPU_TILE_PX = 128


def wants_float32() -> bool:
    return os.environ.get("MATERIAL_DECOMPOSITION_PRECISION") == "float32"


class Network:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._tiling = _TILINGS[weights.network]
        self._use(best_device())

    def __call__(self, channels: Floats) -> Floats:
        """The same as the network gives for the whole slice at once."""
        while True:
            try:
                return self._tiled(channels)
            except RuntimeError as error:
                # MPS reports this as a plain RuntimeError.
                if self.device.type == "cpu" or "out of memory" not in str(error):
                    raise
            self.tile_px //= 2
            if self.tile_px < _SMALLEST_GPU_TILE_PX:
                self._use(torch.device("cpu"))

    def _use(self, device: torch.device) -> None:
        self.device = device
        on_cpu = device.type == "cpu"
        self.tile_px = self._tiling.cpu_tile_px if on_cpu else _GPU_TILE_PX
        self._reduced = on_cpu and has_fast_bfloat16(device) and not wants_float32()
        self._model = trained(self._weights).to(device)

    def _tiled(self, channels: Floats) -> Floats:
        height, width = channels.shape[1:]
        multiple = self._tiling.multiple_px
        if height % multiple or width % multiple:
            channels = np.pad(channels, ((0, 0), (0, -height % multiple), (0, -width % multiple)), mode="symmetric")
        source = torch.from_numpy(np.ascontiguousarray(channels))[None].to(self.device)
        # TF32, which cuDNN uses unasked, has no more precision than half floats.
        with (
            torch.inference_mode(),
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
            torch.autocast("cpu", enabled=self._reduced),
        ):
            strips = [
                torch.cat(
                    [
                        self._model(source[..., rows, columns])[0, :, kept_rows, kept_columns]
                        for columns, kept_columns in self._spans(source.shape[3])
                    ],
                    dim=2,
                )
                for rows, kept_rows in self._spans(source.shape[2])
            ]
            return torch.cat(strips, dim=1)[:, :height, :width].cpu().numpy()

    def _spans(self, length: int) -> list[tuple[slice, slice]]:
        """Along one axis, what each tile reads, and the part of its output that is kept."""
        spans = []
        for start in range(0, length, self.tile_px):
            first, end = max(start - self._tiling.reach_px, 0), min(start + self.tile_px, length)
            spans.append((slice(first, end + self._tiling.reach_px), slice(start - first, end - first)))
        return spans
