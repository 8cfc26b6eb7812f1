"""The report's sections on anatomy: the paper's Figures 8 to 12, on phantoms in place of its pig."""

import dataclasses

import numpy as np

from ...core.arrays import Array
from ...core.filters import box_mean
from ...core.grid import voxels
from ...core.quantities import BONE, HA, IODINE, MASS_CONSERVATION, SOFT_TISSUE, UNCERTAINTY, VIRTUAL_NON_CONTRAST
from ...methods.table import DEFAULT_METHOD, METHODS
from ...reporting.page import Page
from ...reporting.pictures import Strip, comparison, picture
from ...simulation.phantoms import PAPER_TEST_INSERTS, abdomen_phantom
from ...simulation.scanner import ROUTINE_DOSE_MGY
from ..training.loop import train
from ..training.recipes import SHIPPED
from .findings import AMBIGUOUS, ENHANCING, UNENHANCED
from .phantom_sections import PAPER_SCANNER, finding
from .scans import KV_AND_KEV, Scans
from .sharpness import around
from .targets import NOISE_INSERTS
from .trial import Trial, middle

_LABELS = [method.label for method in METHODS.values()]


def anatomy_maps(page: Page, scans: Scans) -> None:
    """Add each method's maps of the anatomy to the page, with its iodine in the organs."""
    abdomen, chest = scans.abdomens[0], scans.chests[0]
    shown: dict[str, tuple[Trial, tuple[str, ...]]] = {
        "Abdomen phantom (Figure 8)": (
            abdomen,
            ("liver", "lesion", "aorta", "muscle", "visceral fat", "trabecular bone"),
        ),
        "Chest phantom (Figure 10)": (
            chest,
            ("perfused lung", "unenhanced lung", "nodule", "vessel 2", "rib marrow 15"),
        ),
    }
    if real := scans.real_anatomy:
        shown["Real anatomy, re-expressed"] = real[0], tuple(real[0].regions)
    for title, (trial, regions) in shown.items():
        page.heading(title)
        slices = trial.middle_slices(METHODS)
        page.picture(comparison(slices))
        page.picture(
            picture(
                [
                    Strip(
                        UNCERTAINTY, {label: maps[UNCERTAINTY] for label, maps in slices.items() if UNCERTAINTY in maps}
                    )
                ]
            )
        )
        rows = (
            [name, f"{trial.nominal(name):.2f}", *(f"{trial.mean(method, name):.2f}" for method in METHODS)]
            for name in regions
        )
        page.table([IODINE.heading, "Truth", *_LABELS], rows)
        if trial is abdomen:
            network, linear = (abdomen.mean(name, "visceral fat") for name in ("incept-net", "ls-md"))
            evidence = f"fat reads {network:.2f} mg/mL by Incept-net and {linear:.2f} by LS-MD"
            finding(page, "the networks suppress false iodine in fat", network < 0.3 < linear, evidence)
        elif trial is chest:
            u_net, incept = (chest.mean(name, "rib marrow 15") for name in ("u-net", "incept-net"))
            evidence = f"a rib reads {u_net:.2f} mg/mL by U-net and {incept:.2f} by Incept-net"
            finding(page, "U-net leaves more bone in the iodine map than Incept-net", u_net > incept + 0.3, evidence)


def findings(page: Page, scans: Scans) -> None:
    """Each painted finding's reading by the default method, and its pictures."""
    if not scans.findings:
        return
    page.heading("Findings painted into a real abdomen")
    rows: dict[str, list[str]] = {}
    for trial in scans.findings:
        maps = trial.maps(DEFAULT_METHOD)
        volumes = {quantity: voxels(image) for quantity, image in maps.images.items()}
        volumes[VIRTUAL_NON_CONTRAST] = voxels(maps.virtual_non_contrast())
        shown = (IODINE, UNCERTAINTY, BONE, VIRTUAL_NON_CONTRAST)
        page.picture(
            picture(
                [Strip(one, {" and ".join(maps.calibration.energies or ()): middle(volumes[one])}) for one in shown]
            )
        )
        for name in trial.regions.keys() & {*ENHANCING, *UNENHANCED, *AMBIGUOUS}:
            reading = f"{trial.mean(DEFAULT_METHOD, name):.2f} ± {trial.mean(DEFAULT_METHOD, name, UNCERTAINTY):.2f}"
            rows.setdefault(name, [name, f"{trial.nominal(name):.1f}"]).append(reading)
    page.table(
        [IODINE.heading, "Truth", *KV_AND_KEV], (rows[name][:4] for name in (*ENHANCING, *UNENHANCED, *AMBIGUOUS))
    )


