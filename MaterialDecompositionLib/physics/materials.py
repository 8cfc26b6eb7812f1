"""X-ray attenuation of the materials, and the densities of the three bases."""

from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..core.arrays import Floats

Density = TypeVar("Density", float, Floats)

# Densities of the pure materials in mg/mL (Gong et al., eq. 4).
PURE_HA = 3160.0
PURE_IODINE = 4933.0
PURE_WATER = 1000.0

AIR_HU = -1000.0

IODINE_HU_AT_70_KEV = 26.0
"""Water equivalent plus this many iodine equivalents is near a 70 keV image, the quietest that a pair gives."""

IODINE_PER_HA = 0.032
"""About the iodine equivalent of 1 mg/mL of HA, on any scanner."""

G_CM2_PER_MG_ML_MM = 1e-4
"""Turns a density in mg/mL times a length in mm into the g/cm² that attenuation is tabulated for."""

KEV = np.arange(10.0, 201.0)
"""The photon energies at which attenuation and spectra are tabulated."""


@cache
def table(name: str) -> dict[str, Floats]:
    """Return the columns of a table made by scripts/make_tables.py."""
    header, *rows = (Path(__file__).parent / "tables" / f"{name}.csv").read_text(encoding="ascii").splitlines()
    return dict(zip(header.split(","), np.loadtxt(rows, delimiter=",").T, strict=True))


def mass_attenuation(material: str) -> Floats:
    """Return the material's mass attenuation coefficient in cm²/g, at each of `KEV`."""
    return table("attenuation")[material]


def optical_depth(material: str, *, density_mg_ml: float, thickness_mm: float) -> Floats:
    """Return -ln(transmission) of a slab, at each of `KEV`."""
    return mass_attenuation(material) * (density_mg_ml * thickness_mm * G_CM2_PER_MG_ML_MM)


def solute_volume(ha: Density, iodine: Density) -> Density:
    """Return the fraction of a voxel that HA and iodine fill."""
    return ha / PURE_HA + iodine / PURE_IODINE


def mass_conservation(ha: Floats, iodine: Floats, soft_tissue: Floats) -> Floats:
    """Return the summed fractions of eq. 4: 1 where the three materials fill the voxel, less where it holds gas."""
    return solute_volume(ha, iodine) + soft_tissue / PURE_WATER


def near_70_kev(channels: Floats) -> Floats:
    """Return the quiet image, in HU, of (iodine equivalent, water equivalent) along the first axis."""
    return channels[1] + IODINE_HU_AT_70_KEV * channels[0]
