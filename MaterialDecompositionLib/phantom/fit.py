"""Fits a calibration to a phantom's inserts by least squares (Gong et al., section 2.4)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.errors import DecompositionError
from ..physics.calibration import ADULT_DIAMETER_MM, Calibration
from ..physics.energy import parse_energy
from ..physics.spectra import hu_per_mg_ml
from .inserts import Insert

_TYPICAL_ENERGIES = ("80kV", "140kV")

# An insert may miss the line by this much: water differs from solid water, and beams harden.
_TOLERANCE_HU = 15.0
_TOLERANCE_SHARE = 0.06
_MOST_HA_DEPARTURE_SHARE = 0.45
"""If HA's fitted slopes lie further from those that iodine's imply, all HA inserts are suspects."""
_FEWEST_SPARE_INSERTS_FOR_BEND = 3
"""A bend is believed only with this many more inserts than the straight fit has coefficients."""


@dataclass(frozen=True)
class PhantomFit:
    """A calibration, with the inserts that it was fitted to and the CT numbers that it predicts for them."""

    calibration: Calibration
    inserts: list[Insert]
    fitted_hu: Floats
    """By insert and energy."""
    suspects: list[Insert]
    """Inserts that do not hold what their names say. They are left out of the fit."""

    @property
    def residuals_hu(self) -> Floats:
        """The measured less the fitted CT numbers, by insert and energy."""
        return np.array([insert.hu for insert in self.inserts]) - self.fitted_hu

    def by_material(self) -> Iterator[tuple[str, list[int], list[float]]]:
        """Yield each material, with its inserts' places in the list and their concentrations, ascending from water."""
        contents = [insert.content for insert in self.inserts]
        for material in dict.fromkeys(content.material for content in contents if content.mg_ml):
            chosen = [index for index, content in enumerate(contents) if content.material in (material, "water")]
            chosen.sort(key=lambda index: contents[index].mg_ml)
            yield material, chosen, [contents[index].mg_ml for index in chosen]

    def describe(self) -> str:
        """Return a plain-text table of each insert's CT numbers and residuals, with the suspects marked."""
        lines = [f"{'Insert':<24}{'low HU':>9}{'residual':>10}{'high HU':>9}{'residual':>10}"]
        for insert, (low, high) in zip(self.inserts, self.residuals_hu, strict=True):
            mark = "  mislabelled?" if any(insert is suspect for suspect in self.suspects) else ""
            lines.append(
                f"{insert.region.name:<24}{insert.hu[0]:>9.1f}{low:>+10.1f}{insert.hu[1]:>9.1f}{high:>+10.1f}{mark}"
            )
        return "\n".join(lines)

    def require_no_suspects(self) -> None:
        """Refuse the fit if an insert seems mislabelled, and name that insert."""
        if self.suspects:
            names = " and ".join(repr(insert.region.name) for insert in self.suspects)
            raise DecompositionError(
                f"The fit points to a mislabelled insert: check the material and concentration of {names}."
            )


def fit_inserts(inserts: list[Insert], energies: tuple[str, str] | None, diameter_mm: float) -> PhantomFit:
    """Return the fit, from which inserts that miss the line are left out one by one as suspects.

    Without HA inserts, HA's slopes follow from iodine's by physics.
    """
    model = _Model(inserts, Calibration.for_energies(*(energies or _TYPICAL_ENERGIES), diameter_mm=diameter_mm))
    kept = np.ones(len(inserts), bool)
    if not model.is_determined(kept):
        raise DecompositionError("The fit needs a water segment, or two concentrations of one material.")
    while np.abs(model.misfits(kept)).max() > 1:
        options = [kept & (np.arange(len(kept)) != index) for index in np.flatnonzero(kept)]
        best = min(filter(model.is_determined, options), key=model.cost)
        # A response that bends smoothly is the scanner's, not a wrong name: it is what `adapt` is for.
        bent = model.misfits(kept, bent=True)
        has_enough = kept.sum() >= model.design.shape[1] + _FEWEST_SPARE_INSERTS_FOR_BEND
        if has_enough and np.abs(bent).max() < 1 and np.sum(bent**2) < model.cost(best):
            break
        kept = best
    coefficients = model.solve(kept)
    suspects = [insert for insert, keep in zip(inserts, kept, strict=True) if not keep]
    if model.ha_departure(coefficients) > _MOST_HA_DEPARTURE_SHARE:
        suspects += [insert for insert in inserts if insert.content.material == "HA"]
    iodine, ha, water = (tuple(pair) for pair in (coefficients[1], model.ha_slopes(coefficients), coefficients[0]))
    if min(iodine) <= 0 or min(ha) <= 0:
        raise DecompositionError("The inserts get darker as their concentration rises; check the segments' names.")
    calibration = Calibration(
        iodine=iodine,
        ha=ha,
        water=water,
        energies=energies,
        diameter_mm=model.physics.diameter_mm if energies else None,
        source="phantom",
    )
    return PhantomFit(calibration, inserts, model.design @ coefficients, suspects)


