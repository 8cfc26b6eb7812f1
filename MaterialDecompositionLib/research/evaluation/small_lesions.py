"""How much of a small lesion's iodine the default method keeps in noise, and whether its uncertainty says so."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...core.grid import voxels
from ...decomposition.job import decompose
from ...reporting.page import Page
from .breathing import CALIBRATION, NOISE_HU, Body
from .real_anatomy import RealAnatomy

_PATIENT, _ANATOMY_SLICES = "abdomen-portal-hcc-048", 30
"""Neither body was trained on, and nothing about these lesions was chosen on them."""
_SEED = 200
_PLACES, _LESION_MM = 120, 10.0
_NOISE_FACTORS = (1, 2, 4)
_KINDS = {"Enhancing": (3.0, 0.0), "Hidden": (3.0, -60.0), "Dense": (0.0, 45.0), "None": (0.0, 0.0)}
"""What each adds to its organ before the scanner's blur: mg/mL of iodine, and mg/mL of water."""


def small_lesions(page: Page, data: Path | None) -> None:
    """Needs the real patients in `data`."""
    if data is None:
        return
    found = defaultdict(list)
    for body in (Body.load(data / "patients", _PATIENT), Body(RealAnatomy.load(data / "anatomy", _ANATOMY_SLICES))):
        for factor, kind, *figures in _readings(body):
            found[factor, kind].append(figures)
    rows = []
    for (factor, kind), readings in found.items():
        errors, uncertainties, own_errors = np.transpose(readings)
        noise = " and ".join(f"{factor * sd:g}" for sd in NOISE_HU)
        amounts = (f"{one:.2f}" for one in (errors.mean(), errors.std(), own_errors.std(), uncertainties.mean()))
        rows.append([noise, kind, str(len(errors)), *amounts, f"{np.mean(np.abs(errors) <= 2 * uncertainties):.0%}"])
    page.heading("Small lesions in noise")
    page.text(f"Simulated lesions of {_LESION_MM:g} mm in real anatomy. The iodine equivalent is in mg/mL.")
    headings = ["Mean error", "SD", "SD of the pair's own mean", "Uncertainty", "Truth within two uncertainties"]
    page.table(["Noise, HU", "Lesion", "Count", *headings], rows)


def _readings(body: Body) -> Iterator[tuple[int, str, float, float, float]]:
    """For each level of noise and each lesion: its kind, our error and uncertainty, and the pair's own error."""
    lesions = [body.ball(place, _LESION_MM) for place in body.places_in_organs(_PLACES, _SEED)]
    by_kind = {kind: lesions[number :: len(_KINDS)] for number, kind in enumerate(_KINDS)}
    for kind, (iodine_mg_ml, water_mg_ml) in _KINDS.items():
        body = body.with_lesions(by_kind[kind], iodine_mg_ml).with_lesions(by_kind[kind], water_mg_ml, "water")
    truth = CALIBRATION.equivalents(np.array([voxels(body.scan(side, seed=None)) for side in (0, 1)]))[0]
    for factor in _NOISE_FACTORS:
        pair = [body.scan(side, seed=_SEED + factor, noise_factor=factor) for side in (0, 1)]
        maps = decompose(*pair, calibration=CALIBRATION)
        assert maps.iodine_uncertainty is not None
        scanned = CALIBRATION.equivalents(np.array([voxels(image) for image in pair]))[0]
        volumes = voxels(maps.derived("iodine-equivalent")) - truth, voxels(maps.iodine_uncertainty), scanned - truth
        for kind, own in by_kind.items():
            for lesion in own:
                error, uncertainty, own_error = (float(lesion.values(volume).mean()) for volume in volumes)
                yield factor, kind, error, uncertainty, own_error
