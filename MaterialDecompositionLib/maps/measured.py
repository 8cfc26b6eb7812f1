"""One slice of a measurement, which is what every map is computed from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Array, Floats, Mask
from ..core.filters import box_mean
from ..core.quantities import (
    BONE,
    FLAGS,
    HA,
    IODINE,
    IODINE_EQUIVALENT,
    NOISE,
    SOFT_TISSUE,
    VALID,
    WATER_EQUIVALENT,
    Quantity,
)
from ..methods.channels import of_tissues
from ..methods.slices import Densities
from ..methods.table import Method
from ..physics.calibration import Calibration
from .reading import Reading
from .scan import CalibratedScan
from .surroundings import Flag, flags_of, has

_NOISE_CODES_PER_ROOT_MG_ML = 80
_SMOOTHING_PX = 7


def encode_noise(iodine_sd: Floats) -> Array:
    """In one byte, finely where it is small, and up to 10 mg/mL."""
    return np.minimum(np.sqrt(iodine_sd) * _NOISE_CODES_PER_ROOT_MG_ML + 0.5, 255).astype(np.uint8)


@dataclass(frozen=True)
class MeasuredSlice:
    """Everything is worked out when first asked for, so a map costs only what it uses.

    `stored` holds the slice's channels if the method only measures, and otherwise its densities.
    """

    index: int
    stored: Mapping[Quantity, Array]
    method: Method
    calibration: Calibration
    scan: Callable[[], CalibratedScan]

    @cached_property
    def channels(self) -> Floats:
        """(iodine equivalent in mg/mL, water equivalent in HU), with as much noise as the method leaves."""
        if self._has_channels:
            return np.stack([self.stored[IODINE_EQUIVALENT], self.stored[WATER_EQUIVALENT]])
        return (self.method.channels_of or of_tissues)(self._stored_densities, self.calibration.ha_equivalent)

    @cached_property
    def scanned(self) -> Floats:
        """The same with all their noise and detail."""
        return self.scan().without_hardening(self.scan().pair.read(self.index).equivalents, self.index)

    @cached_property
    def skeleton(self) -> Mask:
        """The bone mask."""
        return self.stored[BONE] > 0 if BONE in self.stored else self.scan().bone.mask(self.index)

    @cached_property
    def flags(self) -> Array:
        """See `surroundings.Flag`."""
        return self.stored[FLAGS] if FLAGS in self.stored else flags_of(self.scan().pair, self.index)

    @cached_property
    def lacking(self) -> Mask:
        """Where an input has no data."""
        if self._has_channels:
            return has(self.flags, Flag.NO_DATA)
        return (
            (self.stored[VALID] == 0)
            & (self.stored[SOFT_TISSUE] == 0)
            & (self.stored[IODINE] == 0)
            & (self.stored[HA] == 0)
        )

    @cached_property
    def iodine_sd(self) -> Floats:
        """What is left of the noise in the iodine equivalent, in mg/mL, if the method only measures."""
        return np.square(self.stored[NOISE] * np.float32(1 / _NOISE_CODES_PER_ROOT_MG_ML))

    @cached_property
    def reading(self) -> Reading:
        """The channels interpreted by physics, whichever method measured them. Noisy ones are smoothed for it."""
        channels = self.channels
        if self.method.keeps_noise:
            channels = np.stack([box_mean(channel, _SMOOTHING_PX) for channel in channels])
        return Reading(
            channels, self.skeleton, self.flags, self.calibration, self.iodine_sd if self._has_channels else 0.0
        )

    @property
    def densities(self) -> Densities | Reading:
        """The method's own three maps."""
        return self.reading if self._has_channels else self._stored_densities

    @property
    def _stored_densities(self) -> Densities:
        return Densities(self.stored[HA], self.stored[IODINE], self.stored[SOFT_TISSUE])

    @property
    def _has_channels(self) -> bool:
        return IODINE_EQUIVALENT in self.stored
