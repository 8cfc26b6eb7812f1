"""One slice of a measurement, which is what every map is computed from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Floats, Mask
from ..core.filters import box_mean
from ..core.lazy import per_slice_property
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
from ..methods.channels import channels_of
from ..methods.slices import Densities
from ..methods.table import Method
from ..pair.channel_volume import ChannelVolume
from ..physics.calibration import Calibration
from .bone import BoneFinder
from .coding import decode
from .reading import Reading
from .surroundings import Flag, flags_of, has

_SMOOTHING_PX = 7


@dataclass(frozen=True, kw_only=True)
class _KnownReading(Reading):
    """One whose iodine map is at hand, which saves most of the work."""

    known_iodine: Floats

    @per_slice_property
    def iodine(self) -> Floats:
        """The iodine map that was given, in mg/mL."""
        return self.known_iodine


@dataclass(frozen=True)
class StoredSlice:
    """What follows from one slice's own values, with no need of the slices around it.

    `stored` holds the slice's channels if the method only measures, and otherwise its densities. Iodine that is
    stored beside the channels is taken as theirs.
    """

    stored: Mapping[Quantity, Array]
    method: Method
    calibration: Calibration

    @per_slice_property
    def channels(self) -> Floats:
        """(iodine equivalent in mg/mL, water equivalent in HU), with as much noise as the method leaves."""
        if self._has_channels:
            channels = np.empty((2, *self.stored[CODED_IODINE].shape), np.float32)
            for channel, quantity in zip(channels, (CODED_IODINE, CODED_WATER), strict=True):
                decode(self.stored[quantity], quantity, out=channel)
            return channels
        return channels_of(self._stored_densities, self.method, self.calibration.ha_equivalent)

    @per_slice_property
    def lacking(self) -> Mask:
        """Where an input has no data."""
        if self._has_channels:
            return has(self.stored[FLAGS], Flag.NO_DATA)
        return (
            (self.stored[VALID] == 0)
            & (self.stored[SOFT_TISSUE] == 0)
            & (self.stored[IODINE] == 0)
            & (self.stored[HA] == 0)
        )

    @property
    def _stored_densities(self) -> Densities:
        return Densities(self.stored[HA], self.stored[IODINE], self.stored[SOFT_TISSUE])

    @property
    def _has_channels(self) -> bool:
        return CODED_IODINE in self.stored


@dataclass(frozen=True)
class MeasuredSlice(StoredSlice):
    """A slice in its volume. Everything is worked out when first asked for, so a map costs only what it uses."""

    index: int
    volume: ChannelVolume
    bone: BoneFinder
    """With `volume`, for the flags and the mask if they are not stored."""

    @property
    def detail(self) -> Floats | float:
        """The texture and noise in HU that the method took out of the pair's quietest blend."""
        return decode(self.stored[CODED_DETAIL], CODED_DETAIL) if CODED_DETAIL in self.stored else 0.0

    @per_slice_property
    def skeleton(self) -> Mask:
        """The bone mask."""
        return self.stored[BONE] > 0 if BONE in self.stored else self.bone.mask(self.index)

    @per_slice_property
    def flags(self) -> Array:
        """Each voxel's `surroundings.Flag`s, as uint8."""
        return self.stored[FLAGS] if FLAGS in self.stored else flags_of(self.volume, self.index)

    @per_slice_property
    def iodine_sd(self) -> Floats:
        """What is left of the noise in the iodine equivalent, in mg/mL, if the method only measures."""
        return decode(self.stored[NOISE], NOISE)

    @per_slice_property
    def reading(self) -> Reading:
        """The channels interpreted by physics, whichever method measured them. Noisy ones are smoothed for it."""
        channels = self.channels
        if self.method.keeps_noise:
            channels = np.stack([box_mean(channel, _SMOOTHING_PX) for channel in channels])
        measured = channels, self.skeleton, self.flags, self.calibration
        if not self._has_channels:
            return Reading(*measured)
        if IODINE in self.stored:
            return _KnownReading(*measured, self.iodine_sd, known_iodine=self.stored[IODINE])
        return Reading(*measured, self.iodine_sd)

    @property
    def densities(self) -> Densities | Reading:
        """The method's own three maps."""
        return self.reading if self._has_channels else self._stored_densities
