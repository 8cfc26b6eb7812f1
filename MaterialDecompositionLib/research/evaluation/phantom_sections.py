"""The report's sections on the paper's phantom: its Figures 3 to 7."""

from dataclasses import replace

import numpy as np

from ...core.quantities import HA, IODINE, SOFT_TISSUE
from ...methods.table import METHODS
from ...networks.stored import Weights, shipped_weights
from ...reporting.charts import Curve
from ...reporting.page import Page
from ...reporting.pictures import Strip, comparison, picture
from ...simulation.phantom import pixel_centres
from ...simulation.phantoms import PAPER_TEST_INSERTS, paper_phantom
from ...simulation.scanner import LOW_DOSE_MGY, ROUTINE_DOSE_MGY, SCANNERS
from ..training.recipes import SHIPPED
from .scans import DOSES_MGY, Scans
from .sharpness import around
from .targets import NOISE_INSERTS

PAPER_SCANNER = "photon-counting"

# Section 3.3, on real scans: iodine MAE, and noise removed in the iodine and the HA inserts.
_PAPER = {
    "incept-net": ("0.66", "94%", "96%"),
    "u-net": ("1.00", "93%", "96%"),
    "tv-md": ("1.33", "86%", "82%"),
    "ls-md": ("1.57", "", ""),
}


def finding(page: Page, claim: str, holds: bool, evidence: str) -> None:
    """Add one of the paper's claims to the page, with whether it holds here and the evidence."""
    page.text(f"The paper finds that {claim}. {'Reproduced' if holds else 'NOT reproduced'}: {evidence}.")


def accuracy(page: Page, scans: Scans) -> None:
    """Add each method's iodine error and noise to the page, beside the paper's."""
    page.heading("Accuracy and noise beside the paper's (section 3.3)")
    page.text("Photon-counting bins, routine and low dose together. Ours are simulated; the paper's are real scans.")
    trials = [scans.inserts[PAPER_SCANNER, dose] for dose in (LOW_DOSE_MGY, ROUTINE_DOSE_MGY)]
    errors = {name: float(np.mean([trial.mae(name, PAPER_TEST_INSERTS) for trial in trials])) for name in METHODS}
    rows = []
    for name, method in METHODS.items():
        iodine = np.mean([trial.noise_removed(name, NOISE_INSERTS) for trial in trials])
        ha = np.mean([trial.noise_removed(name, ("HA 200", "HA 400"), HA) for trial in trials])
        paper = _PAPER.get(name, ("", "", ""))
        rows.append([method.label, f"{errors[name]:.2f}", paper[0], f"{iodine:.0%}", paper[1], f"{ha:.0%}", paper[2]])
    page.table(
        ["Method", "Iodine MAE [mg/mL]", "Paper", "Iodine noise removed", "Paper", "HA noise removed", "Paper"], rows
    )
    for better, worse in (("incept-net", "u-net"), ("u-net", "tv-md"), ("tv-md", "ls-md")):
        claim = f"{METHODS[better].label} is more accurate than {METHODS[worse].label}"
        finding(
            page, claim, errors[better] < errors[worse] - 0.03, f"MAE {errors[better]:.2f} against {errors[worse]:.2f}"
        )


def by_dose(page: Page, scans: Scans) -> None:
    """Add each method's iodine error and the noise that it removes to the page, by scanner and dose."""
    page.heading("Iodine MAE and noise removed, by scanner and dose (Figure 7)")
    labels = [method.label for method in METHODS.values()]
    rows = [
        [f"{scanner}, {dose:g} mGy"]
        + [
            f"{trial.mae(name, PAPER_TEST_INSERTS):.2f} ({trial.noise_removed(name, NOISE_INSERTS):.0%})"
            for name in METHODS
        ]
        for (scanner, dose), trial in scans.inserts.items()
    ]
    page.table(["Scan", *labels], rows)
    page.text(
        "; ".join(f"{name}: {low} and {high}" for name, (low, high) in SCANNERS.items())
        + ". The charts show the first."
    )
    trials = [scans.inserts[PAPER_SCANNER, dose] for dose in DOSES_MGY]
    noise = {
        name: [np.mean([trial.sd(name, insert) for insert in NOISE_INSERTS]) for trial in trials] for name in METHODS
    }
    errors = {name: [trial.mae(name, PAPER_TEST_INSERTS) for trial in trials] for name in METHODS}
    for title, values in (("Iodine MAE", errors), ("Iodine noise", noise)):
        page.chart(
            title, "CTDIvol [mGy]", "mg/mL", [Curve(METHODS[name].label, DOSES_MGY, values[name]) for name in METHODS]
        )
    gains = [noise[name][0] - noise[name][1] for name in ("incept-net", "ls-md")]
    evidence = f"from 13 to 7 mGy, Incept-net's noise grows by {gains[0]:.2f} mg/mL and LS-MD's by {gains[1]:.2f}"
    finding(page, "the networks' noise depends little on dose", bool(gains[0] < 0.2 * gains[1]), evidence)


