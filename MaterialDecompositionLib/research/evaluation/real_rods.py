"""Discs painted with the means and the noise that were measured in real scanners' phantoms."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from ...simulation.phantom import Ellipse, Phantom
from ...simulation.phantoms import WATER, ring
from ...simulation.scanner import as_image
from .trial import SEED, Trial, by_quantity

GE_TABLE, OTHERS_TABLE = "ge-apex-inserts.csv", "siemens-canon-inserts.csv"
_SIZE = 512
_DRAWS = 6
"""Of the noise. Each scanner's figures are from one slice, so each draw is a slice with no neighbour."""


@dataclass(frozen=True)
class _Rod:
    mean_hu: tuple[float, float]
    sd_hu: tuple[float, float]
    correlation: float = 0.0


def real_rods(tables: Path) -> dict[str, Trial]:
    """By scanner. Rods are named like "iodine 5" and "calcium 100", and lie in "water"."""
    scanners: dict[tuple[str, str, str], dict[str, _Rod]] = {}
    with (tables / OTHERS_TABLE).open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            mean, sd = ((float(row[f"low_{kind}_hu"]), float(row[f"high_{kind}_hu"])) for kind in ("mean", "sd"))
            rods = scanners.setdefault((row["scanner"], row["low"], row["high"]), {})
            rods[_name(row["insert"])] = _Rod(mean, sd, float(row["noise_correlation"]))
    with (tables / GE_TABLE).open(encoding="utf-8") as file:
        rows = {(row["energy"], row["insert"]): row for row in csv.DictReader(file)}
    for low, high in (("80kV", "140kV"), ("40keV", "70keV")):
        scanners[f"GE Revolution Apex, {low}", low, high] = {
            _name(name): _Rod(
                (float(rows[low, name]["mean_hu"]), float(rows[high, name]["mean_hu"])),
                (float(rows[low, name]["sd_hu"]), float(rows[high, name]["sd_hu"])),
            )
            for energy, name in rows
            if energy == low
        }
    return {name: _painted(rods, (low, high)) for (name, low, high), rods in scanners.items()}


def _name(insert: str) -> str:
    if insert in ("solid", "SW_ref_1"):
        return "water"
    for prefix, material in (("I", "iodine"), ("Ca", "calcium")):
        if insert.startswith(prefix):
            return f"{material} {float(insert.removeprefix(prefix).lstrip('_')):g}"
    return insert


def _painted(rods: dict[str, _Rod], energies: tuple[str, str]) -> Trial:
    names = [name for name in rods if name.startswith(("iodine", "calcium"))]
    discs = [(name, {"iodine": float(name.split()[1]) if name.startswith("iodine") else 0.0}, 28.0) for name in names]
    phantom = Phantom((Ellipse("water", WATER, (0, 0), (165, 165)), *ring(discs, 105)), 350)
    mean, sd = np.full((2, 2, 1, _SIZE, _SIZE), np.reshape([-1000.0, 10.0], (2, 1, 1, 1, 1)))
    for disc in phantom.ellipses:
        inside = disc.covers(*phantom.grid(_SIZE))
        mean[..., inside], sd[..., inside] = (
            np.reshape(pair, (2, 1, 1)) for pair in (rods[disc.name].mean_hu, rods[disc.name].sd_hu)
        )
    noise = ndimage.gaussian_filter(
        np.random.default_rng(SEED).standard_normal((2, _DRAWS, _SIZE, _SIZE)), 0.6, axes=(2, 3)
    )
    shared = rods["water"].correlation
    noise[1] = shared * noise[0] + np.sqrt(1 - shared**2) * noise[1]
    regions = {name: phantom.region(name, _SIZE) for name in (*names, "water")}
    # The measured means hold the real scan's noise already.
    for region in regions.values():
        noise[..., region] -= noise[..., region].mean(axis=-1, keepdims=True)
    hu = ndimage.gaussian_filter(mean, 0.7, axes=(2, 3)) + sd * noise / noise.std()
    low, high = (
        as_image(one.astype(np.float32), phantom.field_of_view_mm, description=name)
        for one, name in zip(hu, energies, strict=True)
    )
    return Trial((low, high), by_quantity(phantom.truth(_SIZE)), regions).apart()
