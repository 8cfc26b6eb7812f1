"""The report on a site's own phantom: nominal against measured, for every method."""

from os import PathLike

import numpy as np

from ..core.arrays import Array
from ..core.grid import voxels
from ..core.quantities import HA, IODINE, SOFT_TISSUE, Quantity
from ..decomposition.job import Job
from ..measuring.figures import Statistics
from ..methods.table import METHODS, has_torch
from ..physics.calibration import Calibration
from ..reporting.charts import Curve
from ..reporting.page import Page
from ..reporting.pictures import comparison
from .calibrate import PhantomScan
from .fit import PhantomFit
from .inserts import Insert


def phantom_report(
    scan: PhantomScan,
    *,
    calibration: Calibration | str | PathLike[str] | None = None,
    weights: str | PathLike[str] | None = None,
) -> Page:
    """Under the calibration that `decompose` would use; if the energies are unknown, under the phantom's own fit."""
    page = Page("Material decomposition on your phantom")
    if calibration is None and scan.energies is None:
        fit = scan.fit()
        fit.require_no_suspects()
        calibration = fit.calibration
        page.text(
            "The energies are unknown, so the calibration was fitted to these same inserts, which flatters the bias."
        )
    energies = None if calibration else scan.energies
    jobs = {
        method.label: Job(scan.pair, method=name, calibration=calibration, energies=energies)
        for name, method in METHODS.items()
        if has_torch() or not method.needs_torch
    }
    page.text(f"Calibration: {next(iter(jobs.values())).calibration.describe()}.")
    if not has_torch():
        page.text("The networks are left out, because PyTorch is not installed.")
    if weights:
        jobs["adapted"] = Job(scan.pair, weights=weights, energies=energies)
    if scan.ignored:
        page.text(f"Segments not named like an insert, and left out: {', '.join(scan.ignored)}.")

    box = scan.inserts[0].region.box
    middle = scan.pair.layout.slice_at(tuple((part.start + part.stop - 1) / 2 for part in box[::-1]))
    readings: dict[str, dict[Quantity, list[Statistics]]] = {}
    slices: dict[str, dict[Quantity, Array]] = {}
    for label, job in jobs.items():
        images = {quantity: voxels(image) for quantity, image in job.run().images.items()}
        readings[label] = {
            q: [Statistics.of(one.region.values(images[q])) for one in scan.inserts] for q in (IODINE, HA)
        }
        slices[label] = {
            quantity: scan.pair.layout.slices(images[quantity])[middle].copy() for quantity in (HA, IODINE, SOFT_TISSUE)
        }
    for quantity, material in ((IODINE, "iodine"), (HA, "HA")):
        _add_readings(
            page, quantity, material, scan.inserts, {label: maps[quantity] for label, maps in readings.items()}
        )
    page.heading("Maps")
    page.picture(comparison(slices))
    return page


def add_fit(page: Page, fit: PhantomFit) -> None:
    page.text(f"Calibration: {fit.calibration.describe()}.")
    for suspect in fit.suspects:
        page.text(f"{suspect.region.name} seems mislabelled, and is left out of the fit.")
    for title, curves in fit_charts(fit).items():
        page.chart(title, "nominal [mg/mL]", "HU", curves)


def fit_charts(fit: PhantomFit) -> dict[str, list[Curve]]:
    """By title: each material's fit, and its residuals."""
    measured = np.array([insert.hu for insert in fit.inserts])
    charts: dict[str, list[Curve]] = {}
    for material, chosen, amounts in fit.by_material():
        lines, residuals = [], []
        for colour, energy in enumerate(("low energy", "high energy")):
            lines.append(Curve(energy, amounts, measured[chosen, colour], points=True, colour=colour))
            lines.append(Curve(f"{energy}, fit", amounts, fit.fitted_hu[chosen, colour], colour=colour))
            residuals.append(Curve(energy, amounts, fit.residuals_hu[chosen, colour], points=True))
        charts |= {f"Fit: {material}": lines, f"Residuals: {material}": residuals}
    return charts


def _add_readings(
    page: Page, quantity: Quantity, material: str, inserts: list[Insert], readings: dict[str, list[Statistics]]
) -> None:
    # What a calcium rod equals in HA is not known.
    known = [index for index, one in enumerate(inserts) if one.content.material != "calcium" or quantity is IODINE]
    nominal = np.array([one.content.mg_ml * (one.content.material == material) for one in inserts])
    if not nominal.any():
        return
    means, sds = (
        {label: np.array([getattr(one, name) for one in values]) for label, values in readings.items()}
        for name in ("mean", "sd")
    )
    digits, holding = (2 if quantity is IODINE else 0), nominal > 0
    page.heading(f"{quantity.heading}: mean ± SD (bias)")
    rows = [
        [inserts[n].region.name, f"{nominal[n]:g}"]
        + [
            f"{means[m][n]:.{digits}f} ± {sds[m][n]:.{digits}f} ({means[m][n] - nominal[n]:+.{digits}f})"
            for m in readings
        ]
        for n in known
    ]
    rows.append(
        [
            f"MAE in the {material} inserts",
            "",
            *(f"{np.abs(means[m] - nominal)[holding].mean():.{digits}f}" for m in readings),
        ]
    )
    rows.append(["Mean SD in them", "", *(f"{sds[m][holding].mean():.{digits}f}" for m in readings)])
    page.table(["Insert", "Nominal", *readings], rows)
    for title, values in (("Bias", {m: means[m] - nominal for m in readings}), ("Noise", sds)):
        curves = [Curve(label, nominal[holding], one[holding], points=True) for label, one in values.items()]
        page.chart(title, "nominal [mg/mL]", quantity.unit, curves)