def phantom_maps(page: Page, scans: Scans) -> None:
    """Add each method's maps of the insert phantom to the page."""
    page.heading("The inserts' maps at routine dose (Figure 4)")
    trial = scans.inserts[PAPER_SCANNER, ROUTINE_DOSE_MGY]
    page.picture(comparison(trial.middle_slices(METHODS)))
    network, linear = (trial.mean(name, "fat", SOFT_TISSUE) for name in ("incept-net", "ls-md"))
    evidence = f"fat of 956 mg/mL reads {network:.0f} by Incept-net and {linear:.0f} by LS-MD"
    finding(page, "only the networks get fat right", abs(network - 956) < 15 < linear - 956, evidence)


def small_inserts(page: Page, scans: Scans) -> None:
    """Add how each method shows the smallest iodine inserts to the page, at two doses."""
    page.heading("Inserts of 2, 5 and 10 mm at 5 mg/mL (Figures 5 and 6)")
    phantom, names = paper_phantom(), [f"iodine 5 ({size} mm)" for size in (2, 5, 10)]
    for dose in (ROUTINE_DOSE_MGY, LOW_DOSE_MGY):
        trial = scans.inserts[PAPER_SCANNER, dose]
        slices = {label: maps[IODINE] for label, maps in trial.middle_slices(METHODS).items()}
        page.text(f"At {dose:g} mGy. Each picture is 20 mm wide.")
        page.picture(
            picture(
                [
                    Strip(IODINE, {label: around(one, phantom, name, 10) for label, one in slices.items()}, (0, 6))
                    for name in names
                ]
            )
        )
        page.table(
            [f"{dose:g} mGy", *list(slices)[1:]],
            ([name, *(f"{trial.mean(method, name):.2f}" for method in METHODS)] for name in names),
        )
        curves = []
        for label in [*list(slices)[1:], "truth"]:
            square = around(slices[label], phantom, names[-1], 12)
            curves.append(
                Curve(label, pixel_centres(len(square), phantom.field_of_view_mm / 512), square[len(square) // 2])
            )
        page.chart(f"Across the 10 mm insert, {dose:g} mGy", "mm", "iodine [mg/mL]", curves)
        page.chart(
            "The same, without LS-MD",
            "mm",
            "iodine [mg/mL]",
            [replace(c, colour=n) for n, c in enumerate(curves) if c.label != "LS-MD"],
        )
    reading = scans.inserts[PAPER_SCANNER, LOW_DOSE_MGY].mean("incept-net", names[0])
    finding(page, "Incept-net still shows the 2 mm insert at low dose", reading > 1.5, f"it reads {reading:.1f} mg/mL")


def loss_curves(page: Page) -> None:
    """Add the training and validation losses of the shipped weights to the page."""
    page.heading("Loss curves of the shipped weights (Figure 3)")
    page.text(
        "Samples are generated anew throughout, so there is no fixed set to overfit. The first fiftieth is left out."
    )
    for name in SHIPPED:
        history = Weights.load(shipped_weights(name)).record["history"]
        curves = [Curve(kind, history["steps"][2:], history[f"{kind}_loss"][2:]) for kind in ("training", "validation")]
        page.chart(f"{name}, {history['seconds'] / 60:.0f} minutes", "step", "loss", curves)
