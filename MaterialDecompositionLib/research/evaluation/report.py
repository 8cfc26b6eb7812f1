"""The whole evaluation, as one page."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ...methods.table import DEFAULT_METHOD, METHODS, NETWORKS
from ...reporting.page import Page
from . import anatomy_sections, motion_section, phantom_sections
from .scans import Scans
from .small_lesions import small_lesions
from .targets import targets


def full_report(slices: int, ablation_steps: int, data: Path | None, announce: Callable[[str], None]) -> Page:
    """Return the whole evaluation as a page. The parts on real anatomy and real rods need `data`."""
    scans, page = Scans(slices, data), Page("The evaluation of Gong et al., repeated on simulated scans")
    page.text(
        f"Every figure of ours is from simulated scans, of {slices} slices each, calibrated from physics as a user's "
        "scan would be. No measured image pair with known iodine was available. Densities are in mg/mL."
    )
    if data is None:
        page.text("Without --data, the tests on real anatomy and on real scanners' rods are left out.")
    sections: dict[str, Callable[[Page, Scans], None]] = {
        "accuracy": phantom_sections.accuracy,
        "dose": phantom_sections.by_dose,
        "phantom maps": phantom_sections.phantom_maps,
        "small inserts": phantom_sections.small_inserts,
        "loss curves": lambda page, _: phantom_sections.loss_curves(page),
        "anatomy": anatomy_sections.anatomy_maps,
        "findings": anatomy_sections.findings,
        "non-contrast": anatomy_sections.non_contrast,
        "mass conservation": anatomy_sections.mass_conservation,
        "ablations, which train five networks": partial(anatomy_sections.ablations, steps=ablation_steps),
        "motion": lambda page, _: motion_section.motion(page, data),
        "small lesions": lambda page, _: small_lesions(page, data),
        "targets": _targets,
    }
    for number, (name, add) in enumerate(sections.items(), 1):
        announce(f"[{number}/{len(sections)}] {name}")
        add(page, scans)
    return page


def _targets(page: Page, scans: Scans) -> None:
    page.heading("Beyond the paper: what matters in patients")
    page.text(
        "The worst figure, or the range, over the scanners; for inserts, at routine and low dose. ✗ marks a miss."
    )
    columns = {METHODS[name].label: targets(scans, name) for name in NETWORKS}
    columns[f"{DEFAULT_METHOD}, single slices"] = targets(scans, DEFAULT_METHOD, single_slices=True)
    cells = [{one.name: one.figure + " ✗" * (not one.is_met) for one in found} for found in columns.values()]
    rows = (
        [one.name, one.goal, *(column.get(one.name, "") for column in cells)] for one in next(iter(columns.values()))
    )
    page.table(["Figure", "Target", *columns], rows)
