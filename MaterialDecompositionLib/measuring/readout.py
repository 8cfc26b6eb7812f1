"""An ROI's figures as a reader is told them: rounded, with their uncertainty, and with the reason for each blank."""

import math
from dataclasses import dataclass

from ..core.quantities import IODINE, MIXED, UNCERTAINTY, VIRTUAL_NON_CONTRAST, Quantity
from .figures import NORMALISED, Figures, Row, normalised

DETECTION_LIMIT_MG_ML = 0.3
"""Unenhanced tissue reads up to this."""
BLANK = "\N{EN DASH}"
_STEPS_IN_A_WINDOW = 40
"""A mean gets as many decimals as it takes to tell this many levels apart in its map's window."""


@dataclass(frozen=True)
class Cell:
    """A figure as text, or the reason why there is none."""

    text: str = BLANK
    why_blank: str = ""


@dataclass(frozen=True)
class Readout:
    """One ROI in one phase. The table, the labels in the views and every export are made from these."""

    figures: Figures
    reference: Figures | None = None
    """The reference ROI in the same phase."""
    phase: str = ""
    not_placed: str = ""
    """Why an ROI from another phase could not be carried to this one."""

    @property
    def warning(self) -> str:
        """In words, all that a reader must know before acting on the figures. Empty if there is nothing."""
        return self.not_placed or self.figures.warning

    @property
    def uncertainty(self) -> float | None:
        """Of the mean iodine, as one SD in mg/mL. Its errors are shared by neighbours, so they do not average out."""
        return None if self.figures.is_outdated else self.figures.mean(UNCERTAINTY)

    @property
    def is_undetected(self) -> bool:
        """Whether its iodine cannot be told from none, and no other reading is possible."""
        iodine = self.figures.mean(IODINE)
        if iodine is None or self.uncertainty is None or self.figures.other_iodine is not None:
            return False
        return iodine < max(DETECTION_LIMIT_MG_ML, self.uncertainty)

    @property
    def below_limit(self) -> float | None:
        """The detection limit in mg/mL, if the iodine lies below it.

        A noisier ROI is not said to lie below anything: "< 0.7" would be told of a mass that holds 0.8.
        """
        is_sure = self.uncertainty is not None and round(self.uncertainty, 1) <= DETECTION_LIMIT_MG_ML
        is_below = self.is_undetected and (self.figures.mean(IODINE) or 0) < DETECTION_LIMIT_MG_ML
        return DETECTION_LIMIT_MG_ML if is_sure and is_below else None

    @property
    def iodine(self) -> Cell:
        """In mg/mL: "0.8 ± 0.3", "< 0.3", or "0.0 or 3.1" where two readings are possible."""
        iodine, other = self.figures.mean(IODINE), self.figures.other_iodine
        if iodine is None:
            return Cell(why_blank=self.warning)
        if other is not None:
            return Cell(" or ".join(_rounded(one, 1) for one in sorted((iodine, other))))
        if self.below_limit is not None:
            return Cell(f"< {self.below_limit:.1f}")
        return Cell(_rounded(iodine, 1) + ("" if self.uncertainty is None else f" ± {self.uncertainty:.1f}"))

    @property
    def percent(self) -> Cell:
        """The iodine as a percentage of the reference's, with no sign after it."""
        if self.reference is None:
            return Cell(why_blank="no ROI is the reference")
        if self.figures.mean(IODINE) is None:
            return Cell(why_blank=self.warning)
        if self.figures.other_iodine is not None:
            return Cell(why_blank="two readings of its iodine are possible")
        if self.reference.other_iodine is not None:
            return Cell(why_blank="two readings of the reference's iodine are possible")
        if self.is_undetected:
            return Cell(why_blank="its iodine cannot be told from none")
        if (ratio := self._ratio) is None:
            return Cell(why_blank="the reference shows too little iodine to divide by")
        return Cell(_rounded(100 * ratio, 0))

    def cell(self, quantity: Quantity) -> Cell:
        """The mean on any map or, of a mask, the millilitres that it holds."""
        if quantity is IODINE:
            return self.iodine
        if quantity not in self.figures.maps:
            return Cell(why_blank=f"{self.figures.method} has no such map")
        if (mean := self.figures.mean(quantity)) is None:
            return Cell(why_blank=self.warning)
        if quantity.dtype == "uint8":
            return Cell(_rounded(self.figures.held_ml(quantity) or 0.0, 2))
        low, high = quantity.window
        return Cell(_rounded(mean, max(math.ceil(math.log10(_STEPS_IN_A_WINDOW / (high - low))), 0)))

    @property
    def sentence(self) -> str:
        """For a report, such as "Mass, venous: 65 HU, VNC 43 HU, iodine 0.8 ± 0.3 mg/mL, 18 % of aorta"."""
        subject = ", ".join(filter(None, (self.figures.segment, _in_a_sentence(self.phase))))
        if self.iodine.why_blank:
            return f"{subject}: no reading ({self.warning})"
        parts = [
            f"{self.cell(MIXED).text} HU",
            f"VNC {self.cell(VIRTUAL_NON_CONTRAST).text} HU",
            f"iodine {self.iodine.text} mg/mL",
        ]
        if self.reference and self.reference != self.figures and not self.percent.why_blank:
            parts.append(f"{self.percent.text} % of {_in_a_sentence(self.reference.segment)}")
        return f"{subject}: {', '.join(parts)}" + (f" ({self.warning})" if self.warning else "")

    def row(self) -> Row:
        """All its figures unrounded, by column heading."""
        row = self.figures.row() | {"Warning": self.warning}
        return row | {NORMALISED: self._ratio} if self.reference else row

    @property
    def _ratio(self) -> float | None:
        """None where the reference's own reading is in doubt, which this ROI's warning would not tell."""
        reference = self.reference
        if reference is None or reference.other_iodine is not None or Readout(reference).is_undetected:
            return None
        return normalised(self.figures, reference)


def _rounded(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}"


def _in_a_sentence(name: str) -> str:
    """Without the capital that only begins it. An abbreviation keeps its own."""
    return name[0].lower() + name[1:] if name[1:2].islower() else name
