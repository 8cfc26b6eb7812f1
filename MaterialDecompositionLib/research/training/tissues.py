"""What training images are painted with: mg/mL of each of `COMPONENTS`."""

from typing import TypeVar

import numpy as np
from numpy.random import Generator

from ...core.arrays import Floats
from ...physics.materials import solute_volume

COMPONENTS = ("ha", "iodine", "water", "blood", "fat")
HA, IODINE, WATER, BLOOD, FAT = range(5)

_Number = TypeVar("_Number", int, float)


def densities(components: Floats) -> Floats:
    """Return (HA, iodine, soft tissue), from components along the first axis. Fat counts as soft tissue."""
    return np.stack([components[HA], components[IODINE], components[WATER:].sum(axis=0)])


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Return a random number between the limits whose logarithm is evenly spread."""
    return float(low * (high / low) ** rng.random())


def at_times(rng: Generator, value: _Number, chance: float) -> _Number:
    """Return the value with this chance, and otherwise 0.

    A random value is drawn either way, so what follows gets the same random numbers.
    """
    return value if rng.random() < chance else 0


def dissolve(solvent: Floats, *, ha: float = 0, iodine: float = 0) -> Floats:
    """Return the solvent with these mg/mL of HA and iodine, which displace their own volume of it."""
    mixture = solvent * (1 - solute_volume(ha, iodine))
    mixture[HA] += ha
    mixture[IODINE] += iodine
    return mixture


def air() -> Floats:
    """Return a material with none of any component."""
    return np.zeros(5, np.float32)


def water() -> Floats:
    """Return a material of 1000 mg/mL of water."""
    return np.array([0, 0, 1000, 0, 0], np.float32)


def soft_tissue(rng: Generator) -> Floats:
    """Return a random tissue of 1000 to 1090 mg/mL.

    The denser a real tissue, the more iron and salts it holds; its stand-ins may hold none.
    """
    density = rng.uniform(1030, 1065) if rng.random() < 0.7 else rng.uniform(1000, 1090)
    blood = (density - 1000) / 60 * (rng.uniform(0.45, 1.15) if rng.random() < 0.85 else rng.uniform(0, 0.45))
    return np.array([0, 0, density * (1 - blood), density * blood, 0], np.float32)


def fat(rng: Generator) -> Floats:
    """Return a random adipose tissue. Negative water stands for tissue richer in lipid than the tabulated one."""
    density = rng.uniform(920, 965)
    water_share = (density - 950) / 100 + rng.normal(0, 0.06)
    return np.array([0, 0, density * water_share, 0, density * (1 - water_share)], np.float32)


def iodine_concentration(rng: Generator) -> float:
    """Return a random concentration: mostly the few mg/mL of organs, and up to an artery's 32."""
    return float(rng.uniform(0, rng.choice([3, 8, 16, 32])))


def enhanced_tissue(rng: Generator) -> Floats:
    """Return a random soft tissue with a random concentration of iodine."""
    return dissolve(soft_tissue(rng), iodine=iodine_concentration(rng))


def iodine_solution(rng: Generator) -> Floats:
    """Return water with a random concentration of iodine, as in a phantom's insert."""
    return dissolve(water(), iodine=iodine_concentration(rng))


def fatty_tissue(rng: Generator) -> Floats:
    """Return a random mix of fat and soft tissue, whose lean part holds a little iodine half of the time."""
    share = rng.random()
    mixture = share * fat(rng) + (1 - share) * soft_tissue(rng)
    return dissolve(mixture, iodine=rng.choice([0, 3]) * rng.random() * (1 - share))


def lung(rng: Generator) -> Floats:
    """Return a random lung, from emphysema to ground glass, with or without iodine in its tissue."""
    tissue = dissolve(soft_tissue(rng), iodine=rng.choice([0, 8]) * rng.random())
    return tissue * (rng.uniform(0.05, 0.35) if rng.random() < 0.6 else rng.uniform(0.35, 0.82))


def bone(rng: Generator) -> Floats:
    """Return a random bone with at least 170 mg/mL of HA. With less, a small patch of it equals enhanced tissue."""
    ha = log_uniform(rng, 170, 1300)
    matrix = water() if rng.random() < 0.6 else soft_tissue(rng)
    if ha > 300 and rng.random() < 0.4:
        matrix = marrow(rng)
    return dissolve(matrix, ha=ha)


def marrow(rng: Generator) -> Floats:
    """Return a random marrow of 10 to 80 % fat, without mineral."""
    share = rng.uniform(0.1, 0.8)
    return share * fat(rng) + (1 - share) * soft_tissue(rng)
