"""What bone-net learns from: real skeletons among findings that look like them."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from ...core.filters import block_mean
from ...core.grid import COARSE_PIXEL_MM
from ...networks.inputs import BONE_OFFSETS_MM
from . import imaging
from .anatomy import paint_body, paint_phantom
from .bank import Scene, crops
from .canvas import Canvas
from .findings import paint_bone_lesion, paint_findings
from .patients import Patient
from .real_scenes import paint_patient
from .skeleton import paint_bone, paint_head
from .tissues import IODINE, log_uniform

SCENE_PX = 96
_SLICES = len(BONE_OFFSETS_MM)
_MIDDLE = _SLICES // 2
_KINDS = {"patient": 0.76, "body": 0.11, "phantom": 0.06, "head": 0.07}
_CHEST_WEIGHT = 9
"""Chests hold the spines and the ribs, so each is drawn as often as this many limbs."""
_BONE_WEIGHT, _DECOY_WEIGHT = 2.5, 5.0
"""What a mistake costs beside one in plain tissue. Iodine that is taken for bone costs most."""
_DECOY_MG_ML = 1.0
_LEAST_DEPTHS_MM = (0, 10, 25, 35, 35)
"""Under the skin. In the body's wall a small bright ring is mostly a rib."""


def paint(rng: Generator, patients: Sequence[Patient], source: imaging.Imaging) -> Scene:
    """Return a scene: five slices of channels, their noise, and the middle one's skeleton with its pixels' weights."""
    kind = rng.choice(list(_KINDS), p=list(_KINDS.values()))
    slice_mm = (BONE_OFFSETS_MM[1] - BONE_OFFSETS_MM[0]) * rng.uniform(0.75, 1.3)
    # Painted at twice the resolution, for the sake of thin walls.
    canvas = Canvas(
        rng, 2 * SCENE_PX, pixel_mm=COARSE_PIXEL_MM / 2, organic=kind != "phantom", slices=_SLICES, slice_mm=slice_mm
    )
    unsure = np.zeros_like(canvas.skeleton)
    if kind == "patient":
        weights = np.array([_CHEST_WEIGHT if "chest" in one.name else 1 for one in patients])
        patient = patients[rng.choice(len(patients), p=weights / weights.sum())]
        unsure = paint_patient(canvas, patient, around_bone=rng.random() < 0.85)
    elif kind == "body":
        paint_body(canvas, bones=False)
        if rng.random() < 0.7:
            paint_bone(canvas, only_vertebrae=True)
    elif kind == "head":
        paint_head(canvas)
    else:
        paint_phantom(canvas)
    if rng.random() < 0.3:
        paint_bone_lesion(canvas)
    before = canvas.components[:, _MIDDLE].copy()
    paint_findings(canvas, int(rng.integers(0, 9)), least_depth_mm=rng.choice(_LEAST_DEPTHS_MM))
    is_finding = np.abs(canvas.components[:, _MIDDLE] - before).sum(axis=0) > 5

    channels = source.signal(rng, canvas.components, source.response(rng))
    channels = block_mean(ndimage.gaussian_filter(channels, log_uniform(rng, 0.3, 1.5), truncate=2.5, axes=(2, 3)), 2)
    noise = block_mean(source.noise(rng, (_SLICES, 2 * SCENE_PX, 2 * SCENE_PX)), 2) * rng.uniform(0.4, 1.1)

    skeleton = canvas.skeleton[_MIDDLE]
    is_decoy = is_finding | (canvas.components[IODINE, _MIDDLE] > _DECOY_MG_ML)
    weight = np.where(skeleton > 0.5, _BONE_WEIGHT, np.where(is_decoy, _DECOY_WEIGHT, 1))
    # The mask takes in the blurred rim of a bone, so what is painted against one is not held against it.
    label = ndimage.grey_dilation(skeleton, footprint=ndimage.generate_binary_structure(2, 1))
    weight = np.where(label > skeleton + 0.3, 0.7, weight) * (1 - unsure[_MIDDLE] * ~is_finding)
    truth = block_mean(np.stack([label, weight]), 2)
    return {
        name: np.asarray(one, np.float32) for name, one in (("channels", channels), ("noise", noise), ("truth", truth))
    }


def batch(rng: Generator, scenes: list[dict[str, Tensor]], count: int, size: int) -> tuple[Tensor, ...]:
    """Return bone-net's input, and the label and its weight."""
    pictured, noisy = ([scenes[index] for index in rng.integers(len(scenes), size=count)] for _ in range(2))
    both = crops(rng, [torch.cat([one["channels"].flatten(0, 1), one["truth"]]) for one in pictured], size)
    both = both.flip([3] if rng.random() < 0.5 else [])
    clean, truth = both[:, :-2].unflatten(1, (2, _SLICES)), both[:, -2:]
    # As under a calibration that is somewhat off.
    gain, lean = (clean.new_tensor(rng.normal(mean, sd, (count, 1, 1, 1))) for mean, sd in ((1, 0.08), (0, 1)))
    clean = torch.stack([clean[:, 0] * gain, clean[:, 1] + clean[:, 0] * lean], dim=1)
    noise = crops(rng, [one["noise"] for one in noisy], size)

    shown, noised = torch.tensor([_slices(rng) for _ in range(count)], device=clean.device).unbind(1)
    channels = sum(
        torch.take_along_dim(one, order[:, None, :, None, None], dim=2)
        for one, order in ((clean, shown), (noise, noised))
    )
    assert isinstance(channels, Tensor)
    return channels.transpose(1, 2).flatten(1, 2), truth


def _slices(rng: Generator) -> list[list[int]]:
    """Which slices are shown, and whose noise they have. A volume may be one slice, a short stack, or a rod."""
    everything = np.arange(_SLICES)
    kind = rng.choice(["whole", "end", "single", "rod"], p=(0.5, 0.2, 0.2, 0.1))
    if kind == "end":
        everything = everything.clip(rng.integers(0, _MIDDLE + 1), rng.integers(_MIDDLE, _SLICES))
    middle = [_MIDDLE] * _SLICES
    return [
        middle if kind in ("single", "rod") else everything.tolist(),
        middle if kind == "single" else everything.tolist(),
    ]


def loss(model: nn.Module, samples: tuple[Tensor, ...]) -> Tensor:
    """Return the weighted cross-entropy."""
    channels, truth = samples
    return 10 * functional.binary_cross_entropy_with_logits(model(channels)[:, 0], truth[:, 0], truth[:, 1])
