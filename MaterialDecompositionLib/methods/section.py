"""What a method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from ..core.arrays import Floats, Mask, Pair
from .noise import noise_covariance


@dataclass(frozen=True)
class Section:
    """One slice of the pair, as (iodine equivalent, water equivalent) along the first axis."""

    equivalents: Floats
    ha_equivalent: Pair
    pixel_mm: float = 1.0
    neighbours: Callable[[], tuple[Floats, Floats]] | None = None
    """Gives the equivalents of the slices before and after, where the volume has some close enough."""

    @cached_property
    def noise(self) -> Floats:
        """The covariance of a pixel's two values."""
        return noise_covariance(self.equivalents)


@dataclass(frozen=True)
class Densities:
    """In mg/mL."""

    ha: Floats
    iodine: Floats
    soft_tissue: Floats
    doubtful: Mask | None = None
    iodine_uncertainty: Floats | None = None


Solver = Callable[[Section], Densities]
