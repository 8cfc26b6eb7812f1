"""Fits a network to a site's own phantom.

A network that gives densities is fine-tuned (Gong et al., section 2.2.2). One that only removes noise cannot learn a
scanner's response, so its weights stay, and gain a curve that straightens the CT numbers before it.
"""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ...core.arrays import Array, Floats
from ...core.errors import DecompositionError
from ...core.quantities import IODINE
from ...decomposition.job import Job
from ...maps.table import request
from ...methods.loading import load_method
from ...networks.build import best_device
from ...networks.stored import Weights
from ...phantom.calibrate import PhantomScan
from ...phantom.hardened import hardening_of, slice_masks
from ...phantom.inserts import Insert
from ...physics.calibration import Calibration
from ...physics.materials import PURE_WATER, solute_volume
from ..training.batches import batches
from ..training.courses import Samples, as_tensors
from ..training.loop import History, train
from ..training.recipes import ADAPT_STEPS, SHIPPED
from .bend import Bend
from .site_imaging import SiteImaging

_FEWEST_CONCENTRATIONS = 4
_HELD_OUT_EVERY = 3
_MOST_SLICES = 16
_FINE_TUNING_RATE = 3e-4


@dataclass(frozen=True)
class Adaptation:
    """The adapted weights, and how they and the shipped ones read the inserts that were held out."""

    weights: Weights
    held_out: list[str]
    error_before: float
    error_after: float
    """Mean absolute error of iodine in the held-out inserts, in mg/mL."""

    @property
    def is_better(self) -> bool:
        """Whether adapting lowered the held-out error. If not, the weights are not worth keeping."""
        return self.error_after < self.error_before

    def describe(self) -> str:
        """Return a sentence with the held-out inserts, and their error before and after."""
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
    """Return the `method`'s weights fitted to the phantom's `scan`, with their held-out error.

    They carry their `calibration`, by default the phantom's own fit, and work with that alone. A network that is
    fine-tuned takes `steps` steps, and gives `report` its history as it goes.
    """
    loaded = load_method(method)
    start = loaded.weights
    if start is None:
        raise DecompositionError(f"{method} is not a network, so it has nothing to adapt.")
    fit = scan.fit()
    fit.require_no_suspects()
    calibration = calibration or fit.calibration
    seen, held_out = _split(scan.inserts)
    if loaded.method.only_measures:
        weights = dataclasses.replace(start, record={"response": Bend(calibration, seen).response().to_dict()})
    else:
        weights = _fine_tuned(start, Job(scan.pair, calibration=calibration, weights=start), seen, steps, report)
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
    # The lowest and the highest stay in, so that no held-out insert lies beyond those that were fitted.
    inner_descending = sorted(levels[1:-1], reverse=True)
    held_out_levels = inner_descending[::_HELD_OUT_EVERY]
    hidden = [one.content.material == "iodine" and one.content.mg_ml in held_out_levels for one in inserts]
    return (
        [insert for insert, hide in zip(inserts, hidden, strict=True) if not hide],
        [insert for insert, hide in zip(inserts, hidden, strict=True) if hide],
    )


def _fine_tuned(
    start: Weights, job: Job, inserts: list[Insert], steps: int, report: Callable[[History], None]
) -> Weights:
    """On generated patches with the site's response and noise, and one real patch in each batch."""
    real = _RealPatches(job, inserts)
    recipe = dataclasses.replace(
        SHIPPED[start.network], steps=steps, learning_rate=_FINE_TUNING_RATE, frozen_norm_from=0, seed=2
    )
    numerical = batches(recipe, source=SiteImaging(job.calibration, inserts, real.slices))

    def mixed(number: int) -> Samples:
        samples = numerical(number)
        samples[0] = real.patch(np.random.default_rng([recipe.seed, number]), recipe.patch_px) or samples[0]
        return as_tensors(samples, best_device())

    return train(recipe, start=start, data=mixed, report=report)


def _holding(labels: Array) -> list[int]:
    """Some of the slices that hold any insert."""
    holding = np.flatnonzero(labels.any(axis=(1, 2)))
    step = math.ceil(len(holding) / _MOST_SLICES)
    return holding[::step].tolist()


def _error(job: Job, inserts: list[Insert]) -> float:
    labels, shape = slice_masks(job.pair, inserts), job.pair.grid.size[::-1]
    indices = sorted({index for number in range(len(inserts)) for index in _holding(labels == number + 1)})
    iodine = np.zeros(shape, np.float32)
    measurement = job.measurement({quantity: np.zeros(shape, quantity.dtype) for quantity in job.stored})
    list(job.fill(measurement, [(request(IODINE.key), iodine)], indices))
    found, labels = job.pair.layout.slices(iodine)[indices], labels[indices]
    return float(
        np.mean([abs(found[labels == number].mean() - one.content.mg_ml) for number, one in enumerate(inserts, 1)])
    )


class _RealPatches:
    """Crops of the scan around the inserts. Outside the segments the truth is NaN, which training passes over."""

    def __init__(self, job: Job, inserts: list[Insert]) -> None:
        inserts = [insert for insert in inserts if insert.content.material != "calcium"]
        labels, hardening = slice_masks(job.pair, inserts), hardening_of(job.pair, job.calibration)
        indices = _holding(labels)
        self.slices = [job.scanned_slice(index).equivalents for index in indices]
        if hardening:
            self.slices = list(map(hardening.removed_from, self.slices, indices))
        self._labels = labels[indices]
        truths = [(np.nan,) * 3]
        for insert in inserts:
            ha, iodine = (insert.content.mg_ml_of(name) for name in ("HA", "iodine"))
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
        channels, truth = self.slices[index][:, rows, columns], self._truths[:, labels[rows, columns]]
        return channels[..., ::mirror], truth[..., ::mirror]