class _Model:
    """HU = water + slope · concentration. Calcium rods are set in resin, so their line has its own intercept."""

    def __init__(self, inserts: list[Insert], physics: Calibration) -> None:
        self.physics = physics
        self.hu = np.array([insert.hu for insert in inserts])
        amounts = {
            material: np.array([insert.content.mg_ml_of(material) for insert in inserts])
            for material in ("iodine", "HA", "calcium")
        }
        self.columns = {"water": np.ones(len(inserts))} | {
            name: column for name, column in amounts.items() if column.any()
        }
        if len(set(amounts["calcium"]) - {0}) > 1:
            self.columns["resin"] = np.sign(amounts["calcium"])
        self.design = np.column_stack(list(self.columns.values()))

    def is_determined(self, kept: Mask) -> bool:
        return bool(np.linalg.matrix_rank(self.design[kept]) == self.design.shape[1])

    def solve(self, kept: Mask) -> Floats:
        return np.linalg.lstsq(self.design[kept], self.hu[kept], rcond=None)[0]

    def misfits(self, kept: Mask, *, bent: bool = False) -> Floats:
        """Residuals, in tolerances."""
        design, hu = self.design[kept], self.hu[kept]
        fitted = design @ self.solve(kept)
        if bent:
            for energy in range(2):
                curved = np.column_stack([design, fitted[:, energy] ** 2])
                fitted[:, energy] = curved @ np.linalg.lstsq(curved, hu[:, energy], rcond=None)[0]
        return (hu - fitted) / (_TOLERANCE_HU + _TOLERANCE_SHARE * np.abs(hu))

    def cost(self, kept: Mask) -> float:
        """Of two HA inserts that disagree, physics says which is right."""
        return float(np.sum(self.misfits(kept) ** 2)) + self.ha_departure(self.solve(kept)) ** 2

    def ha_departure(self, coefficients: Floats) -> float:
        """How far the fitted HA slopes are from those that the iodine slopes imply, as a share."""
        return float(np.abs(self.ha_slopes(coefficients) / self._implied_ha(coefficients[1], 1) - 1).max())

    def ha_slopes(self, coefficients: Floats) -> Floats:
        slopes = dict(zip(self.columns, coefficients, strict=True))
        if "HA" in slopes:
            return slopes["HA"]
        if "calcium" not in slopes:
            return self._implied_ha(slopes["iodine"], 1)
        # A rod's resin adds alike to both images, so only the difference of calcium's slopes carries over to HA.
        assert self.physics.energies is not None
        size = self.physics.diameter_mm or ADULT_DIAMETER_MM
        calcium = [hu_per_mg_ml("calcium", parse_energy(energy), size) for energy in self.physics.energies]
        measured = np.diff(slopes["calcium"]) / np.diff(slopes["iodine"])
        return self._implied_ha(slopes["iodine"], (measured / (np.diff(calcium) / np.diff(self.physics.iodine))).item())

    def _implied_ha(self, iodine: Floats, spectral_scale: float) -> Floats:
        ha_iodine, ha_water = self.physics.ha_equivalent
        return spectral_scale * ha_iodine * iodine + ha_water
