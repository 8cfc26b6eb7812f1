"""Derive the tables of attenuation, tube spectra and electrons that the library ships.

Run `make tables`. Only this script needs xraydb and SpekPy.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import spekpy
import xraydb
from numpy.typing import ArrayLike, NDArray

TABLES = Path(__file__).parents[1] / "MaterialDecompositionLib" / "physics" / "tables"
KEV = np.arange(10.0, 201.0)
TUBE_KV = range(70, 151, 5)
ANODE_ANGLE_DEGREES = 7
Z_EXPONENT = 2.94

COMPOUNDS = {
    "water": "H2O",
    "iodine": "I",
    "ha": "Ca10(PO4)6(OH)2",
    "calcium": "Ca",
    "uric_acid": "C5H4N4O3",
    "sodium_urate": "NaC5H5N4O4",
    "iron": "Fe",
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
    "liver": {"H": 10.2, "C": 13.9, "N": 3.0, "O": 71.6, "Na": 0.2, "P": 0.3, "S": 0.3, "Cl": 0.2, "K": 0.3},
    "skin": {"H": 10.0, "C": 20.4, "N": 4.2, "O": 64.5, "Na": 0.2, "P": 0.1, "S": 0.2, "Cl": 0.3, "K": 0.1},
    # Connective tissue, from Woodard and White (Br J Radiol 1986), since the report has none.
    "tendon": {"H": 9.4, "C": 20.7, "N": 6.2, "O": 62.2, "Na": 0.6, "S": 0.6, "Cl": 0.3},
}


def attenuation() -> dict[str, NDArray[np.float64]]:
    """Return each material's mass attenuation in cm²/g, coherent scatter included, at each of `KEV`."""
    ev = KEV * 1000
    columns = {name: xraydb.material_mu(formula, ev, density=1.0) for name, formula in COMPOUNDS.items()}
    for name, elements in TISSUES.items():
        columns[name] = sum(xraydb.mu_elam(element, ev) * share / 100 for element, share in elements.items())
    return columns


def electrons() -> dict[str, list[float]]:
    """Return each material's mol of electrons a gram, plain and weighted by their atoms' Z to the power of 2.94."""
    by_mass = dict(TISSUES)
    for name, formula in COMPOUNDS.items():
        atoms = xraydb.chemparse(formula)
        by_mass[name] = {element: count * xraydb.atomic_mass(element) for element, count in atoms.items()}
    columns = {}
    for name, masses in by_mass.items():
        z = np.array([xraydb.atomic_number(element) for element in masses])
        moles = z * [mass / xraydb.atomic_mass(element) for element, mass in masses.items()] / sum(masses.values())
        columns[name] = [moles.sum(), moles @ z**Z_EXPONENT]
    return columns


def spectra() -> dict[str, NDArray[np.float64]]:
    """Return a tungsten tube's unfiltered photon fluence at each voltage, scaled to a sum of 1."""
    columns = {}
    for kv in TUBE_KV:
        kev, fluence = spekpy.Spek(kvp=kv, th=ANODE_ANGLE_DEGREES, dk=0.5).get_spectrum()
        binned, _ = np.histogram(kev, bins=np.append(KEV, KEV[-1] + 1) - 0.5, weights=fluence)
        columns[str(kv)] = binned / binned.sum()
    return columns


def write(name: str, columns: Mapping[str, ArrayLike]) -> None:
    """Write the columns, under their names, into the CSV file of this name among the library's tables."""
    rows = np.column_stack(list(columns.values()))
    np.savetxt(TABLES / name, rows, fmt="%.6g", delimiter=",", header=",".join(columns), comments="")


if __name__ == "__main__":
    write("attenuation.csv", {"kev": KEV} | attenuation())
    write("spectra.csv", {"kev": KEV} | spectra())
    write("electrons.csv", electrons())
