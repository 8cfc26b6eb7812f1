"""What a method measured, from which any map follows slice by slice, with neither the inputs nor the method."""

from collections.abc import Generator, Iterable, Mapping, Sequence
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
from ..maps.measured import MeasuredSlice
from ..maps.table import LOCAL_REACH_PX, Request, require_offered
from ..methods.table import Method
from ..pair.channel_volume import ChannelSlice, ChannelVolume
from ..pair.layout import Layout
from ..physics.calibration import Calibration
from ..reading.regions import Region

Outputs = Sequence[tuple[Request, Array]]
"""Maps, each with the array on the low image's grid that it goes into."""


def stored_by(method: Method) -> tuple[Quantity, ...]:
    """The volumes that this method's measurement consists of."""
    if method.only_measures:
        return CODED_IODINE, CODED_WATER, CODED_DETAIL, NOISE, FLAGS, BONE
    return HA, IODINE, SOFT_TISSUE, VALID, *([] if method.keeps_noise else [CODED_DETAIL])


@dataclass(frozen=True)
class Measurement:
    """`volumes` holds what the method stored, and any maps that are at hand already."""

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

    def slice(self, index: int) -> MeasuredSlice:
        """What the maps of one of the layout's slices are computed from."""
        stored = {quantity: self.layout.slices(volume)[index] for quantity, volume in self.volumes.items()}
        return MeasuredSlice(index, stored, self.method, self.calibration, self._channels, self._bone)

    def fill_slice(self, outputs: Outputs, index: int) -> int:
        """Compute these maps for one slice, and return its index."""
        measured = self.slice(index)
        for asked, array in outputs:
            self.layout.slices(array)[index] = self._computed(asked, measured)
        return index

    def fill(self, outputs: Outputs, order: Iterable[int] | None = None) -> Generator[int, None, None]:
        """Compute these maps, yielding each slice as it is done. Closing the generator stops the work."""
        for asked, _ in outputs:
            require_offered(asked, self.method)
            if asked.row.needs_channels and self.is_outdated:
                raise DecompositionError(
                    f"An earlier release made this result; decompose it again for {asked.quantity.file_stem}."
                )
        return in_parallel(
            lambda index: self.fill_slice(outputs, index), range(self.layout.count) if order is None else order
        )

    def values(self, asked: Sequence[Request], region: Region) -> list[Array]:
        """Each map's values in a region. A map that is not at hand is computed for the region's slices alone."""
        if self.has_channels and all(one.row.is_local or one.quantity in self.volumes for one in asked):
            part, within = self._around(region)
            return part._values(asked, within)
        return self._values(asked, region)

    def _around(self, region: Region) -> tuple["Measurement", Region]:
        """Each slice cut down to the region and what local maps read beside it. Where that part lies is not kept."""
        window = [slice(max(span.start - LOCAL_REACH_PX, 0), span.stop + LOCAL_REACH_PX) for span in region.box]
        window[self.layout.axes[0]] = slice(0, None)
        volumes = {quantity: volume[tuple(window)] for quantity, volume in self.volumes.items()}
        box = (
            slice(span.start - cut.start, span.stop - cut.start) for span, cut in zip(region.box, window, strict=True)
        )
        grid = replace(self.grid, size=volumes[CODED_IODINE].shape[::-1])
        return replace(self, grid=grid, volumes=volumes), replace(region, box=tuple(box))

    def _values(self, asked: Sequence[Request], region: Region) -> list[Array]:
        shape = self.grid.size[::-1]
        # Memory that is never written to is never taken.
        missing = [(one, np.empty(shape, one.quantity.dtype)) for one in asked if one.quantity not in self.volumes]
        if missing and region.mask.any():
            across = region.box[self.layout.axes[0]]
            ends = [self.layout.slice_at((place,) * 3) for place in (across.start, across.stop - 1)]
            list(self.fill(missing, range(min(ends), max(ends) + 1)))
        volumes = {**self.volumes, **{one.quantity: array for one, array in missing}}
        return [region.values(volumes[one.quantity]) for one in asked]

    @cached_property
    def _channels(self) -> ChannelVolume:
        def read(index: int) -> ChannelSlice:
            measured = self.slice(index)
            return ChannelSlice(measured.channels, measured.lacking)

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
