"""Write an HTML report: the paper's experiments on simulated scans or, given one, your own phantom's figures."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..core.errors import DecompositionError
from .options import add_energies, add_out, add_phantom, add_same_object, positive


def add_options(parser: ArgumentParser) -> None:
    """Take a phantom, or else the size and the data of the paper's experiments."""
    add_phantom(parser, nargs="?")
    add_out(parser, "FILE", "one self-contained HTML page; its tables are printed too")
    add_energies(parser)
    add_same_object(parser)
    parser.add_argument("--weights", type=Path, metavar="FILE", help="adapted weights to compare on your phantom")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="public data with anatomy/, patients/ and tables/, for the tests on them",
    )
    parser.add_argument("--slices", type=positive, default=5, help="simulated at each dose (default: %(default)s)")
    parser.add_argument(
        "--ablation-steps", type=positive, default=1000, help="for each of five networks (default: %(default)s)"
    )


def run(options: Namespace) -> None:
    """Write the phantom's report or, without a phantom, that of the paper's experiments, and print its tables."""
    from ..core.atomic import require_free
    from ..reporting.page import Page

    if not options.overwrite:
        require_free([options.out])
    if options.inserts:
        from ..phantom.report import phantom_report
        from .phantom import read_phantom

        scan = read_phantom(options, [options.out])
        page: Page = phantom_report(scan, calibration=options.calibration, weights=options.weights)
    elif options.low or options.weights or options.energies or options.calibration:
        raise DecompositionError("A report on your own phantom needs LOW, HIGH and INSERTS.")
    else:
        from ..research.evaluation.report import full_report

        page = full_report(
            options.slices, options.ablation_steps, options.data, lambda step: print(step, file=sys.stderr)
        )
    page.save(options.out, overwrite=options.overwrite)
    print(f"{page.tables_as_text()}\nWrote {options.out}")
