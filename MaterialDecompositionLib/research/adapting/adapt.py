"""Fine-tunes a network on a site's own phantom (Gong et al., section 2.2.2)."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ...core.arrays import Array, Floats
from ...core.errors import DecompositionError
from ...decomposition.job import Job
from ...methods.context import channels_of
from ...methods.loading import load_method
from ...networks.stored import Weights
from ...phantom.calibrate import PhantomScan
from ...phantom.inserts import Insert
from ...physics.calibration import Calibration
from ...physics.materials import PURE_WATER, solute_volume
from ..training.batches import batches
from ..training.loop import History, train
from ..training.recipes import ADAPT_STEPS, SHIPPED
from .site_imaging import SiteImaging

_FEWEST_CONCENTRATIONS = 4
_MOST_SLICES = 16


@dataclass(frozen=True)
class Adaptation:
    weights: Weights
    held_out: list[str]
    error_before: float
    error_after: float
    """Mean absolute error of iodine in the held-out inserts, in mg/mL."""

    @property
    def is_better(self) -> bool:
        return self.error_after < self.error_before

    def describe(self) -> str:
        return (
            f"Iodine error in the held-out inserts ({', '.join(self.held_out)}): "
            f"{self.error_before:.2f} mg/mL before, {self.error_after:.2f} after."
        )


def adapt(
    scan: PhantomScan,
    *,
    method: str | None = None,
    calibration: Calibration | None = None,
    steps: int = ADAPT_STEPS,
    report: Callable[[History], None] = lambda _: None,
) -> Adaptation:
    """The adapted weights carry their calibration, by default the phantom's own fit, and work with that alone."""
    start = load_method(method).weights
    if start is None:
        raise DecompositionError(f"{method} is not a network, so it has nothing to adapt.")
    fit = scan.fit()
    fit.require_no_suspects()
    calibration = calibration or fit.calibration
    seen, held_out = _split(scan.inserts)
    job = Job(scan.pair, calibration=calibration, weights=start)
    real = _RealPatches(job, seen, with_context=start.network == "context-net")
    recipe = dataclasses.replace(SHIPPED[start.network], steps=steps, learning_rate=3e-4, frozen_norm_from=0, seed=2)
    numerical = batches(recipe, source=SiteImaging(calibration, seen, real.slices))

    def mixed(number: int) -> list[tuple[Floats, Floats]]:
        samples = numerical(number)
        if len(samples) > 4:
            samples[0] = real.patch(np.random.default_rng([recipe.seed, number]), samples[0][0].shape[-1]) or samples[0]
        return samples

    weights = train(recipe, start=start, data=mixed, report=report)
    before, after = (_error(Job(scan.pair, calibration=calibration, weights=one), held_out) for one in (start, weights))
    record = {
        "adapted_from": start.fingerprint,
        "calibration": calibration.to_dict(),
        "held_out_error_mg_ml": {"before": before, "after": after},
    }
    weights = dataclasses.replace(weights, record=weights.record | record)
    return Adaptation(weights, [insert.region.name for insert in held_out], before, after)


def _split(inserts: list[Insert]) -> tuple[list[Insert], list[Insert]]:
    """Every third iodine concentration is held out, from the second highest down."""
    levels = sorted({insert.content.mg_ml for insert in inserts if insert.content.material == "iodine"})
    if len(levels) < _FEWEST_CONCENTRATIONS:
        raise DecompositionError(
            f"Adapting needs {_FEWEST_CONCENTRATIONS} iodine concentrations, to hold some out; there are {len(levels)}."
        )
    hidden = [one.content.material == "iodine" and one.content.mg_ml in levels[-2:0:-3] for one in inserts]
    return (
        [insert for insert, hide in zip(inserts, hidden, strict=True) if not hide],
        [insert for insert, hide in zip(inserts, hidden, strict=True) if hide],
    )


def _label_map(job: Job, inserts: list[Insert]) -> tuple[Array, list[int]]:
    """Each insert's number from 1, on the low image's grid, and some of the slices that hold any."""
    labels = np.zeros(job.pair.grid.size[::-1], np.uint8)
    for number, insert in enumerate(inserts, 1):
        labels[insert.region.box][insert.region.mask] = number
    holding = np.flatnonzero(job.pair.layout.slices(labels).any(axis=(1, 2)))
    return labels, holding[:: -(-len(holding) // _MOST_SLICES)].tolist()


def _error(job: Job, inserts: list[Insert]) -> float:
    errors = []
    for insert in inserts:
        labels, indices = _label_map(job, [insert])
        masks = job.pair.layout.slices(labels)
        values = [job.loaded.solve(job.section(index)).iodine[masks[index] > 0] for index in indices]
        errors.append(abs(np.concatenate(values).mean() - insert.content.mg_ml))
    return float(np.mean(errors))


class _RealPatches:
    """Crops of the scan around the inserts. Outside the segments the truth is NaN, which training passes over."""

    def __init__(self, job: Job, inserts: list[Insert], *, with_context: bool) -> None:
        inserts = [insert for insert in inserts if insert.content.material != "calcium"]
        labels, indices = _label_map(job, inserts)
        sections = [job.section(index) for index in indices]
        self.slices = [section.equivalents for section in sections]
        self._inputs = [channels_of(section) for section in sections] if with_context else self.slices
        self._labels = job.pair.layout.slices(labels)[indices]
        truths = [(np.nan,) * 3]
        for insert in inserts:
            ha, iodine = (insert.content.mg_ml * (insert.content.material == name) for name in ("HA", "iodine"))
            truths.append((ha, iodine, PURE_WATER * (1 - solute_volume(ha, iodine))))
        self._truths = np.array(truths, np.float32).T

    def patch(self, rng: Generator, size: int) -> tuple[Floats, Floats] | None:
        index = int(rng.integers(len(self._labels)))
        labels = self._labels[index]
        if min(labels.shape) < size:
            return None
        inside = np.argwhere(labels == rng.choice(np.unique(labels[labels > 0])))
        top, left = np.clip(rng.choice(inside) - rng.integers(size, size=2), 0, np.subtract(labels.shape, size))
        rows, columns = slice(top, top + size), slice(left, left + size)
        mirror = int(rng.choice([-1, 1]))
        return self._inputs[index][:, rows, columns][..., ::mirror], self._truths[:, labels[rows, columns]][
            ..., ::mirror
        ]
