"""The settings that training runs by."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings from which a run's samples and weights follow."""

    network: str
    steps: int
    batch: int = 8
    patch_px: int = 48
    optimizer: Literal["muon", "sgd"] = "muon"
    learning_rate: float = 1.5e-3
    frozen_norm_from: float = 0.03
    """The share of the steps after which batch normalisation keeps its statistics."""
    gradient_correlation: bool = True
    seed: int = 1
    scenes: int = 0
    """How many painted scenes a batch is cut from, for a network that learns from anatomy."""
    new_scenes_per_step: float = 0.0
    uses_patients: bool = False


SHIPPED = {
    "context-net": Recipe(
        network="context-net",
        steps=36_000,
        batch=8,
        patch_px=96,
        learning_rate=1.5e-3,
        frozen_norm_from=0.01,
        scenes=200,
        new_scenes_per_step=0.25,
        uses_patients=True,
    ),
    "bone-net": Recipe(
        network="bone-net",
        steps=30_000,
        batch=10,
        patch_px=80,
        learning_rate=1.5e-3,
        frozen_norm_from=0.8,
        scenes=300,
        new_scenes_per_step=0.6,
        uses_patients=True,
    ),
    "incept-net": Recipe(network="incept-net", steps=14_000),
    "u-net": Recipe(network="u-net", steps=14_000),
}

ADAPT_STEPS = 1500


def paper_recipe(network: str) -> Recipe:
    """Return the recipe of the paper's section 2.3: 50 epochs of 110,000 patches, 100 a batch, by SGD."""
    return Recipe(
        network=network, steps=55_000, batch=100, patch_px=64, optimizer="sgd", learning_rate=0.1, frozen_norm_from=1
    )
