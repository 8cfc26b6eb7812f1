"""The report on a site's own phantom, for a physicist to file, and the charts of a fit."""

from datetime import date
from os import PathLike

import numpy as np

from ..decomposition.result import Progress
from ..methods.table import METHODS, missing_torch
from ..physics.calibration import Calibration
from ..reporting.charts import Curve
from ..reporting.page import Marked, Page, Tone
from ..reporting.pictures import comparison
from .calibrate import PhantomScan
from .fit import PhantomFit
from .inserts import Content
from .protocol import protocol_rows
from .readings import Reading
from .tolerances import CHECKS, TOLERANCES, Outcome, Tolerance, Verdict
from .trial import Basis, Trial, run_trials

_TONES: dict[Verdict, Tone] = {Verdict.PASS: "good", Verdict.UNKNOWN: "unsure", Verdict.FAIL: "bad"}
_NOTHING = "\N{EN DASH}"

_HOW_JUDGED = {
    Basis.PHYSICS: "The calibration in use comes from physics and knows no insert's concentration, so its readings "
    "are judged. The errors with each insert left out of a fit only show what calibrating on this phantom would give.",
    Basis.FITTED: "The calibration in use may have been fitted to these inserts. So each insert is also read with a "
    "calibration that was fitted to the others alone, and it has to be within tolerance both ways.",
    Basis.WEIGHTS: "Your weights may have been fitted to these inserts, and cannot be fitted again without each. So "
    "they can fail here, but not pass. The command adapt gives their error in the inserts that it held out.",
}

_LIMITS = (
    "A pass holds for these inserts, this size and this protocol. Faint mineral outside bone looks like iodine in "
    "blood, so a rod with less than 200 mg/mL of HA may fail the cross-talk check where denser rods pass."
)


class PhantomReport(Page):
    """The page. `verdict` is on both maps of the method that was judged, and `summary` tells it in a line."""

    def __init__(self, judged: Trial) -> None:
        super().__init__("Phantom report: material decomposition")
        self.verdict = judged.verdict()
        maps = "; ".join(f"{one.material} map: {judged.verdict(one.quantity)}" for one in TOLERANCES)
        failed = dict.fromkeys(name for outcome in judged.outcomes for name in outcome.failed)
        outside = f" Outside tolerance: {', '.join(failed)}." if failed else ""
        self.summary = f"{self.verdict.capitalize()} with {judged.label} ({maps}).{outside}"


def phantom_report(
    scan: PhantomScan,
    *,
    method: str | None = None,
    calibration: Calibration | str | PathLike[str] | None = None,
    weights: str | PathLike[str] | None = None,
    progress: Progress = lambda done, total: None,
) -> PhantomReport:
    """Return the report on `weights`, or else `method`, or else the first method that can run, beside the others.

    Without `calibration`, the one that `decompose` would take is in use; if the energies are unknown, the phantom's own
    fit. `progress` gets the number of methods that are done, and of all; it stops the work by raising.
    """
    trials = run_trials(scan, method=method, calibration=calibration, weights=weights, progress=progress)
    judged = trials[0]
    page = PhantomReport(judged)
    page.banner(page.summary, _TONES[page.verdict])
    page.text(f"Report of {date.today().isoformat()}. Checked by: {'_' * 30}")

    page.heading("Scan")
    page.table(["", "Low energy", "High energy"], protocol_rows(scan))
    page.text(f"Water-equivalent diameter: {scan.pair.sizes.median_mm:.0f} mm ({scan.pair.sizes.basis}).")
    page.text(f"Calibration in use: {judged.calibration.describe()}.")
    if scan.ignored:
        page.text(f"Segments that are not named like an insert, and were not read: {', '.join(scan.ignored)}.")

    page.heading(f"Checks of {judged.label}")
    page.text(_HOW_JUDGED[judged.basis])
    rows = [_check_row(outcome, judged.basis) for outcome in judged.outcomes]
    page.table(["Check", "Tolerance", "Worst error [mg/mL]", "In", "Result"], rows)
    page.text(_LIMITS)
    page.text("The tolerances are this software's own, and no standard's; your quality programme may set others.")
    for tolerance in TOLERANCES:
        page.text(f"{tolerance.quantity.label}: {tolerance.reason}")
    for tolerance in TOLERANCES:
        _add_inserts(page, tolerance, judged)

    _add_methods(page, trials)
    page.heading("Maps, with the calibration in use")
    page.picture(comparison({trial.label: trial.in_use.picture for trial in trials}))
    return page


def add_fit(page: Page, fit: PhantomFit) -> None:
    """Add the calibration, any suspect inserts, and the charts of the fit to a page."""
    page.text(f"Calibration: {fit.calibration.describe()}.")
    for suspect in fit.suspects:
        page.text(f"{suspect.region.name} seems mislabelled, and is left out of the fit.")
    for title, curves in fit_charts(fit).items():
        page.chart(title, "nominal [mg/mL]", "HU", curves)


def fit_charts(fit: PhantomFit) -> dict[str, list[Curve]]:
    """Return the curves of each material's fit, and of its residuals, by the chart's title."""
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


