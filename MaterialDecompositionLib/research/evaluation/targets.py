"""The figures that matter in patients, each as the worst over the scanners."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Mask
from ...core.grid import voxels
from ...core.quantities import HA, IODINE, SOFT_TISSUE, UNCERTAINTY, VALID, Quantity
from ...methods.table import METHODS
from ...simulation.phantoms import PAPER_TEST_INSERTS, paper_phantom
from ...simulation.scanner import ROUTINE_DOSE_MGY
from .real_anatomy import IODINE_MG_ML
from .scans import RAMP_MG_ML, Scans
from .sharpness import edge_width_mm
from .trial import Trial

NOISE_INSERTS = tuple(name for name in PAPER_TEST_INSERTS if not name.endswith(("(2 mm)", "(5 mm)")))
"""Those wide enough that their SD is noise rather than the edge's slope."""

_ORGANS = ("liver", "spleen", "pancreas", "right kidney", "left kidney", "aorta", "vena cava", "portal vein")


@dataclass(frozen=True)
class Target:
    name: str
    lowest: float
    highest: float
    values: list[float]
    style: str = ".2f"

    @property
    def goal(self) -> str:
        if self.lowest == -np.inf:
            return f"≤ {self.highest:{self.style}}" if self.highest < np.inf else ""
        return (
            f"≥ {self.lowest:{self.style}}"
            if self.highest == np.inf
            else f"{self.lowest:{self.style}} to {self.highest:{self.style}}"
        )

    @property
    def is_met(self) -> bool:
        return self.lowest <= min(self.values) and max(self.values) <= self.highest

    @property
    def figure(self) -> str:
        ends = [f"{end(self.values):{self.style}}" for end in (min, max)]
        if (self.lowest == -np.inf) != (self.highest == np.inf):
            return ends[self.lowest == -np.inf]
        return " to ".join(dict.fromkeys(ends))


def targets(scans: Scans, method: str, *, single_slices: bool = False) -> list[Target]:
    def arranged(trials: Iterable[Trial]) -> list[Trial]:
        return [trial.apart() if single_slices else trial for trial in trials]

    inserts = arranged(trial for (_, dose), trial in scans.inserts.items() if dose <= ROUTINE_DOSE_MGY)
    abdomens, chests, real = arranged(scans.abdomens), arranged(scans.chests), arranged(scans.real_anatomy)
    ramp = arranged([scans.ramp])[0]
    rises = np.diff([ramp.mean(method, f"{amount:g}") for amount in RAMP_MG_ML]) / np.diff(RAMP_MG_ML)
    measured = [
        trial.mae(method, [name for name in trial.regions if name.startswith("I_")])
        for trial in arranged(scans.measured_inserts)
    ]
    found = [
        *_in_inserts(inserts, method),
        _at_most("Iodine MAE, inserts painted with measured GE numbers", 0.4, measured),
        Target("Rise in the reading per mg/mL, 0 to 30 mg/mL in blood", 0.5, 1.5, rises.tolist()),
        *_in_anatomy(abdomens, chests, real, method),
    ]
    if METHODS[method].has_uncertainty:
        found += _of_uncertainty(abdomens + chests + real, arranged(scans.look_alikes), method)
    return [target for target in found if target.values]


def _at_most(name: str, limit: float, values: Iterable[float], style: str = ".2f") -> Target:
    return Target(name, -np.inf, limit, list(values), style)


def _in_inserts(trials: list[Trial], method: str) -> Iterator[Target]:
    ha_inserts, phantom = ("HA 200", "HA 400"), paper_phantom()

    def widening(trial: Trial) -> float:
        volumes = trial.volume(method), voxels(trial.images[0])
        widths = [[edge_width_mm(volume, phantom, f"iodine {amount}") for amount in (5, 10, 15)] for volume in volumes]
        return float(np.mean(widths[0]) / np.mean(widths[1]))

    yield _at_most("Iodine MAE, the paper's inserts", 0.2, (t.mae(method, PAPER_TEST_INSERTS) for t in trials))
    errors = (abs(t.bias(method, name, HA)) / t.nominal(name, HA) for t in trials for name in ha_inserts)
    yield _at_most("HA error, inserts of 200 and 400 mg/mL", 0.05, errors, ".1%")
    yield _at_most("Iodine in those inserts", 0.5, (abs(t.mean(method, name)) for t in trials for name in ha_inserts))
    yield Target("Iodine noise removed", 0.97, np.inf, [t.noise_removed(method, NOISE_INSERTS) for t in trials], ".1%")
    yield _at_most("Edge width over the input's", 1.25, map(widening, trials))
    yield Target("Reading of 2 mm at 5 mg/mL", 2.5, np.inf, [t.mean(method, "iodine 5 (2 mm)") for t in trials])


