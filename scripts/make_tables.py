"""Derive the attenuation and tube-spectrum tables that the library ships.

Run `make tables`. Only this script needs xraydb and SpekPy.
"""

from pathlib import Path

import numpy as np
import spekpy
import xraydb
from numpy.typing import NDArray

TABLES = Path(__file__).parents[1] / "MaterialDecompositionLib" / "physics" / "tables"
KEV = np.arange(10.0, 201.0)
TUBE_KV = range(70, 151, 5)
ANODE_ANGLE_DEGREES = 7

COMPOUNDS = {
    "water": "H2O",
    "iodine": "I",
    "ha": "Ca10(PO4)6(OH)2",
    "calcium": "Ca",
    "aluminium": "Al",
    "tin": "Sn",
    "gos": "Gd2O2S",
    "cdte": "CdTe",
}
# Per cent by mass, from ICRU Report 44.
TISSUES = {
    "fat": {"H": 11.4, "C": 59.8, "N": 0.7, "O": 27.8, "Na": 0.1, "S": 0.1, "Cl": 0.1},
    "blood": {
        "H": 10.2,
        "C": 11.0,
        "N": 3.3,
        "O": 74.5,
        "Na": 0.1,
        "P": 0.1,
        "S": 0.2,
        "Cl": 0.3,
        "K": 0.2,
        "Fe": 0.1,
    },
    "muscle": {
        "H": 10.2,
        "C": 14.3,
        "N": 3.4,
        "O": 71.0,
        "Na": 0.1,
        "P": 0.2,
        "S": 0.3,
        "Cl": 0.1,
        "K": 0.4,
    },
}


def attenuation() -> dict[str, NDArray[np.float64]]:
    """Mass attenuation in cm²/g, coherent scatter included."""
    ev = KEV * 1000
    columns = {name: xraydb.material_mu(formula, ev, density=1.0) for name, formula in COMPOUNDS.items()}
    for name, elements in TISSUES.items():
        columns[name] = sum(xraydb.mu_elam(element, ev) * share / 100 for element, share in elements.items())
    return columns


def spectra() -> dict[str, NDArray[np.float64]]:
    """Unfiltered photon fluence of a tungsten tube, scaled to a sum of 1."""
    columns = {}
    for kv in TUBE_KV:
        kev, fluence = spekpy.Spek(kvp=kv, th=ANODE_ANGLE_DEGREES, dk=0.5).get_spectrum()
        binned, _ = np.histogram(kev, bins=np.append(KEV, KEV[-1] + 1) - 0.5, weights=fluence)
        columns[str(kv)] = binned / binned.sum()
    return columns


def write(name: str, columns: dict[str, NDArray[np.float64]]) -> None:
    rows = np.column_stack([KEV, *columns.values()])
    np.savetxt(TABLES / name, rows, fmt="%.6g", delimiter=",", header=",".join(["kev", *columns]), comments="")


if __name__ == "__main__":
    write("attenuation.csv", attenuation())
    write("spectra.csv", spectra())
