"""How a scanner's two images respond to iodine, HA and water."""

import dataclasses
import json
import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..core.arrays import Floats, Pair
from ..core.errors import DecompositionError
from ..core.filters import mix
from .energy import Energy, Monoenergetic, parse_energy
from .materials import AIR_HU, PURE_HA, PURE_IODINE, PURE_WATER
from .spectra import hu_per_mg_ml

FILE_FORMAT = "material-decomposition-calibration"
FILE_VERSION = 1

MIN_IODINE_RATIO = 1.3
"""Of iodine's low-energy slope to its high-energy one. A pair with less is refused as too close."""
_MOST_HA_SHARE_OF_IODINE_RATIO = 0.95
"""If HA's low-to-high ratio comes nearer to iodine's than this, the two cannot be told apart."""
ADULT_DIAMETER_MM = 300.0
"""The water-equivalent diameter that is assumed where the body's own is not known."""
DIAMETER_RANGE_MM = (10, 700)


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The CT numbers of iodine, HA and water, each as (low-energy image, high-energy image).

    `iodine` and `ha` are slopes, in HU above water per mg/mL, and `water` is water's own HU. `energies` names the two
    images, like ("80kV", "140kV"). `diameter_mm` is the water-equivalent diameter of the body that the slopes hold for.
    `scanner` names the scanner that they were measured on, and `source` says where they come from.

    >>> round(Calibration(iodine=(34.0, 15.9), ha=(1.58, 1.01)).iodine_ratio, 2)
    2.14
    """

    iodine: Pair
    """HU above water per mg/mL."""
    ha: Pair
    """HU above water per mg/mL."""
    water: Pair = (0.0, 0.0)
    """Water's own HU."""
    energies: tuple[str, str] | None = None
    diameter_mm: float | None = None
    """The water-equivalent diameter of the body that it holds for."""
    scanner: str | None = None
    source: str = field(default="given numbers", compare=False)

    def __post_init__(self) -> None:
        for name in ("iodine", "ha", "water"):
            object.__setattr__(self, name, _finite_pair(name, getattr(self, name)))
        if min(*self.iodine, *self.ha) <= 0:
            raise DecompositionError(f"Calibration slopes must be positive, not iodine {self.iodine}, HA {self.ha}.")
        if self.energies is not None:
            low, high = (str(parse_energy(energy)) for energy in self.energies)
            object.__setattr__(self, "energies", (low, high))

    @classmethod
    def for_energies(cls, low: str | Energy, high: str | Energy, *, diameter_mm: float = ADULT_DIAMETER_MM) -> Self:
        """Return the calibration that physics gives for the energies `low` and `high`, such as "80kV" and "Sn140kV".

        `diameter_mm` is the body's water-equivalent diameter, which matters only at tube voltages.

        >>> round(Calibration.for_energies("40keV", "70keV").iodine[1])
        26
        """
        if not DIAMETER_RANGE_MM[0] <= diameter_mm <= DIAMETER_RANGE_MM[1]:
            raise DecompositionError(
                f"A diameter of {diameter_mm:g} mm is outside {DIAMETER_RANGE_MM[0]} to {DIAMETER_RANGE_MM[1]} mm."
            )
        first, second = parse_energy(low), parse_energy(high)
        size_matters = not (isinstance(first, Monoenergetic) and isinstance(second, Monoenergetic))
        return cls(
            iodine=(slope("iodine", first, diameter_mm), slope("iodine", second, diameter_mm)),
            ha=(slope("ha", first, diameter_mm), slope("ha", second, diameter_mm)),
            energies=(str(first), str(second)),
            diameter_mm=float(diameter_mm) if size_matters else None,
            source="physics",
        )

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Return the calibration in the JSON file at `path`, or refuse with what is wrong with the file."""
        try:
            return cls.from_dict(json.loads(Path(path).read_bytes()))
        except OSError as error:
            raise DecompositionError(f"The calibration {path} cannot be read: {error.strerror}.") from error
        except ValueError as error:
            raise DecompositionError(f"{path} is not a usable calibration: {str(error).rstrip('.')}.") from error

    @classmethod
    def from_dict(cls, stored: Any) -> Self:
        """Return the calibration that `to_dict` turned into `stored`, after checking its format and entries."""
        if not isinstance(stored, dict) or stored.get("format") != FILE_FORMAT:
            raise DecompositionError(f'it lacks "format": "{FILE_FORMAT}"')
        if stored.get("version") != FILE_VERSION:
            raise DecompositionError(f"its version is {stored.get('version')!r}, and this release reads {FILE_VERSION}")
        values = {key: value for key, value in stored.items() if key not in ("format", "version")}
        if unknown := values.keys() - {entry.name for entry in dataclasses.fields(cls)}:
            raise DecompositionError(f"it has the unknown entry {min(unknown)!r}")
        if missing := {"iodine", "ha"} - values.keys():
            raise DecompositionError(f"it has no entry {min(missing)!r}")
        diameter_mm, energies = values.get("diameter_mm"), values.get("energies")
        smallest_mm, largest_mm = DIAMETER_RANGE_MM
        if not isinstance(diameter_mm, int | float | None):
            raise DecompositionError(f"its diameter_mm is {diameter_mm!r}, not a number")
        if diameter_mm and not smallest_mm <= diameter_mm <= largest_mm:
            raise DecompositionError(f"its diameter_mm of {diameter_mm:g} is outside {smallest_mm} to {largest_mm}")
        if energies is not None and not (isinstance(energies, list | tuple) and len(energies) == 2):
            raise DecompositionError(f"its energies are {energies!r}, not a list of two")
        if not isinstance(values.get("source", ""), str):
            raise DecompositionError(f"its source is {values['source']!r}, not a text")
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        """Return the entries of a calibration file, with its format and version."""
        return {"format": FILE_FORMAT, "version": FILE_VERSION, **dataclasses.asdict(self)}

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a JSON file to `path`. One that is there already is replaced only with `overwrite`."""
        from ..core.atomic import new_file

        with new_file(path, overwrite=overwrite) as draft:
            draft.write_text(json.dumps(self.to_dict(), indent=2) + "\n", encoding="utf-8")

    def describe(self) -> str:
        """Return one line for people: where the numbers come from, and what they are."""
        energies = f" for {self.energies[0]} and {self.energies[1]}" if self.energies else ""
        body = f", {self.diameter_mm:.0f} mm body" if self.diameter_mm else ""
        return f"{self.source}{energies}{body} (iodine {self.iodine[0]:.1f} and {self.iodine[1]:.1f} HU per mg/mL)"

    def carried_to(self, diameter_mm: float) -> Self:
        """Return the calibration for a body of `diameter_mm`, with slopes scaled by physics. It must depend on size."""
        assert self.energies and self.diameter_mm
        old, new = (self.for_energies(*self.energies, diameter_mm=size) for size in (self.diameter_mm, diameter_mm))
        iodine, ha = np.multiply([self.iodine, self.ha], np.divide([new.iodine, new.ha], [old.iodine, old.ha]))
        return dataclasses.replace(self, iodine=iodine, ha=ha, diameter_mm=diameter_mm)

    @property
    def depends_on_size(self) -> bool:
        """Whether it is known to be for tube voltages, whose beams harden in the body."""
        return bool(self.energies and self.diameter_mm)

    @property
    def is_from_physics(self) -> bool:
        """Whether no phantom and no user stands behind its slopes."""
        return self.source.startswith("physics")

    @property
    def is_from_phantom(self) -> bool:
        """Whether its slopes were fitted to a phantom's inserts."""
        return self.source.startswith("phantom")

    @property
    def iodine_ratio(self) -> float:
        """The low image's iodine slope over the high image's. The larger it is, the better the pair separates."""
        return self.iodine[0] / self.iodine[1]

    def require_separable(self) -> None:
        """Refuse a pair from which the materials cannot be told apart."""
        pair = f"{self.energies[0]} and {self.energies[1]}" if self.energies else "The calibration's energies"
        if self.iodine_ratio <= 1 / MIN_IODINE_RATIO:
            raise DecompositionError(f"{pair} are swapped: the low energy goes first.")
        if self.iodine_ratio < MIN_IODINE_RATIO:
            raise DecompositionError(
                f"{pair} are too close to separate iodine from bone: the low-to-high iodine ratio is "
                f"{self.iodine_ratio:.2f}, and {MIN_IODINE_RATIO} is the least that works."
            )
        if self.ha[0] / self.ha[1] > _MOST_HA_SHARE_OF_IODINE_RATIO * self.iodine_ratio:
            raise DecompositionError(
                f"The calibration cannot separate iodine from bone: HA's low-to-high ratio of "
                f"{self.ha[0] / self.ha[1]:.2f} must lie below iodine's {self.iodine_ratio:.2f}."
            )

    @cached_property
    def equivalent_basis(self) -> Floats:
        """The matrix from HU above water to (iodine equivalent in mg/mL, water equivalent in HU).

        In that basis tissues lie at nearly the same place on every scanner.
        """
        water_above_air = 1 - np.array(self.water) / AIR_HU
        return np.linalg.inv(np.column_stack([self.iodine, water_above_air]))

    @cached_property
    def ha_equivalent(self) -> Pair:
        """The iodine equivalent in mg/mL, and the water equivalent in HU, of 1 mg/mL of HA."""
        iodine, water = self.equivalent_basis @ self.ha
        return float(iodine), float(water)

    def equivalents(self, pair_hu: Floats, *, iodine: Floats | None = None) -> Floats:
        """Return the iodine and water equivalents of `pair_hu`, which holds (low, high) along its first axis.

        Water becomes (0, 0) and air (0, -1000). `iodine` takes the place of the calibration's two slopes, and may vary
        over the image.
        """
        if any(self.water):
            pair_hu = np.stack([image - water for image, water in zip(pair_hu, self.water, strict=True)])
        if iodine is None:
            return mix(self.equivalent_basis, pair_hu)
        low_water, high_water = (1 - water / AIR_HU for water in self.water)
        # The inverse of `equivalent_basis`'s 2 × 2 matrix, written out so that each pixel can have its own.
        low_slope, high_slope = iodine
        zeros = np.zeros_like(low_slope)
        adjugate = np.array([[high_water + zeros, -low_water + zeros], [-high_slope, low_slope]])
        determinant = low_slope * high_water - high_slope * low_water
        return mix(adjugate / determinant, pair_hu)


@lru_cache(maxsize=1024)
def slope(material: str, energy: Energy, diameter_mm: float = ADULT_DIAMETER_MM) -> float:
    """Return the HU per mg/mL of "iodine" or "ha" in water, less the water that it displaces."""
    pure = {"iodine": PURE_IODINE, "ha": PURE_HA}[material]
    return hu_per_mg_ml(material, energy, diameter_mm) - PURE_WATER / pure


def _finite_pair(name: str, values: Any) -> Pair:
    problem = DecompositionError(f"The calibration's {name} must be two finite numbers (low, high), not {values!r}.")
    try:
        low, high = values
        if not (math.isfinite(low) and math.isfinite(high)):
            raise problem
    except (TypeError, ValueError):
        raise problem from None
    return float(low), float(high)
