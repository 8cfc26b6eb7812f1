"""Fit a calibration to a phantom's inserts."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_energies, add_out, add_phantom, add_same_object


def add_options(parser: ArgumentParser) -> None:
    """Take a phantom, and the files for the calibration and its plot."""
    add_phantom(parser)
    add_out(parser, "FILE", "the calibration, as JSON")
    add_energies(parser, or_calibration=False)
    add_same_object(parser)
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="also write the fit and its residuals as an HTML page"
    )
    parser.add_argument("--no-remember", action="store_true", help="do not use it for this scanner's later scans")


def run(options: Namespace) -> None:
    """Print the fit and, unless an insert seems mislabelled, write the calibration and remember it."""
    from ..core.atomic import require_free
    from ..pair.calibration_store import remember
    from ..phantom.report import add_fit
    from ..reporting.page import Page
    from .phantom import read_phantom

    outputs = [path for path in (options.out, options.plot) if path]
    if not options.overwrite:
        require_free(outputs)
    scan = read_phantom(options, outputs)
    fit = scan.fit()
    print(fit.describe())
    for name in scan.ignored:
        print(f"Ignored {name!r}, which is not named like an insert.")
    if options.plot:
        page = Page("Phantom calibration")
        add_fit(page, fit)
        page.save(options.plot, overwrite=options.overwrite)
    fit.require_no_suspects()
    fit.calibration.save(options.out, overwrite=options.overwrite)
    print(f"Wrote {options.out}: {fit.calibration.describe()}")
    if not options.no_remember and (path := remember(fit.calibration)):
        print(f"Later scans from {fit.calibration.scanner} at these energies will use it; delete {path} to undo that.")
