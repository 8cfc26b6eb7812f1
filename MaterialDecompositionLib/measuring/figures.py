"""A region's figures on each map, and the rows that tables show of them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, dataclass

import numpy as np

from ..core.arrays import Array
from ..core.grid import Grid, voxels
from ..core.parallel import in_parallel
from ..core.quantities import IODINE, UNCERTAINTY, VALID, Quantity
from ..decomposition.result import Maps
from ..reading.regions import Region

Row = dict[str, str | int | float | None]

STATISTICS = ("mean", "SD", "median", "minimum", "maximum")
_WARNING_SHARE = 0.05
_WARNING_SD_MG_ML = 1.0


@dataclass(frozen=True)
class Statistics:
    mean: float
    sd: float
    """The sample SD, as in Segment Statistics."""
    median: float
    minimum: float
    maximum: float

    @classmethod
    def of(cls, values: Array) -> "Statistics":
        values = values.astype(np.float64)
        sd = values.std(ddof=1) if values.size > 1 else 0
        return cls(*map(float, (values.mean(), sd, np.median(values), values.min(), values.max())))


@dataclass(frozen=True)
class Figures:
    """Of a region's valid voxels. The invalid ones are only counted."""

    segment: str
    method: str
    voxels: int
    invalid_voxels: int
    voxel_ml: float
    maps: dict[Quantity, Statistics | None]

    @property
    def warning(self) -> str:
        total = self.voxels + self.invalid_voxels
        if not total:
            return "empty"
        share = self.invalid_voxels / total
        if share > _WARNING_SHARE:
            return f"{share:.0%} of it cannot be trusted"
        iodine, uncertainty = self.maps[IODINE], self.maps.get(UNCERTAINTY)
        if iodine and uncertainty and uncertainty.median > _WARNING_SD_MG_ML + 0.05 * iodine.mean:
            return f"iodine is uncertain by {uncertainty.median:.1f} mg/mL"
        return ""

    def row(self) -> Row:
        row: Row = {"Segment": self.segment, "Method": self.method, "Warning": self.warning}
        row |= {
            "Voxels": self.voxels,
            "Invalid voxels": self.invalid_voxels,
            "Volume [mL]": self.voxels * self.voxel_ml,
        }
        for quantity in sorted(self.maps, key=lambda quantity: quantity is not IODINE):
            statistics = self.maps[quantity]
            values = astuple(statistics) if statistics else [None] * len(STATISTICS)
            row |= {column(quantity, name): value for name, value in zip(STATISTICS, values, strict=True)}
        return row


def column(quantity: Quantity, statistic: str) -> str:
    return quantity.heading.replace(quantity.label, f"{quantity.label} {statistic}")


def figures_of(
    region: Region,
    volumes: Mapping[Quantity, Array],
    method: str,
    grid: Grid,
    summarise: Callable[[Array], Statistics] = Statistics.of,
) -> Figures:
    trusted = Region(region.name, region.box, region.mask & (volumes[VALID][region.box] > 0))
    count = int(np.count_nonzero(trusted.mask))
    quantities = [quantity for quantity in volumes if quantity is not VALID]
    statistics = in_parallel(
        lambda quantity: summarise(trusted.values(volumes[quantity])) if count else None, quantities
    )
    invalid = int(np.count_nonzero(region.mask)) - count
    return Figures(region.name, method, count, invalid, grid.voxel_ml, dict(zip(quantities, statistics, strict=True)))


def measure(maps: Maps, regions: Iterable[Region]) -> list[Figures]:
    volumes = {quantity: voxels(image) for quantity, image in maps.images.items()}
    return [figures_of(region, volumes, maps.provenance["method"], maps.pair.grid) for region in regions]
