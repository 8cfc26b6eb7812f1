"""`adapt` at its default length, on the distorted scanner of its test."""

import tempfile
from pathlib import Path

from MaterialDecompositionLib.networks.stored import Weights
from Testing.support.distorted import before_and_after, write_site_scan

from .common import process, seconds, table


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = write_site_scan(folder)
        elapsed = seconds(lambda: process("adapt", *files, "--out", folder / "weights.npz"), 1)
        errors, false_iodine = before_and_after(Weights.load(folder / "weights.npz"))
    rows = [("Iodine MAE, unseen inserts", *errors), ("False iodine, abdomen phantom", *false_iodine)]
    table(f"adapt, in {elapsed:.0f} s", ["mg/mL", "Before", "After"], rows)
