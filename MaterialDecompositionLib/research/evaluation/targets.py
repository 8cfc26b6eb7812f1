"""The figures that a method is held to, each as the worst over the scanners."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ...core.arrays import Mask
from ...core.grid import voxels
from ...core.quantities import HA, IODINE, SOFT_TISSUE, UNCERTAINTY, VALID, Quantity
from ...methods.table import METHODS
from ...simulation.phantoms import PAPER_TEST_INSERTS, paper_phantom
from ...simulation.scanner import ROUTINE_DOSE_MGY
from . import map_targets, patient_targets
from .real_anatomy import IODINE_MG_ML
from .scans import RAMP_MG_ML, Scans
from .sharpness import edge_width_mm
from .target import Target, at_most
from .trial import Trial

NOISE_INSERTS = tuple(name for name in PAPER_TEST_INSERTS if not name.endswith(("(2 mm)", "(5 mm)")))
"""Those wide enough that their SD is noise rather than the edge's slope."""

_ORGANS = ("liver", "spleen", "pancreas", "right kidney", "left kidney", "aorta", "vena cava", "portal vein")


def targets(scans: Scans, method: str, *, single_slices: bool = False) -> list[Target]:
    """With `single_slices`, each slice is too far from the next to be helped by it."""

    def arranged(trials: Iterable[Trial]) -> list[Trial]:
        return [trial.apart() if single_slices else trial for trial in trials]

    inserts = arranged(
        [*(trial for (_, dose), trial in scans.inserts.items() if dose <= ROUTINE_DOSE_MGY), scans.inserts_at_kev]
    )
    abdomens, chests, real = arranged(scans.abdomens), arranged(scans.chests), arranged(scans.real_anatomy)
    findings, heads = arranged(scans.findings), arranged(scans.heads)
    ramp = arranged([scans.ramp])[0]
    rises = np.diff([ramp.mean(method, f"{amount:g}") for amount in RAMP_MG_ML]) / np.diff(RAMP_MG_ML)

    found = [
        *patient_targets.in_findings(findings, heads, method),
        *patient_targets.in_skeletons(arranged(scans.skeletons), findings, method),
        *_in_inserts(inserts, method),
        Target("Rise in the reading per mg/mL, 0 to 30 mg/mL in blood", 0.5, 1.5, rises.tolist()),
        *_of_calibration(scans, arranged, method),
        *_in_anatomy(abdomens, chests, real, method),
        *patient_targets.of_images(abdomens + real, method),
    ]
    if METHODS[method].only_measures:
        found += patient_targets.of_uncertainty(findings, abdomens + chests + real, method)
        changed = [t.maps(method).provenance["scan_correction"] for t in abdomens + chests + real + findings + heads]
        found.append(
            at_most("Patients whose scan changed a calibration that was right", 0, [sum(map(bool, changed))], ".0f")
        )
        found += map_targets.with_and_without_bone(findings, method)
        found += map_targets.in_lungs(arranged(scans.lung_defects), method)
        if scans.map_findings:
            at_kv, at_kev = arranged(scans.map_findings)
            found += map_targets.of_maps(at_kv, at_kev, method)
    return [target for target in found if target.values]


def _of_calibration(scans: Scans, arranged: Callable[[Iterable[Trial]], list[Trial]], method: str) -> Iterator[Target]:
    def iodine_rods(trial: Trial) -> list[str]:
        return [name for name in trial.regions if name.startswith("iodine")]

    rods = dict(zip(scans.real_rods, arranged(scans.real_rods.values()), strict=True))
    for scanner, trial in rods.items():
        yield at_most(f"Iodine MAE, rods of a {scanner}", 0.6, [trial.mae(method, iodine_rods(trial))])
    if METHODS[method].only_measures:
        errors = (
            abs(t.bias(method, name)) / t.mean(method, name, UNCERTAINTY)
            for t in rods.values()
            for name in iodine_rods(t)
        )
        yield at_most("… their largest error, in uncertainties", 2, errors)
    for trial in (trial for scanner, trial in rods.items() if "NAEOTOM" in scanner):
        calibrated = trial.calibrating(trial, ("water", "iodine 2.5", "iodine 7.5", "iodine 15"))
        yield at_most(
            "… the NAEOTOM's MAE, calibrated on three rods and water", 0.2, [calibrated.mae(method, iodine_rods(trial))]
        )

    neck, sparse = scans.neck_and_shoulders, arranged([scans.sparse_rods])[0]
    yield at_most(
        "Neck against shoulders", 0.05, [abs(neck.mean(method, "neck") / neck.mean(method, "shoulders") - 1)], ".1%"
    )
    errors = (abs(sparse.bias(method, name)) / sparse.nominal(name) for name in iodine_rods(sparse))
    yield at_most("Error in faint rods, calibrated on nine dense ones", 0.03, errors, ".1%")