def _check_row(outcome: Outcome, basis: Basis) -> list[str]:
    check, tolerance = outcome.check, outcome.check.tolerance
    allowed = f"± {tolerance.least_mg_ml:g} mg/mL"
    if tolerance.material in check.materials:
        allowed += f" or {100 * tolerance.share:g} %, if more"
    if outcome.closest:
        error, name = outcome.closest
        return [check.name, allowed, f"{error:+.{tolerance.digits}f}", name, _marked(outcome.verdict)]
    why = {
        Basis.PHYSICS: f": needs {check.needs}",
        Basis.FITTED: f": needs {check.needs} that the fit can do without",
        Basis.WEIGHTS: "",
    }[basis]
    return [check.name, allowed, _NOTHING, _NOTHING, Marked(f"{outcome.verdict}{why}", "unsure")]


def _marked(verdict: Verdict) -> Marked:
    return Marked(verdict, _TONES[verdict])


def _tested(tolerance: Tolerance, trial: Trial) -> dict[int, Content]:
    """By place, what the inserts hold in which some check reads this map."""
    materials = {material for check in CHECKS if check.tolerance is tolerance for material in check.materials}
    return {place: one.content for place, one in enumerate(trial.inserts) if one.content.material in materials}


def _error_cell(tolerance: Tolerance, content: Content, reading: Reading | None, *, counts: bool = True) -> str:
    if reading is None:
        return _NOTHING
    error = f"{tolerance.error(content, reading):+.{tolerance.digits}f}"
    return Marked(f"{error} (fail)", "bad") if counts and not tolerance.is_met(content, reading) else error


def _add_inserts(page: Page, tolerance: Tolerance, trial: Trial) -> None:
    tested, rows = _tested(tolerance, trial), []
    for place, content in tested.items():
        reading = trial.in_use.inserts[place]
        shown = reading[tolerance.quantity]
        rows.append(
            [
                trial.inserts[place].region.name,
                f"{tolerance.nominal(content):g}",
                f"{shown.mean:.{tolerance.digits}f} ± {shown.sd:.{tolerance.digits}f}",
                _error_cell(tolerance, content, reading),
                _error_cell(tolerance, content, trial.left_out.get(place), counts=trial.basis is Basis.FITTED),
                f"± {tolerance.allowed(content):g}",
            ]
        )
    page.heading(f"{tolerance.quantity.heading} in each insert, by {trial.label}")
    page.table(["Insert", "Nominal", "Mean ± SD", "Error, in use", "Error, left out of the fit", "Tolerance"], rows)
    if trial.basis is not Basis.WEIGHTS and tested.keys() - trial.left_out.keys():
        page.text("A dash marks an insert without which the others are too few, or give no usable fit.")


def _add_methods(page: Page, trials: list[Trial]) -> None:
    page.heading("Every method")
    page.table(
        ["Check", *(trial.label for trial in trials)],
        [[check.name, *(_marked(trial.outcomes[n].verdict) for trial in trials)] for n, check in enumerate(CHECKS)],
    )
    page.text("Rods in water do not show how a method reads tissue, so a pass here does not rank the methods.")
    page.text(" ".join(f"{method.label}: {method.summary}" for method in METHODS.values()))
    if lacking := [method.label for method in METHODS.values() if missing_torch(method)]:
        page.text(f"{', '.join(lacking)} cannot run without a suitable PyTorch, and were not tested.")
    for tolerance in TOLERANCES:
        _add_errors(page, tolerance, [trial for trial in trials if trial.basis is not Basis.WEIGHTS])


def _add_errors(page: Page, tolerance: Tolerance, trials: list[Trial]) -> None:
    """Of the fair readings alone."""
    first = trials[0]
    tested = {place: content for place, content in _tested(tolerance, first).items() if place in first.fair}
    if not tested:
        return
    rows = [
        [first.inserts[place].region.name, f"{tolerance.nominal(content):g}"]
        + [_error_cell(tolerance, content, trial.fair[place]) for trial in trials]
        for place, content in tested.items()
    ]
    holding = {place: content for place, content in tested.items() if tolerance.nominal(content)}
    errors = [[tolerance.error(content, trial.fair[place]) for place, content in holding.items()] for trial in trials]
    if holding:
        sds = [[trial.fair[place][tolerance.quantity].sd for place in holding] for trial in trials]
        for name, values in ((f"MAE in the {tolerance.material} inserts", errors), ("Mean SD in them", sds)):
            rows.append([name, "", *(f"{np.abs(one).mean():.{tolerance.digits}f}" for one in values)])
    how = (
        "with the calibration from physics" if first.basis is Basis.PHYSICS else "with each insert left out of the fit"
    )
    page.heading(f"{tolerance.quantity.heading}: every method's error, {how}")
    page.table(["Insert", "Nominal", *(trial.label for trial in trials)], rows)
    if holding:
        nominal = [content.mg_ml for content in holding.values()]
        curves = [Curve(trial.label, nominal, one, points=True) for trial, one in zip(trials, errors, strict=True)]
        page.chart("Error", "nominal [mg/mL]", tolerance.quantity.unit, curves)
