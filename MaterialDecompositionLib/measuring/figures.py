"""A region's figures on each map, and the rows that tables show of them. Every interface takes them from here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from ..core.arrays import Array
from ..core.quantities import BONE, IODINE, MIXED, OTHER_IODINE, UNCERTAINTY, VALID, VIRTUAL_NON_CONTRAST, Quantity
from ..decomposition.measurement import Measurement
from ..maps.table import LookAlike, Map, Request, request, requests
from ..reading.regions import Region
from .by_physics import IODINE_BY_PHYSICS
from .slabs import summarised

Row = dict[str, str | int | float | None]
STATISTICS = ("mean", "SD", "median", "minimum", "maximum")
NORMALISED = "Iodine / reference"
OUTDATED = "an earlier release made this result, and could erase iodine inside a bright ring; decompose it again"

_LEAST_REFERENCE_MG_ML = 0.5
_WARNING_SHARE = 0.05
_WARNING_SD_MG_ML, _WARNING_SD_SHARE = 1.0, 0.08
_READINGS_APART_MG_ML, _READINGS_APART_SHARE = 0.5, 0.25
"""Two readings are worth telling apart if they differ by more than both of these."""
_BIAS_MG_ML, _BIAS_SHARE = 0.8, 0.15
"""A method's iodine is flagged if it differs by more than both of these from what physics gives."""
_MOSTLY = 0.5
_ALWAYS_MEASURED = (MIXED.key, VIRTUAL_NON_CONTRAST.key)


