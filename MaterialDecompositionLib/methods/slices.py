"""What a method is given of one slice, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass

from ..core.arrays import Floats, Mask, Pair
from ..core.lazy import per_slice_property
from .noise import noise_covariance


@dataclass(frozen=True)
class ScannedSlice:
    """One slice of the pair, as (iodine equivalent, water equivalent) along the first axis."""

    equivalents: Floats
    ha_equivalent: Pair
    pixel_mm: float
    beside: Callable[[int], Floats]
    """Gives the slice this many places on, or this one where there is none close enough."""
    halved_beside: Callable[[int], Floats]
    """The same, as the means of blocks of 2 × 2 pixels."""

    @per_slice_property
    def noise(self) -> Floats:
        """The covariance of a pixel's two values."""
        return noise_covariance(self.equivalents)


@dataclass(frozen=True)
class Channels:
    """The two equivalents without their noise, and the SD in mg/mL that the iodine equivalent still has."""

    equivalents: Floats
    iodine_sd: Floats


@dataclass(frozen=True)
class Densities:
    """In mg/mL, with the voxels whose numbers cannot be trusted."""

    ha: Floats
    iodine: Floats
    soft_tissue: Floats
    doubtful: Mask | None = None


Solver = Callable[[ScannedSlice], Channels | Densities]
