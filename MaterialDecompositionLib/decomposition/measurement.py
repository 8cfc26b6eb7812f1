"""What a method measured, from which any map follows slice by slice, with neither the inputs nor the method."""

from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.arrays import Array
from ..core.errors import DecompositionError
from ..core.grid import Grid
from ..core.parallel import in_parallel
from ..core.quantities import (
    BONE,
    CODED_DETAIL,
    CODED_IODINE,
    CODED_WATER,
    FLAGS,
    HA,
    IODINE,
    NOISE,
    SOFT_TISSUE,
    VALID,
    Quantity,
)
from ..maps.bone import BoneFinder
from ..maps.measured import MeasuredSlice, StoredSlice
from ..maps.table import Request, request, require_offered
from ..methods.table import Method
from ..pair.channel_volume import ChannelSlice, ChannelVolume
from ..pair.layout import Layout
from ..physics.calibration import Calibration
from ..reading.regions import Region

Outputs = Sequence[tuple[Request, Array]]
"""Maps, each with the array on the low image's grid that it goes into."""

CODED = (CODED_IODINE, CODED_WATER, CODED_DETAIL, NOISE, FLAGS)
"""The volumes that are no maps, and that no user sees."""


def stored_by(method: Method) -> tuple[Quantity, ...]:
    """The volumes that this method's measurement consists of."""
    if method.only_measures:
        return *CODED, BONE
    return HA, IODINE, SOFT_TISSUE, VALID, *([] if method.keeps_noise else [CODED_DETAIL])


@dataclass(frozen=True)
class Measurement:
    """What a method stored of a scan, by quantity in `volumes`, with any maps that are at hand already."""

    method: Method
    calibration: Calibration
    grid: Grid
    volumes: Mapping[Quantity, Array]

    @cached_property
    def layout(self) -> Layout:
        """How the volumes are cut into slices."""
        return Layout(self.grid)

    @property
    def has_channels(self) -> bool:
        """Whether the two channels were stored, rather than the three densities."""
        return CODED_IODINE in self.volumes

    @property
    def is_outdated(self) -> bool:
        """Whether it comes from a release in which context-net chose between iodine and bone by shape."""
        return self.method.only_measures and not self.has_channels

    def offers(self, asked: Request) -> bool:
        """Whether the map is at hand or can be computed."""
        return asked.quantity in self.volumes or self.has_channels or not asked.row.needs_channels

    def require_computable(self, maps: Iterable[Request]) -> None:
        """Refuse a map that does not follow from this measurement."""
        for asked in maps:
            require_offered(asked, self.method)
            if asked.row.needs_channels and self.is_outdated:
                raise DecompositionError(
                    f"An earlier release made this result; decompose it again for {asked.quantity.file_stem}."
                )

    def slice(self, index: int, outdated: Collection[Quantity] = ()) -> MeasuredSlice:
        """What the maps of one of the layout's slices are computed from. `outdated` maps are not taken as at hand."""
        return self._measured(index, lambda volume: self.layout.slices(volume)[index], outdated)

    def fill_slice(self, outputs: Outputs, index: int) -> int:
        """Compute these maps for one slice, and return its index."""
        measured = self.slice(index, {asked.quantity for asked, _ in outputs} - set(stored_by(self.method)))
        for asked, array in outputs:
            self.layout.slices(array)[index] = self._computed(asked, measured)
        return index

    def fill(self, outputs: Outputs, order: Iterable[int] | None = None) -> Generator[int, None, None]:
        """Compute these maps, yielding each slice as it is done. Closing the generator stops the work."""
        self.require_computable(asked for asked, _ in outputs)
        return in_parallel(
            lambda index: self.fill_slice(outputs, index), range(self.layout.count) if order is None else order
        )

    def values(self, asked: Sequence[Request], region: Region) -> list[Array]:
        """Each map's values in a region. A map that is not at hand is computed for the region alone."""
        ready = self.ready_for(asked, [region])
        needed = {*stored_by(self.method), IODINE, *(one.quantity for one in asked)}
        voxels = ready._measured(0, region.values, ready.volumes.keys() - needed)
        return [
            voxels.stored[one.quantity] if one.quantity in voxels.stored else self._computed(one, voxels)
            for one in asked
        ]

    def by_whole_slices(self, asked: Sequence[Request]) -> list[Request]:
        """The maps that are not at hand, and that must be computed for whole slices before these can be read."""
        wanted = {one.quantity: one for one in asked if not (one.row.is_pointwise and self.has_channels)}
        if self.has_channels:
            wanted[IODINE] = request(IODINE.key)
        return [one for quantity, one in wanted.items() if quantity not in self.volumes]

    def ready_for(self, asked: Sequence[Request], regions: Iterable[Region]) -> "Measurement":
        """A measurement that holds, in these regions' slices only, the maps that need a whole slice."""
        # Memory that is never written to is never taken.
        missing = [(one, np.empty(self.grid.size[::-1], one.quantity.dtype)) for one in self.by_whole_slices(asked)]
        if not missing:
            return self
        list(self.fill(missing, sorted({index for region in regions for index in self._slices_of(region)})))
        return replace(self, volumes={**self.volumes, **{one.quantity: array for one, array in missing}})

    def _slices_of(self, region: Region) -> range:
        if not region.mask.any():
            return range(0)
        across = region.box[self.layout.axes[0]]
        ends = [self.layout.slice_at((place,) * 3) for place in (across.start, across.stop - 1)]
        return range(min(ends), max(ends) + 1)

    def _measured(self, index: int, part_of: Callable[[Array], Array], left_out: Collection[Quantity]) -> MeasuredSlice:
        stored = {quantity: part_of(volume) for quantity, volume in self.volumes.items() if quantity not in left_out}
        return MeasuredSlice(stored, self.method, self.calibration, index, self._channels, self._bone)

    @cached_property
    def _channels(self) -> ChannelVolume:
        # `read` does not refer to this measurement, whose volumes would then outlive it until a garbage collection.
        slices = {quantity: self.layout.slices(volume) for quantity, volume in self.volumes.items()}
        method, calibration = self.method, self.calibration

        def read(index: int) -> ChannelSlice:
            stored = StoredSlice({quantity: one[index] for quantity, one in slices.items()}, method, calibration)
            return ChannelSlice(stored.channels, stored.lacking)

        return ChannelVolume(self.layout, read)

    @cached_property
    def _bone(self) -> BoneFinder:
        return BoneFinder(self._channels)

    def _computed(self, asked: Request, measured: MeasuredSlice) -> Array:
        values = asked.row.compute(measured, **asked.parameters)
        if measured.lacking.any():
            values = np.where(measured.lacking, values.dtype.type(asked.quantity.blank), values)
        if not np.isfinite(values).all():
            raise DecompositionError(f"{asked.quantity.label} is not finite on slice {measured.index}.")
        return values
