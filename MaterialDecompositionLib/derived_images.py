"""A decomposed pair's monoenergetic and virtual non-contrast images, slice by slice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .arrays import Array, Floats
from .pair.prepared import PreparedPair
from .parallel import in_parallel
from .physics import derived
from .physics.calibration import Calibration
from .physics.energy import Monoenergetic
from .physics.materials import AIR_HU


@dataclass(frozen=True)
class DerivedImages:
    pair: PreparedPair
    calibration: Calibration
    iodine: Array
    linear_ha: Array | None
    """The HA map, if a linear method made the maps."""

    def fill(self, output: Array, kev: float | None, order: Iterable[int] | None = None) -> Iterator[int]:
        """Write the image at `kev`, or with None the virtual non-contrast one, yielding each slice as it is done."""
        if kev is not None:
            Monoenergetic(kev)
        layout = self.pair.layout
        target = layout.slices(output)

        def fill_slice(index: int) -> int:
            target[index] = self._slice(index, kev)
            return index

        return in_parallel(fill_slice, range(layout.count) if order is None else order)

    def _slice(self, index: int, kev: float | None) -> Floats:
        one, slices = self.pair.slice(index), self.pair.layout.slices
        equivalents, iodine = self.calibration.equivalents(one.hu), slices(self.iodine)[index]
        if self.linear_ha is not None:
            iodine = derived.without_linear_bias(iodine, slices(self.linear_ha)[index], self.calibration)
        if kev is None:
            values = derived.virtual_non_contrast(equivalents, iodine, self.calibration)
        else:
            values = derived.monoenergetic(equivalents, iodine, self.calibration, kev)
        np.putmask(values, one.lacking, AIR_HU)
        return values