def non_contrast(page: Page, scans: Scans) -> None:
    """Add the virtual non-contrast images to the page, beside a scan without iodine."""
    page.heading("Virtual against true non-contrast (Figure 9)")
    page.text("The true one is the same phantom scanned without iodine, as a 70 keV image.")
    enhanced, plain = (
        scans.abdomens[0],
        Trial.of(abdomen_phantom(contrast=0), PAPER_SCANNER, dose_mgy=16, slices=scans.slices),
    )
    volumes = {"true": voxels(plain.maps("ls-md").monoenergetic(70))}
    volumes |= {method.label: voxels(enhanced.maps(name).virtual_non_contrast()) for name, method in METHODS.items()}
    page.picture(picture([Strip(VIRTUAL_NON_CONTRAST, {label: middle(volume) for label, volume in volumes.items()})]))
    regions = ("liver", "left kidney", "aorta", "muscle", "visceral fat", "trabecular bone")
    page.table(
        ["HU", *volumes],
        ([name, *(f"{enhanced.within(name, one).mean():.0f}" for one in volumes.values())] for name in regions),
    )


def mass_conservation(page: Page, scans: Scans) -> None:
    """Add each method's mass-conservation map to the page, and its readings beside the paper's."""
    page.heading("Mass conservation (Figure 12)")
    trial = scans.abdomens[0]
    slices = {METHODS[name].label: middle(trial.volume(name, MASS_CONSERVATION)) for name in METHODS}
    page.picture(picture([Strip(MASS_CONSERVATION, slices)]))
    paper = {"liver": 1.04, "left kidney": 1.03, "trabecular bone": 1.02}
    rows = (
        [name, f"{value:.2f}", *(f"{trial.mean(m, name, MASS_CONSERVATION):.2f}" for m in METHODS)]
        for name, value in paper.items()
    )
    page.table(["Region", "Paper's Incept-net", *_LABELS], rows)
    furthest = max(abs(trial.mean("incept-net", name, MASS_CONSERVATION) - 1) for name in paper)
    finding(page, "Incept-net conserves mass to a few per cent", furthest < 0.07, f"it lies within {furthest:.0%} of 1")


def ablations(page: Page, scans: Scans, steps: int) -> None:
    """Train the network and its variants for `steps` batches each, and add their errors to the page."""
    page.heading("Without the gradient-correlation term, and with a 7×7 branch (Figure 11)")
    recipe = dataclasses.replace(SHIPPED["incept-net"], steps=steps, frozen_norm_from=0.25)
    page.text(
        f"Each network is trained for this report, on the same {steps} batches of {recipe.batch} patches; "
        f"the shipped ones had {SHIPPED['incept-net'].steps}. With one seed each, small differences are chance. "
        "Edge error is iodine's mean absolute error near the abdomen's boundaries."
    )
    variants = {
        "Incept-net": ("incept-net", True),
        "Incept-net, no IGC": ("incept-net", False),
        "7x7 branch, no IGC": ("incept-net-7x7", False),
        "U-net": ("u-net", True),
        "U-net, no IGC": ("u-net", False),
    }
    inserts, abdomen = scans.inserts[PAPER_SCANNER, ROUTINE_DOSE_MGY], scans.abdomens[0]
    density = abdomen.truth[HA] + abdomen.truth[SOFT_TISSUE] + 31 * abdomen.truth[IODINE]
    edges = np.abs(density - box_mean(density, 5)) > 3
    rows, errors = [], {}
    slices: dict[str, Array] = {}
    for label, (network, correlation) in variants.items():
        weights = train(dataclasses.replace(recipe, network=network, gradient_correlation=correlation))
        slices[label] = middle(abdomen.volume(weights))
        errors[label] = float(abdomen.within(edges, np.abs(abdomen.volume(weights) - abdomen.truth[IODINE])).mean())
        mae, removed = inserts.mae(weights, PAPER_TEST_INSERTS), inserts.noise_removed(weights, NOISE_INSERTS)
        rows.append([label, f"{mae:.2f}", f"{removed:.0%}", f"{errors[label]:.3f}"])
    page.table(["Network", "Iodine MAE", "Noise removed", "Edge error"], rows)
    details = {label: around(one, abdomen_phantom(), "bowel wall", 50) for label, one in slices.items()}
    page.picture(picture([Strip(IODINE, slices), Strip(IODINE, details, (0, 4))]))
    for label in ("Incept-net", "U-net"):
        pair = errors[label], errors[f"{label}, no IGC"]
        finding(
            page,
            f"the term improves {label}'s edges",
            pair[0] < 0.9 * pair[1],
            f"edge error {pair[0]:.3f} with it, {pair[1]:.3f} without",
        )
    pair = errors["7x7 branch, no IGC"], errors["Incept-net, no IGC"]
    finding(
        page,
        "a 7×7 branch does not help",
        pair[0] > 0.9 * pair[1],
        f"edge error {pair[0]:.3f} with it, {pair[1]:.3f} without",
    )
