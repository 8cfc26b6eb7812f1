"""Options that several commands share."""

from argparse import ArgumentParser
from pathlib import Path

from ..export.formats import FORMATS
from ..maps.table import ALL, MAPS
from ..methods.table import DEFAULT_METHOD, METHODS


def positive(text: str) -> int:
    """Return the whole number in the text. One below 1 raises ValueError, which argparse words."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_out(parser: ArgumentParser, metavar: str, what: str) -> None:
    """Add the required --out, with `what` as its help, and --overwrite."""
    parser.add_argument("--out", type=Path, required=True, metavar=metavar, help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result")


def add_energies(parser: ArgumentParser, *, or_calibration: bool = True) -> None:
    """Add --energies and, with `or_calibration`, --calibration as its alternative."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--energies",
        type=lambda text: text.split(","),
        metavar="LOW,HIGH",
        help="like 80kV,Sn140kV or 40keV,70keV or 140kV[25-65],140kV[65-140] (default: from the headers)",
    )
    if or_calibration:
        group.add_argument("--calibration", type=Path, metavar="FILE", help="a file made by calibrate")


def add_same_object(parser: ArgumentParser) -> None:
    """Add --same-object, for a phantom that was scanned under two patient IDs or dates."""
    parser.add_argument(
        "--same-object",
        action="store_true",
        help="the two scans show one phantom, although their patient IDs or dates differ",
    )


def add_decomposition(parser: ArgumentParser) -> None:
    """Add the options that `decompose` and `batch` share: the method, the calibration, the maps and their format."""
    others = ", ".join(name for name, row in MAPS.items() if not row.is_standard)
    parser.add_argument("--method", choices=METHODS, help=f"default: {DEFAULT_METHOD}")
    parser.add_argument("--weights", type=Path, metavar="FILE", help="a file made by adapt or train")
    add_energies(parser)
    parser.add_argument(
        "--maps",
        type=lambda text: text.split(","),
        default=[],
        metavar="NAME,...",
        help=f"also write these: {ALL}, or any of {others}",
    )
    parser.add_argument("--kev", type=float, action="append", default=[], help="also write this monoenergetic image")
    parser.add_argument("--format", choices=FORMATS, default="nrrd", help="default: nrrd")


def add_phantom(parser: ArgumentParser, nargs: str | None = None) -> None:
    """Add the arguments LOW, HIGH and INSERTS, which `nargs="?"` makes optional."""
    for name, what in (
        ("low", "the phantom's low-energy volume"),
        ("high", "its high-energy volume"),
        ("inserts", 'a .seg.nrrd with segments named like "iodine 5", "HA 200", "calcium 100" and "water"'),
    ):
        parser.add_argument(name, type=Path, nargs=nargs, metavar=name.upper(), help=what)
