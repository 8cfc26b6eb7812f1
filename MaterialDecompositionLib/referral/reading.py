"""What a referral is made from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Self

import numpy as np
import SimpleITK as sitk
from PIL import ImageColor

from ..core.errors import DecompositionError
from ..core.quantities import IODINE, MASS_CONSERVATION, MIXED, SOFT_TISSUE, UNCERTAINTY, VIRTUAL_NON_CONTRAST, Quantity
from ..decomposition.exam import PlacedRoi, as_drawn
from ..decomposition.measurement import Measurement
from ..decomposition.result import Maps
from ..measuring.placed import readouts_of, regions_of
from ..measuring.readout import BLANK, Readout
from ..reading.dicom.choosing import phases_of
from ..reading.dicom.phases import patient_key
from ..reading.dicom.series import Series
from ..reading.regions import Region, read_regions

Colour = tuple[float, float, float]
"""Red, green and blue, from 0 to 1."""

_COLOURS = ("#00e5ff", "#76ff03", "#ffffff", "#64b5f6", "#1de9b6", "#ffd6a5", "#c5e1a5")
"""None is a colour of the overlay."""
_TOLD_FIRST = (MIXED, VIRTUAL_NON_CONTRAST, IODINE)
_TECHNICAL = (UNCERTAINTY, MASS_CONSERVATION, SOFT_TISSUE)


@dataclass(frozen=True)
class Roi:
    """One ROI in one phase. Its number, from 1, is the same in the key images, the report and the measurements."""

    number: int
    region: Region
    readout: Readout
    colour: Colour

    @property
    def name(self) -> str:
        """The segment's name or, if that is empty, "ROI" and its number."""
        return self.readout.figures.segment.strip() or f"ROI {self.number}"

    @property
    def is_placed(self) -> bool:
        """Whether it has a voxel in this phase."""
        return not self.readout.not_placed and bool(self.region.mask.any())

    @property
    def has_reading(self) -> bool:
        """Whether it has figures. If not, its readout's warning says why."""
        return self.readout.figures.mean(IODINE) is not None

    @property
    def is_reference(self) -> bool:
        """Whether the other ROIs' iodine is divided by its own."""
        return self.readout.reference == self.readout.figures

    @property
    def volume_ml(self) -> float:
        """The volume of its valid voxels, which the figures are of."""
        return self.readout.figures.volume_ml

    @property
    def volume_text(self) -> str:
        """The volume in mL, to three digits."""
        return np.format_float_positional(self.volume_ml, 3, fractional=False, trim="-") if self.has_reading else BLANK

    @property
    def quantities(self) -> list[Quantity]:
        """The measured maps that a referrer is told of, in the order of telling."""
        measured = self.readout.figures.maps
        others = [one for one in measured if one not in (*_TOLD_FIRST, *_TECHNICAL)]
        return [one for one in _TOLD_FIRST if one in measured] + others

    def stated(self, quantity: Quantity) -> str:
        """Return its mean in one map in words, such as "Fat fraction 12 %"."""
        unit = "mL" if quantity.dtype == "uint8" else quantity.unit
        return f"{quantity.label} {self.readout.cell(quantity).text} {unit}".strip()


@dataclass(frozen=True)
class PhaseReading:
    """One phase of one patient with its ROIs' readings. `PhaseReading.of` makes one from a result.

    `phase` is its label, `measurement` and `provenance` are the result's, and `source` is the low-energy series.
    `regions`, `readouts` and `colours` each hold one entry for each ROI.
    """

    phase: str
    """Such as "Venous". It may be empty."""
    measurement: Measurement
    """On the scan's true patient grid, which gantry tilt may have sheared."""
    provenance: dict[str, Any]
    source: Series | None
    """The low-energy series with all its frames, or None without DICOM."""
    regions: Sequence[Region]
    """On the measurement's grid."""
    readouts: Sequence[Readout]
    """One for each region."""
    colours: Sequence[Colour] = ()
    """One for each region, or none for the default ones."""

    def __post_init__(self) -> None:
        count = len(self.regions)
        if len(self.readouts) != count or len(self.colours) not in (0, count):
            raise DecompositionError(
                f"There are {len(self.readouts)} readouts and {len(self.colours)} colours for {count} regions."
            )

    @classmethod
    def of(
        cls,
        result: Maps,
        rois: sitk.Image | str | PathLike[str] | list[PlacedRoi] | None = None,
        *,
        phase: str | None = None,
        reference: str | None = None,
        maps: Iterable[str] = (),
        haematocrit: float | None = None,
    ) -> Self:
        """Return the reading of a `result` in its `rois`.

        `rois` is a .seg.nrrd or a label map that was drawn on it, or the list from `Rois.place`. `phase` is by default
        what the headers state. `reference` names the ROI that iodine is divided by. `maps` names those to measure
        beyond the standard ones, of which "ecv" needs `haematocrit` and the blood as the reference.
        """
        measurement, pair = result.measurement, result.pair
        if not isinstance(rois, list):
            rois = [] if rois is None else as_drawn(read_regions(rois, measurement.grid))
        low, high = (pair.low.series, pair.high.series) if pair else (None, None)
        if phase is None:
            stated = phases_of([(low, high)])[0] if low and high else None
            phase = stated.label if stated and stated.is_stated else ""
        names = [maps] if isinstance(maps, str) else list(maps)
        readouts = readouts_of(rois, measurement, phase=phase, reference=reference, maps=names, haematocrit=haematocrit)
        return cls(phase, measurement, result.provenance, low, regions_of(rois), readouts)

    @property
    def rois(self) -> list[Roi]:
        """Each region with its readout and its colour. One that was not placed has no figures."""
        colours = self.colours or [_default_colour(index) for index in range(len(self.regions))]
        parts = zip(self.regions, map(_blank_unless_placed, self.readouts), colours, strict=True)
        return [Roi(number, *its_parts) for number, its_parts in enumerate(parts, 1)]


def require_one_patient(readings: Sequence[PhaseReading]) -> None:
    """Refuse no reading at all, and readings whose headers name different patients."""
    if not readings:
        raise DecompositionError("There is no reading to report.")
    if len({patient_key(reading.source) for reading in readings if reading.source} - {""}) > 1:
        raise DecompositionError("The readings are of different patients: the IDs, names or birth dates differ.")


def _default_colour(index: int) -> Colour:
    red, green, blue = ImageColor.getrgb(_COLOURS[index % len(_COLOURS)])[:3]
    return red / 255, green / 255, blue / 255


def _blank_unless_placed(readout: Readout) -> Readout:
    if not readout.not_placed:
        return readout
    return replace(readout, figures=replace(readout.figures, voxels=0, maps=dict.fromkeys(readout.figures.maps)))