def _in_anatomy(abdomens: list[Trial], chests: list[Trial], real: list[Trial], method: str) -> Iterator[Target]:
    bodies = abdomens + chests + real

    def false_iodine(*names: str) -> list[float]:
        return [abs(t.mean(method, name)) for t in bodies for name in names if name in t.regions]

    def voxel_error(trial: Trial, quantity: Quantity, where: Mask) -> float:
        return float(trial.within(where, np.abs(trial.volume(method, quantity) - trial.truth[quantity])).mean())

    yield _at_most("Iodine MAE, organs of the abdomen phantom", 0.2, (t.mae(method, _ORGANS) for t in abdomens))
    yield _at_most(
        "Iodine MAE, organs of real anatomy", 0.2, (t.mae(method, IODINE_MG_ML.keys() & t.regions) for t in real)
    )
    yield _at_most(
        "… voxel by voxel, edges included", np.inf, (voxel_error(t, IODINE, t.truth[IODINE] > 0.2) for t in real)
    )
    kept = [t.mean(method, "liver") - t.mean(method, "lesion") for t in abdomens]
    yield Target("Contrast kept of a 16 mm lesion, 1 mg/mL below its liver", 0.8, 1.2, kept, ".0%")
    unenhanced = false_iodine("muscle", "haematoma", "cyst", "fat", "visceral fat", "unenhanced lung")
    yield _at_most("False iodine in muscle, haematoma, cyst, fat and lung", 0.3, unenhanced)
    yield _at_most("False iodine in trabecular bone and plaque", 1.0, false_iodine("trabecular bone", "plaque"))
    errors = (abs(t.bias(method, "trabecular bone", HA)) / t.nominal("trabecular bone", HA) for t in bodies)
    yield _at_most("Trabecular HA error", 0.2, errors, ".0%")
    yield _at_most(
        "Soft-tissue MAE, voxel by voxel, fat included",
        15,
        (voxel_error(t, SOFT_TISSUE, t.body) for t in bodies),
        ".1f",
    )
    marked = (1 - float(t.within(t.body, t.volume(method, VALID)).mean()) for t in bodies)
    yield _at_most("Ordinary tissue marked invalid", 0.01, marked, ".2%")


def _of_uncertainty(bodies: list[Trial], look_alikes: list[Trial], method: str) -> Iterator[Target]:
    def uncertainty(*names: str) -> list[float]:
        return [t.mean(method, name, UNCERTAINTY) for t in look_alikes for name in names]

    for name, enhanced_only in (("the body", False), ("enhanced tissue", True)):
        coverages = [_coverage(t, method, enhanced_only) for t in bodies]
        yield Target(f"95 % interval's coverage of {name}", 0.9, 0.98, [float(np.mean(coverages))], ".1%")
        yield Target(f"… of {name}, scan by scan", -np.inf, np.inf, coverages, ".1%")
    yield Target("Uncertainty in bare inserts of 100 and 130 mg/mL of HA", 1, np.inf, uncertainty("HA 100", "HA 130"))
    yield _at_most("… in those of iodine 3 and 5, and HA 400", 0.5, uncertainty("iodine 3", "iodine 5", "HA 400"))


def _coverage(trial: Trial, method: str, enhanced_only: bool) -> float:
    covered = np.abs(trial.volume(method) - trial.truth[IODINE]) <= 1.96 * trial.volume(method, UNCERTAINTY)
    return float(trial.within(trial.truth[IODINE] > 0.2 if enhanced_only else trial.body, covered).mean())
