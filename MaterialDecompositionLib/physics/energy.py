"""The energy of one CT image, and how users write it."""

import re
from dataclasses import dataclass

from ..core.arrays import Pair
from ..core.errors import DecompositionError

KV_RANGE = (70, 150)
KEV_RANGE = (40, 200)
LOWEST_THRESHOLD_KEV = 10

_NUMBER = r"(\d+(?:\.\d+)?)"
_MONOENERGETIC = re.compile(rf"{_NUMBER}kev")
_TUBE = re.compile(rf"(sn|au)?{_NUMBER}kvp?(sn)?(?:\[{_NUMBER}[-\u2013]{_NUMBER}(?:kev)?\])?")


@dataclass(frozen=True)
class Monoenergetic:
    """A virtual monoenergetic image."""

    kev: float

    def __post_init__(self) -> None:
        _check_range(self.kev, KEV_RANGE, "keV")

    def __str__(self) -> str:
        return f"{self.kev:g}keV"


@dataclass(frozen=True)
class Tube:
    """An image made with a tube's spectrum, or with one photon-counting bin of it."""

    kv: float
    tin: bool = False
    bin_kev: Pair | None = None
    gold: bool = False
    """The low half of a split filter, whose high half is tin."""

    def __post_init__(self) -> None:
        _check_range(self.kv, KV_RANGE, "kV")
        if self.bin_kev and not LOWEST_THRESHOLD_KEV <= self.bin_kev[0] < min(self.bin_kev[1], self.kv):
            raise DecompositionError(
                f"The bin of {self} must start at {LOWEST_THRESHOLD_KEV} keV or more, "
                "and below both its own end and the tube voltage."
            )

    def __str__(self) -> str:
        limits = f"[{self.bin_kev[0]:g}-{self.bin_kev[1]:g}]" if self.bin_kev else ""
        return f"{'Au' if self.gold else ''}{'Sn' if self.tin else ''}{self.kv:g}kV{limits}"


Energy = Monoenergetic | Tube


def parse_energy(text: str | Energy) -> Energy:
    """Read an energy as users type it.

    >>> parse_energy("sn 140 kVp")
    Tube(kv=140.0, tin=True, bin_kev=None, gold=False)
    """
    if isinstance(text, Energy):
        return text
    compact = "".join(str(text).lower().split())
    if match := _MONOENERGETIC.fullmatch(compact):
        return Monoenergetic(float(match[1]))
    if match := _TUBE.fullmatch(compact):
        limits = (float(match[4]), float(match[5])) if match[4] else None
        return Tube(float(match[2]), tin="sn" in (match[1], match[3]), bin_kev=limits, gold=match[1] == "au")
    raise DecompositionError(
        f"{text!r} is not an energy; write it like 70keV, 100kV, Sn140kV, Au120kV or 140kV[25-65]."
    )


def shares_exposure(energy: Energy) -> bool:
    """Return whether the image's partner always comes from the very same photons."""
    return isinstance(energy, Monoenergetic) or energy.bin_kev is not None


def _check_range(value: float, limits: Pair, unit: str) -> None:
    if not limits[0] <= value <= limits[1]:
        raise DecompositionError(f"{value:g} {unit} is outside the supported {limits[0]} to {limits[1]} {unit}.")
