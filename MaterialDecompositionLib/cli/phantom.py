"""Reads the phantom scan that `calibrate`, `adapt` and `evaluate` are given."""

from argparse import Namespace
from pathlib import Path

from ..core.atomic import require_not_inputs
from ..phantom.calibrate import PhantomScan


def read_phantom(options: Namespace, outputs: list[Path]) -> PhantomScan:
    """Return the phantom's scan. Refuses if one of the command's `outputs` would replace the scan or its inserts."""
    scan = PhantomScan.read(
        options.low, options.high, options.inserts, options.energies, same_object=options.same_object
    )
    require_not_inputs(outputs, [*scan.pair.files, options.inserts])
    return scan