def _in_inserts(trials: list[Trial], method: str) -> Iterator[Target]:
    ha_inserts, phantom = ("HA 200", "HA 400"), paper_phantom()

    def widening(trial: Trial) -> float:
        volumes = trial.volume(method), voxels(trial.images[0])
        widths = [[edge_width_mm(volume, phantom, f"iodine {amount}") for amount in (5, 10, 15)] for volume in volumes]
        return float(np.mean(widths[0]) / np.mean(widths[1]))

    yield at_most("Iodine MAE, the paper's inserts", 0.2, (t.mae(method, PAPER_TEST_INSERTS) for t in trials))
    errors = (abs(t.bias(method, name, HA)) / t.nominal(name, HA) for t in trials for name in ha_inserts)
    yield at_most("HA error, inserts of 200 and 400 mg/mL", 0.05, errors, ".1%")
    yield at_most("Iodine in those inserts", 0.5, (abs(t.mean(method, name)) for t in trials for name in ha_inserts))
    yield Target("Iodine noise removed", 0.97, np.inf, [t.noise_removed(method, NOISE_INSERTS) for t in trials], ".1%")
    yield at_most("Edge width over the input's", 1.25, map(widening, trials))
    yield Target("Reading of 2 mm at 5 mg/mL", 2.5, np.inf, [t.mean(method, "iodine 5 (2 mm)") for t in trials])


def _in_anatomy(abdomens: list[Trial], chests: list[Trial], real: list[Trial], method: str) -> Iterator[Target]:
    bodies = abdomens + chests + real

    def false_iodine(*names: str) -> list[float]:
        return [abs(t.mean(method, name)) for t in bodies for name in names if name in t.regions]

    def voxel_error(trial: Trial, quantity: Quantity, where: Mask) -> float:
        return float(trial.within(where, np.abs(trial.volume(method, quantity) - trial.truth[quantity])).mean())

    yield at_most("Iodine MAE, organs of the abdomen phantom", 0.2, (t.mae(method, _ORGANS) for t in abdomens))
    yield at_most(
        "Iodine MAE, organs of real anatomy", 0.2, (t.mae(method, IODINE_MG_ML.keys() & t.regions) for t in real)
    )
    yield at_most(
        "… voxel by voxel, edges included", np.inf, (voxel_error(t, IODINE, t.truth[IODINE] > 0.2) for t in real)
    )
    kept = [t.mean(method, "liver") - t.mean(method, "lesion") for t in abdomens]
    yield Target("Contrast kept of a 16 mm lesion, 1 mg/mL below its liver", 0.8, 1.2, kept, ".0%")
    unenhanced = false_iodine("muscle", "haematoma", "cyst", "fat", "visceral fat", "unenhanced lung")
    yield at_most("False iodine in muscle, haematoma, cyst, fat and lung", 0.3, unenhanced)
    yield at_most("False iodine in a real vertebra's marrow", 1.0, (t.mean(method, "trabecular bone") for t in real))
    errors = (abs(t.bias(method, "trabecular bone", HA)) / t.nominal("trabecular bone", HA) for t in real)
    yield at_most("… and the error of its HA", 0.2, errors, ".0%")
    yield at_most(
        "Soft-tissue MAE, voxel by voxel, fat included",
        15,
        (voxel_error(t, SOFT_TISSUE, t.body) for t in bodies),
        ".1f",
    )
    marked = (1 - float(t.within(t.body, t.volume(method, VALID)).mean()) for t in bodies)
    yield at_most("Ordinary tissue marked invalid", 0.01, marked, ".2%")