@dataclass(frozen=True)
class Statistics:
    """As Slicer's Segment Statistics gives them."""

    mean: float
    sd: float
    """The sample SD."""
    median: float
    """Of an even number of values, the upper of the middle two."""
    minimum: float
    maximum: float

    @classmethod
    def of(cls, values: Array) -> "Statistics":
        """Of at least one value."""
        sd = values.std(ddof=1, dtype=np.float64) if values.size > 1 else 0
        median = np.partition(values, values.size // 2)[values.size // 2]
        return cls(*map(float, (values.mean(dtype=np.float64), sd, median, values.min(), values.max())))


@dataclass(frozen=True)
class Figures:
    """Of a region's valid voxels. The invalid ones are only counted."""

    segment: str
    method: str
    voxels: int
    invalid_voxels: int
    voxel_ml: float
    maps: dict[Quantity, Statistics | None]
    outside_share: float = 0.0
    bone_share: float = 0.0
    other_iodine: float | None = None
    """The mean in mg/mL if the choice between iodine and mineral went the other way, where that is another reading."""
    iodine_by_physics: float | None = None
    """The mean in mg/mL that the two images show, for a method that gives its own. Derived maps rest on this."""
    unbiased_iodine: float | None = None
    """The mean in mg/mL by physics, where the method's own is far from that."""
    is_outdated: bool = False
    look_alikes: tuple[str, ...] = ()

    @property
    def warning(self) -> str:
        """In words, all that a reader must know before acting on the figures. Empty if there is nothing."""
        return "; ".join(
            filter(None, (OUTDATED if self.is_outdated else "", self._left_out, self._doubt, *self.look_alikes))
        )

    @property
    def _left_out(self) -> str:
        total = self.voxels + self.invalid_voxels
        parts = [f"{self.outside_share:.0%} of it lies outside the scan"] if self.outside_share > _WARNING_SHARE else []
        if total and self.invalid_voxels / total > _WARNING_SHARE:
            parts.append(f"{self.invalid_voxels / total:.0%} of it cannot be trusted")
        return "; ".join(parts) if parts or total else "empty"

    @property
    def _doubt(self) -> str:
        iodine, uncertainty = self.maps[IODINE], self.maps.get(UNCERTAINTY)
        if iodine and self.other_iodine is not None:
            as_calcium, as_iodine = sorted((iodine.mean, self.other_iodine))
            place = "in bone, " if self.bone_share > _MOSTLY else ""
            readings = f"{as_iodine:.1f} mg/mL of iodine if it enhances, or {as_calcium:.1f} if it is calcium"
            return f"{place}two readings are possible: {readings}"
        if self.unbiased_iodine is not None:
            if self.bone_share > _MOSTLY:
                return "in bone, this method cannot tell iodine from mineral"
            return f"this method is biased here, where the two images show {self.unbiased_iodine:.1f} mg/mL of iodine"
        if iodine and uncertainty and uncertainty.median > _WARNING_SD_MG_ML + _WARNING_SD_SHARE * iodine.mean:
            return f"iodine is uncertain by {uncertainty.median:.1f} mg/mL"
        return ""

    def mean(self, quantity: Quantity) -> float | None:
        """None if the map was not measured, or the region has no valid voxel."""
        statistics = self.maps.get(quantity)
        return statistics.mean if statistics else None

    @property
    def volume_ml(self) -> float:
        """The volume of the valid voxels."""
        return self.voxels * self.voxel_ml

    def held_ml(self, mask: Quantity) -> float | None:
        """How much of that volume a mask holds. None where `mean` is."""
        share = self.mean(mask)
        return None if share is None else share * self.volume_ml

    def row(self) -> Row:
        """By column heading."""
        row: Row = {"Segment": self.segment, "Method": self.method, "Warning": self.warning}
        row |= {"Voxels": self.voxels, "Invalid voxels": self.invalid_voxels, "Volume [mL]": self.volume_ml}
        for quantity in sorted(self.maps, key=lambda quantity: quantity is not IODINE):
            statistics = self.maps[quantity]
            values = astuple(statistics) if statistics else [None] * len(STATISTICS)
            row |= {column(quantity, name): value for name, value in zip(STATISTICS, values, strict=True)}
            if quantity.dtype == "uint8":
                row[volume_column(quantity)] = self.held_ml(quantity)
        if UNCERTAINTY in self.maps:
            row[OTHER_IODINE.heading] = self.other_iodine
        return row


def column(quantity: Quantity, statistic: str) -> str:
    """A heading such as "Iodine mean [mg/mL]"."""
    return quantity.heading.replace(quantity.label, f"{quantity.label} {statistic}")


def volume_column(quantity: Quantity) -> str:
    """The heading for how much of a region a mask holds."""
    return f"{quantity.label} volume [mL]"


def normalised(figures: Figures, reference: Figures) -> float | None:
    """The region's iodine over the reference's. None if that holds too little to divide by."""
    top, bottom = figures.maps[IODINE], reference.maps[IODINE]
    return top.mean / bottom.mean if top and bottom and bottom.mean >= _LEAST_REFERENCE_MG_ML else None


def with_blood(parameters: Mapping[str, float], reference: Figures | None) -> dict[str, float]:
    """The maps' parameters, with the reference region's iodine as the blood's unless that is given."""
    if reference is None or "haematocrit" not in parameters or (iodine := reference.mean(IODINE)) is None:
        return dict(parameters)
    # The map divides iodine by physics, so the blood's must not have a linear method's bias.
    return {
        "blood_iodine": iodine if reference.iodine_by_physics is None else reference.iodine_by_physics,
        **parameters,
    }


def figures_of(
    region: Region, measurement: Measurement, maps: Iterable[str] = (), parameters: Mapping[str, float] | None = None
) -> Figures:
    """On the method's standard maps, the mixed and the virtual non-contrast image, and the maps that are named."""
    return figures_of_each([region], measurement, maps, parameters)[0]


def figures_of_each(
    regions: Sequence[Region],
    measurement: Measurement,
    maps: Iterable[str] = (),
    parameters: Mapping[str, float] | None = None,
) -> list[Figures]:
    """Like `figures_of`, and far quicker than calling that for each of many regions."""
    named = requests(measurement.method, [*_ALWAYS_MEASURED, *maps], parameters)
    tabled = [one for one in named if one.quantity not in (VALID, BONE) and measurement.offers(one)]
    doubt = request(OTHER_IODINE.key) if measurement.has_channels else IODINE_BY_PHYSICS
    wheres = [_where(one.row.look_alike) for one in tabled if one.row.look_alike]
    asked = {one.quantity: one for one in (*tabled, request(VALID.key), request(BONE.key), doubt, *wheres)}

    def summarise(region: Region, values: list[Array]) -> Figures:
        return _summarise(region, measurement, tabled, dict(zip(asked, values, strict=True)))

    return summarised(regions, measurement, list(asked.values()), summarise)


def _where(look_alike: LookAlike) -> Request:
    return Request(Map(replace(BONE, key=look_alike.warning), look_alike.where), {})


def _summarise(
    region: Region, measurement: Measurement, tabled: Sequence[Request], values: dict[Quantity, Array]
) -> Figures:
    trusted = values[VALID] > 0
    count = int(np.count_nonzero(trusted))
    if count < trusted.size:
        values = {quantity: one[trusted] for quantity, one in values.items()}
    figures = Figures(
        region.name,
        measurement.method.name,
        count,
        trusted.size - count,
        measurement.grid.voxel_ml,
        {one.quantity: Statistics.of(values[one.quantity]) if count else None for one in tabled},
        outside_share=region.outside_share,
        is_outdated=measurement.is_outdated,
    )
    if (iodine := figures.mean(IODINE)) is None:
        return figures

    def mean(quantity: Quantity) -> float:
        return float(values[quantity].mean(dtype=np.float64))

    look_alikes = filter(None, (one.row.look_alike for one in tabled))
    warnings = tuple(one.warning for one in look_alikes if mean(_where(one).quantity) > _MOSTLY)
    figures = replace(figures, bone_share=mean(BONE), look_alikes=warnings)
    if measurement.has_channels:
        other = mean(OTHER_IODINE)
        is_apart = abs(other - iodine) > max(_READINGS_APART_MG_ML, _READINGS_APART_SHARE * iodine)
        return replace(figures, other_iodine=other if is_apart else None)
    unbiased = mean(IODINE_BY_PHYSICS.quantity)
    is_biased = abs(unbiased - iodine) > max(_BIAS_MG_ML, _BIAS_SHARE * unbiased) and not measurement.is_outdated
    return replace(figures, iodine_by_physics=unbiased, unbiased_iodine=unbiased if is_biased else None)
