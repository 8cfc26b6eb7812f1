"""Train a network from scratch. Run it again to resume."""

import dataclasses
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..core.errors import DecompositionError
from ..research.training.recipes import SHIPPED, paper_recipe
from .options import add_out, positive
from .progress import training_progress


def add_options(parser: ArgumentParser) -> None:
    """Take the network, its recipe, the public data, and the file for the weights."""
    parser.add_argument("network", choices=SHIPPED)
    add_out(parser, "FILE", "the weights; FILE.checkpoint holds the run until it ends")
    parser.add_argument(
        "--recipe", choices=("shipped", "paper"), default="shipped", help="default: that of the shipped weights"
    )
    parser.add_argument("--steps", type=positive, help="default: the recipe's")
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="public data with patients/, for context-net and bone-net"
    )
    parser.add_argument("--seed", type=positive, help="default: the recipe's")


def run(options: Namespace) -> None:
    """Train the network, from the checkpoint if there is one, then write the weights and remove the checkpoint."""
    from ..core.atomic import require_free
    from ..core.parallel import cores
    from ..research.training.loop import train

    if not options.overwrite:
        require_free([options.out])
    if options.recipe == "paper" and SHIPPED[options.network].scenes:
        raise DecompositionError("The paper has a recipe for incept-net and u-net only.")
    recipe = SHIPPED[options.network] if options.recipe == "shipped" else paper_recipe(options.network)
    recipe = dataclasses.replace(recipe, steps=options.steps or recipe.steps, seed=options.seed or recipe.seed)
    checkpoint = options.out.with_name(f"{options.out.name}.checkpoint")
    patients = options.data / "patients" if options.data else None
    weights = train(
        recipe, patients=patients, workers=cores() - 1, checkpoint=checkpoint, report=training_progress(recipe.steps)
    )
    weights.save(options.out, overwrite=options.overwrite)
    checkpoint.unlink()
    print(f"Wrote {options.out} ({weights.fingerprint})")
