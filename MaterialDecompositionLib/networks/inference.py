"""Runs a network over a slice, on whichever device is there."""

import os
import threading

import numpy as np
import torch

from ..core.arrays import Floats
from ..physics.air import occupied
from .build import best_device, has_fast_bfloat16, trained
from .layers import can_fuse, fuse_all
from .pieces import in_bands, in_tiles
from .stored import Weights
from .table import ARCHITECTURES
from .tensors import as_tensor
from .threads import take_share_of_threads

_PROCESSOR = torch.device("cpu")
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
        try:
            self._use(best_device())
        except RuntimeError:
            # The GPU is full, or too old for this torch.
            self._use(_PROCESSOR)

    def __call__(self, channels: Floats, *constants: Floats) -> Floats:
        """What the network gives for the whole slice at once, but 0 in any air that is skipped."""
        take_share_of_threads()
        # TF32, which cuDNN uses unasked, has no more precision than half floats.
        while self.device.type != "cpu":
            with _ONE_SLICE_ON_THE_GPU, torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                try:
                    return self._in_pieces(channels, *constants)
                except RuntimeError as error:
                    # MPS reports this as a plain RuntimeError. An error that is not the GPU's recurs on the processor.
                    lacks_memory = "out of memory" in str(error)
                if lacks_memory and self.tile_px > _SMALLEST_GPU_TILE_PX:
                    self.tile_px //= 2
                else:
                    self._use(_PROCESSOR)
        return self._in_pieces(channels, *constants)

    def _use(self, device: torch.device) -> None:
        on_cpu = device.type == "cpu"
        self.tile_px = self._architecture.cpu_tile_px if on_cpu else _GPU_TILE_PX
        self._model = trained(self._weights).to(device)
        precision = torch.bfloat16 if has_fast_bfloat16(device) and not wants_float32() else torch.float32
        is_fused = on_cpu and can_fuse(precision)
        self.precision = precision if is_fused else torch.float32
        if is_fused:
            fuse_all(self._model, precision)
        self.device = device

    def _in_pieces(self, channels: Floats, *constants: Floats) -> Floats:
        height, width = channels.shape[1:]
        multiple = self._architecture.multiple_px
        if height % multiple or width % multiple:
            channels = np.pad(channels, ((0, 0), (0, -height % multiple), (0, -width % multiple)), mode="symmetric")
        source = as_tensor(channels)[None].to(self.device)
        extra = [as_tensor(one)[None].to(self.device) for one in constants]

        def model(piece: torch.Tensor) -> torch.Tensor:
            outputs: torch.Tensor = self._model(piece, *extra)
            return outputs

        with torch.inference_mode(), torch.autocast("cpu", enabled=self.precision == torch.bfloat16):
            if self._architecture.in_bands:
                outputs = in_bands(model, self._architecture, self.tile_px, source, occupied(channels))
            else:
                outputs = in_tiles(model, self._architecture, self.tile_px, source)
        return outputs[:, :height, :width]
