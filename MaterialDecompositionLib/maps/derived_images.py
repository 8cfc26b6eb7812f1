"""A decomposed pair's monoenergetic and virtual non-contrast images, slice by slice."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Floats
from ..core.filters import box_mean
from ..core.grid import voxels
from ..core.parallel import in_parallel
from ..pair.prepared import PreparedPair
from ..physics import derived
from ..physics.calibration import Calibration
from ..physics.energy import Monoenergetic
from ..physics.materials import AIR_HU
from ..reading.regions import Region


@dataclass(frozen=True)
class DerivedImages:
    pair: PreparedPair
    calibration: Calibration
    iodine: Array
    linear_ha: Array | None
    """The HA map, if a linear method made the maps."""

    def fill(self, output: Array, kev: float | None, order: Iterable[int] | None = None) -> Generator[int, None, None]:
        """Write the image at `kev`, or with None the virtual non-contrast one, yielding each slice as it is done."""
        if kev is not None:
            Monoenergetic(kev)
        layout = self.pair.layout
        target = layout.slices(output)

        def fill_slice(index: int) -> int:
            target[index] = self._slice(index, kev)
            return index

        return in_parallel(fill_slice, range(layout.count) if order is None else order)

    def spectral_curve(self, region: Region, valid: Array, kev: Iterable[float]) -> list[float]:
        """The region's mean CT number at each energy. Empty if it has no valid voxel."""
        kept = region.values(valid) > 0
        if not kept.any():
            return []

        def mean(volume: Array) -> Floats:
            return region.values(volume)[kept].mean(dtype=np.float64, keepdims=True)

        pair = np.stack([mean(voxels(image)) for image in (self.pair.low.image, self.pair.alignment.high)])
        iodine = mean(self.iodine)
        if self.linear_ha is not None:
            iodine = derived.without_linear_bias(iodine, mean(self.linear_ha), self.calibration)
        equivalents = self.calibration.equivalents(pair)
        return [derived.monoenergetic(equivalents, iodine, self.calibration, one).item() for one in kev]

    def _slice(self, index: int, kev: float | None) -> Floats:
        one, slices = self.pair.slice(index), self.pair.layout.slices
        equivalents, iodine = self.calibration.equivalents(one.hu), slices(self.iodine)[index]
        if self.linear_ha is not None:
            iodine = derived.without_linear_bias(iodine, box_mean(slices(self.linear_ha)[index], 5), self.calibration)
        if kev is None:
            values = derived.virtual_non_contrast(equivalents, iodine, self.calibration)
        else:
            values = derived.monoenergetic(equivalents, iodine, self.calibration, kev)
        np.putmask(values, one.lacking, AIR_HU)
        return values
