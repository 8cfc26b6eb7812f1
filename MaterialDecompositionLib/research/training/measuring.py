"""What context-net learns from: noise-free channels under noise of every kind."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from ...core.arrays import Floats
from ...methods.noise import noise_covariance
from ...networks.inputs import NEIGHBOURS, QUIET_WEIGHTS, scan_constants
from ...physics.materials import AIR_HU, IODINE_HU_AT_70_KEV
from . import imaging
from .anatomy import paint_body, paint_phantom
from .bank import Scene, crops
from .canvas import Canvas
from .findings import paint_findings
from .patients import Patient
from .real_scenes import paint_patient
from .skeleton import paint_head
from .tissues import at_times, log_uniform

SCENE_PX = 192
_SLICES = len(NEIGHBOURS) + 1
_MIDDLE = _SLICES // 2
_KINDS = {"patient": 0.32, "body": 0.28, "phantom": 0.36, "head": 0.04}
_PIXEL_MM = ((0.45, 1.0), (0.3, 1.5), (1.0, 3.0))
_PIXEL_SHARES = (0.6, 0.32, 0.08)


class AnyDose(imaging.Imaging):
    """Any scanner at any dose, down to thin slices with 200 HU of noise in the low image."""

    common_noise_hu = (3.0, 90.0)
    spectral_per_common = (0.03, 0.2)
    most_spectral_noise_mg_ml = 15.0


def paint(rng: Generator, patients: Sequence[Patient], source: imaging.Imaging) -> Scene:
    """Return five slices of true channels, and a field of noise that any scene may be given, with its covariance."""
    pixel_mm = log_uniform(rng, *_PIXEL_MM[rng.choice(len(_PIXEL_MM), p=_PIXEL_SHARES)])
    kind = rng.choice(list(_KINDS), p=list(_KINDS.values()))
    canvas = Canvas(rng, SCENE_PX, pixel_mm=pixel_mm, organic=kind != "phantom", slices=_SLICES)
    if kind == "phantom":
        paint_phantom(canvas)
    else:
        if kind == "head":
            paint_head(canvas)
        elif kind == "patient" and patients:
            paint_patient(canvas, patients[int(rng.integers(len(patients)))], around_bone=False)
        else:
            paint_body(canvas, bones=True)
        paint_findings(canvas, min(canvas.count(2), 8))

    truth = source.signal(rng, canvas.components, source.response(rng))
    _add_what_no_prior_expects(canvas, truth)
    if rng.random() < 0.9:
        truth = ndimage.gaussian_filter(truth, rng.uniform(0.3, 1.1), mode="nearest", truncate=3, axes=(2, 3))

    noise = source.noise(rng, truth.shape[1:])
    noise = imaging.correlate_slices(noise, at_times(rng, rng.uniform(0, 0.8), 0.45))
    covariance = noise_covariance(noise[:, _MIDDLE])
    noise *= np.exp(rng.uniform(0, 0.25) * rng.random() * imaging.smooth_field(rng, truth.shape[2:], 50))
    constants = scan_constants(covariance, pixel_mm)
    return {
        name: np.asarray(one, np.float32)
        for name, one in (("truth", truth), ("noise", noise), ("constants", constants))
    }


def _add_what_no_prior_expects(canvas: Canvas, channels: Floats) -> None:
    """Shading, foreign materials, and iodine that a lower density hides from the quiet image."""
    rng, whole = canvas.rng, canvas.everywhere()
    shading = canvas.texture(whole, 3) * at_times(rng, rng.normal(0, 0.08), 0.5)
    channels += np.multiply.outer(np.array([1, -rng.uniform(0, 25)], np.float32), shading)
    for _ in range(rng.poisson(1.2)):
        radius = log_uniform(rng, 3, 22)
        window = canvas.window(canvas.anywhere(), radius)
        iodine = rng.choice([-1, 1]) * log_uniform(rng, 0.5, 4)
        water = -IODINE_HU_AT_70_KEV * iodine * rng.uniform(0.6, 1.2)
        if rng.random() < 0.25:
            iodine, water = rng.uniform(-10, 30), log_uniform(rng, 50, 2000)
        share = np.clip(0.5 - window.ellipse(radius, radius * rng.uniform(0.7, 1)) / canvas.pixel_mm, 0, 1)
        channels[(slice(None), slice(None), *window.box)] += np.multiply.outer(
            np.array([iodine, water], np.float32), share
        )


def batch(rng: Generator, scenes: list[dict[str, Tensor]], count: int, size: int) -> tuple[Tensor, ...]:
    """Return context-net's two inputs, and the middle slice's true channels."""
    pictured, noisy = ([scenes[index] for index in rng.integers(len(scenes), size=count)] for _ in range(2))
    truth, noise = (
        crops(rng, [one["truth"] for one in pictured], size),
        crops(rng, [one["noise"] for one in noisy], size),
    )
    constants = torch.stack([one["constants"] for one in noisy])
    constants[:, -1] = torch.stack([one["constants"][-1] for one in pictured])

    def each(values: Floats) -> Tensor:
        return truth.new_tensor(values).reshape(count, 1, 1, 1)

    # More or less iodine, under a calibration that is somewhat off.
    iodine = truth[:, 0] * each(np.exp(rng.uniform(-0.5, 0.45, count)))
    truth = torch.stack([iodine, truth[:, 1] + iodine * each(rng.normal(0, 1, count))], dim=1)
    # Iodine may change from one slice to the next, with no edge to say so.
    uneven = rng.choice([0, 0.03, 0.12, 0.3], (count, 1), p=(0.62, 0.1, 0.18, 0.1)) * rng.normal(size=(count, _SLICES))
    truth[:, 0] *= truth.new_tensor(np.exp(uneven))[:, :, None, None]
    # The quietest blend of monoenergetic images can lie anywhere between them.
    lean = truth.new_tensor(rng.uniform(-22, 7, count) * (rng.random(count) < 0.2))
    noise[:, 1] += lean[:, None, None, None] * noise[:, 0]
    constants[:, 2] -= lean
    # In a small or quiet image, edges pass for noise.
    noise *= each(np.where(rng.random(count) < 0.12, rng.random(count) ** 2, 1))[:, None]
    # Air is quieter than tissue, or clipped.
    quiet = each(rng.choice([1, 0.5, 0], count, p=(0.5, 0.35, 0.15)))
    noise = noise * torch.where(truth[:, 1] < AIR_HU + 20, quiet, 1)[:, None]
    flipped = [axis for axis in (2, 3, 4) if rng.random() < 0.5]
    truth = truth.flip(flipped)
    slices = truth + noise.flip(flipped) * each(rng.choice([-1, 1], count))[:, None]

    # The noise is measured on the image, where texture adds to it.
    misjudged = np.exp(rng.normal(0.03, 0.12, (count, 1)) + rng.normal(0, 0.06, (count, 2)))
    constants[:, :2] *= truth.new_tensor(misjudged)
    constants[:, 2] += truth.new_tensor(rng.normal(0, 1, count))
    constants[:, 2].clamp_(*QUIET_WEIGHTS)

    chosen = torch.tensor([_neighbours(rng) for _ in range(count)], device=truth.device)
    means = functional.avg_pool2d(slices.flatten(1, 2), 2).unflatten(1, (2, _SLICES))
    beside = torch.take_along_dim(means, chosen[:, None, :, None, None], dim=2)
    channels = torch.cat([functional.pixel_unshuffle(slices[:, :, _MIDDLE, None], 2), beside], dim=2).flatten(1, 2)
    return channels, constants, truth[:, :, _MIDDLE]


def _neighbours(rng: Generator) -> list[int]:
    """The slices that stand beside the middle one. It stands in for those that are too far or beyond the volume."""
    reach = rng.choice(3, p=(0.22, 0.22, 0.56))
    first, last = (
        (-reach, reach)
        if rng.random() < 0.8
        else rng.permutation([[-reach, 0], [0, reach], [-1, reach], [-reach, 1]])[0]
    )
    return [_MIDDLE + (offset if first <= offset <= last else 0) for offset in NEIGHBOURS]


def loss(model: nn.Module, samples: tuple[Tensor, ...]) -> Tensor:
    """Return the absolute errors of both channels and their local means, in units of what the noise allows."""
    channels, constants, truth = samples
    outputs = model(channels, constants)
    error = functional.pixel_shuffle(outputs[:, :8], 2) - truth
    iodine_sd, quiet_sd, weight = constants[:, :3, None, None].unbind(1)
    iodine_unit = 0.08 + 0.1 * iodine_sd
    units = torch.stack([iodine_unit, 4 + 0.9 * quiet_sd, 90 * iodine_unit], dim=1)
    scaled = torch.stack([error[:, 0], error[:, 1] + weight * error[:, 0], error[:, 1]], dim=1) / units

    # Air matters little, and an error beside 30 mg/mL less than one beside 1.
    iodine, water = truth.split(1, dim=1)
    scaled = scaled * torch.where(water < AIR_HU + 50, 0.1, 1) / (1 + iodine.abs() / 25 + (water - 100).relu() / 300)
    # Small vessels and lesions have few pixels, so they count up to fourfold.
    detail = (iodine - functional.avg_pool2d(iodine, 15, 1, 7, count_include_pad=False)).abs().clamp(max=1)
    emphasis = 1 + 3 * detail * (iodine > 0.8) * (water < 100)
    total = (emphasis * functional.smooth_l1_loss(scaled, torch.zeros_like(scaled), reduction="none", beta=0.3)).mean()
    for size, share in ((4, 0.4), (16, 0.6)):
        total = total + share * functional.avg_pool2d(scaled, size).abs().mean()
    total = total + 0.2 * (scaled[:, 0].diff(dim=-1).abs().mean() + scaled[:, 0].diff(dim=-2).abs().mean())

    # The likelihood of iodine's error, by a Student's t of 8 degrees of freedom, teaches its SD.
    variance = functional.avg_pool2d(error[:, :1].detach().square(), 2) + 0.01**2
    log_sd = outputs[:, 8:]
    surprise = torch.log1p(variance * torch.exp(-2 * log_sd) / 8) * 4.5
    return total + 0.03 * (log_sd + surprise).mean()
