"""Fit a network to a phantom scan from your own scanner."""

from argparse import ArgumentParser, Namespace

from ..core.errors import DecompositionError
from ..methods.table import DEFAULT_METHOD, NETWORKS
from ..research.training.recipes import ADAPT_STEPS
from .options import add_energies, add_out, add_phantom, add_same_object, positive
from .progress import training_progress


def add_options(parser: ArgumentParser) -> None:
    """Take a phantom, the network to adapt, and the file for its weights."""
    add_phantom(parser)
    add_out(parser, "FILE", "the adapted weights, for decompose --weights")
    add_energies(parser)
    add_same_object(parser)
    parser.add_argument("--method", choices=NETWORKS, default=DEFAULT_METHOD, help="default: %(default)s")
    parser.add_argument(
        "--steps", type=positive, default=ADAPT_STEPS, help="for a network that is fine-tuned (default: %(default)s)"
    )


def run(options: Namespace) -> None:
    """Adapt the network and print its held-out error. The weights are written only if that error fell."""
    from ..core.atomic import require_free
    from ..physics.calibration import Calibration
    from ..research.adapting.adapt import adapt
    from .phantom import read_phantom

    if not options.overwrite:
        require_free([options.out])
    calibration = Calibration.load(options.calibration) if options.calibration else None
    scan = read_phantom(options, [options.out])
    result = adapt(
        scan,
        method=options.method,
        calibration=calibration,
        steps=options.steps,
        report=training_progress(options.steps),
    )
    print(result.describe())
    if not result.is_better:
        raise DecompositionError("Adapting did not lower the error, so nothing was written; keep the shipped weights.")
    result.weights.save(options.out, overwrite=options.overwrite)
    print(f"Wrote {options.out}")
