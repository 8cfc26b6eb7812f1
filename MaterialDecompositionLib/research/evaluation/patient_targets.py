"""The targets that stand for a patient: findings, the skeleton, the uncertainty, and the images that are read."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Array
from ...core.grid import voxels
from ...core.quantities import IODINE, UNCERTAINTY, VALID, VIRTUAL_NON_CONTRAST
from ...physics.calibration import slope
from ...physics.energy import Monoenergetic
from .findings import AMBIGUOUS, CALCIFIED_LUMENS, ENHANCING, UNENHANCED
from .target import Target, at_least, at_most
from .trial import Trial

_TOLERANCE_MG_ML, _TOLERANCE_SHARE = 0.4, 0.15
_FALSE_IODINE_MG_ML = 1.5
_ORGANS = ("liver", "spleen", "aorta", "muscle", "fat", "haematoma", "cyst")


def _holding(trials: list[Trial], *names: str) -> list[tuple[Trial, str]]:
    return [(trial, name) for trial in trials for name in names if name in trial.regions and trial.regions[name].any()]


def in_findings(findings: list[Trial], heads: list[Trial], method: str) -> Iterator[Target]:
    """Whatever enhances is read, and nothing else."""
    enhancing = _holding(findings, *ENHANCING) + _holding(heads, "tumour")
    errors = (
        abs(t.bias(method, name)) / max(_TOLERANCE_MG_ML, _TOLERANCE_SHARE * t.nominal(name)) for t, name in enhancing
    )
    yield at_most("Error in enhancing findings, as a share of 0.4 mg/mL or 15 %", 1, errors, ".0%")
    yield at_most("… marked invalid", 0.01, (1 - t.mean(method, name, VALID) for t, name in enhancing), ".1%")
    unenhanced = _holding(findings, *UNENHANCED) + _holding(heads, "haematoma", "brain")
    yield at_most(
        "False iodine in thrombus, cyst, haematoma, stone and plain tissue",
        0.3,
        (abs(t.mean(method, name)) for t, name in unenhanced),
    )
    yield at_most(
        "… in the brain 2 to 6 mm inside the skull", 0.3, (abs(t.mean(method, "brain by the skull")) for t in heads)
    )


def in_skeletons(skeletons: list[Trial], findings: list[Trial], method: str) -> Iterator[Target]:
    """The mask holds the bones and not what looks like them."""

    def masked(trial: Trial, name: str) -> float:
        return float(trial.within(name, voxels(trial.maps(method).bone)).mean())

    yield at_least("Real skeletons in the bone mask", 0.9, (masked(t, "skeleton") for t in skeletons), ".1%")
    shares = (float(np.mean(t.within("skeleton", t.volume(method)) > _FALSE_IODINE_MG_ML)) for t in skeletons)
    yield at_most("… above 1.5 mg/mL of iodine", 0.05, shares, ".1%")
    yield at_most(
        "Calcified lumens in the mask", 0.02, (masked(*one) for one in _holding(findings, *CALCIFIED_LUMENS)), ".1%"
    )


def of_uncertainty(findings: list[Trial], bodies: list[Trial], method: str) -> Iterator[Target]:
    """It reaches the truth where two readings are possible, and is small where they are not."""
    errors = (
        abs(t.bias(method, name)) / t.mean(method, name, UNCERTAINTY) for t, name in _holding(findings, *AMBIGUOUS)
    )
    yield at_most("Error in enhancing marrow and faint calcification, in uncertainties", 2, errors)
    plain = _holding(findings + bodies, "plain lesion", "lesion")
    yield at_most("Uncertainty in a plain lesion", 0.5, (t.mean(method, name, UNCERTAINTY) for t, name in plain))

    def coverage(trial: Trial) -> float:
        covered = np.abs(trial.volume(method) - trial.truth[IODINE]) <= 2 * trial.volume(method, UNCERTAINTY)
        return float(trial.within(trial.truth[IODINE] > 0.2, covered).mean())

    yield at_least("Enhanced voxels whose truth lies within twice the uncertainty", 0.95, map(coverage, bodies), ".1%")


def of_images(bodies: list[Trial], method: str) -> Iterator[Target]:
    """Virtual non-contrast and 40 keV, against the truth and against the noise of the best blend of the pair."""
    errors, contrasts, noise = [], [], {"vnc": list[float](), "mono-40kev": list[float]()}
    for trial in bodies:
        images = {name: voxels(trial.maps(method).derived(name)) for name in noise}
        low, high = map(voxels, trial.images)
        quietest = min(_noise(trial, share * low + (1 - share) * high) for share in (0.3, 0.4, 0.5, 0.6))
        for name, image in images.items():
            noise[name].append(_noise(trial, image) / quietest)
        errors += [
            abs(trial.within(name, images["vnc"]).mean() - trial.nominal(name, VIRTUAL_NON_CONTRAST))
            for _, name in _holding([trial], *_ORGANS)
        ]
        enhancement = trial.within("aorta", images["mono-40kev"] - images["vnc"]).mean()
        contrasts.append(float(enhancement / (slope("iodine", Monoenergetic(40)) * trial.nominal("aorta"))))
    yield at_most("VNC error, HU", 8, errors, ".1f")
    yield at_most("VNC noise over the quietest blend's", 1, noise["vnc"])
    yield at_most("40 keV noise over the quietest blend's", 1.5, noise["mono-40kev"])
    yield Target("Iodine's contrast at 40 keV", 0.92, 1.08, contrasts, ".0%")


def _noise(trial: Trial, volume: Array) -> float:
    return float(trial.within("liver", volume).std())
