"""Read, check the pair, calibrate, and decompose slice by slice. Every interface goes through here."""

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import lru_cache
from os import PathLike
from typing import Any

import numpy as np
import SimpleITK as sitk

from ..core.arrays import Array, Floats, Mask
from ..core.errors import DecompositionError
from ..core.grid import voxels
from ..core.limits import require_room
from ..core.parallel import MOST_THREADS, in_parallel
from ..core.quantities import MAPS, UNCERTAINTY, VALID, Quantity
from ..core.version import VERSION
from ..methods.loading import load_method
from ..methods.section import Section
from ..networks.stored import Weights
from ..pair.calibrating import check_choice, for_body
from ..pair.checks import require_plausible
from ..pair.prepared import PreparedPair, read_pair
from ..physics.calibration import Calibration
from ..physics.materials import mass_conservation
from ..reading.scan import Source
from .result import Maps

_FARTHEST_NEIGHBOUR_MM = 5.5

_NETWORK_SLICES = 2
"""Torch has threads of its own. A second slice at a time fills the gaps that NumPy's share of the work leaves."""


class Job:
    """A decomposition that has passed every check, and that can fill in any slice in any order."""

    def __init__(
        self,
        low: Source | PreparedPair,
        high: Source | None = None,
        *,
        method: str | None = None,
        calibration: Calibration | str | PathLike[str] | None = None,
        energies: Sequence[str] | None = None,
        weights: Weights | str | PathLike[str] | None = None,
    ) -> None:
        self.loaded = load_method(method, weights)
        if calibration is not None and not isinstance(calibration, Calibration):
            calibration = Calibration.load(calibration)
        scans = (low.low, low.high) if isinstance(low, PreparedPair) else read_pair(low, high)
        adapted_with = self.loaded.weights.calibration if self.loaded.weights else None
        chosen = check_choice(*scans, calibration, energies, adapted_with=adapted_with)
        require_room(scans[0].image.GetSize(), input_bytes_per_voxel=0)
        self.pair = low if isinstance(low, PreparedPair) else PreparedPair(*scans)
        self.calibration = calibration or for_body(chosen, self.pair)
        require_plausible(self.pair.probes(), self.calibration)

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return (*MAPS, VALID, *([UNCERTAINTY] if self.loaded.method.has_uncertainty else []))

    @property
    def provenance(self) -> dict[str, Any]:
        """What made the result. It holds nothing that identifies the patient."""
        return {
            "format": "material-decomposition-result",
            "version": 1,
            "software": f"MaterialDecomposition {VERSION}",
            "method": self.loaded.method.name,
            "weights": self.loaded.weights.fingerprint if self.loaded.weights else None,
            "calibration": self.calibration.to_dict(),
            "alignment": self.pair.alignment.record,
        }

    def run(self, progress: Callable[[int, int], None] = lambda done, total: None) -> Maps:
        kinds = [sitk.sitkUInt8 if quantity is VALID else sitk.sitkFloat32 for quantity in self.quantities]
        images = dict(zip(self.quantities, in_parallel(self.pair.grid.new_image, kinds), strict=True))
        for done, _ in enumerate(
            self.fill({quantity: voxels(image, writable=True) for quantity, image in images.items()}), 1
        ):
            progress(done, self.pair.layout.count)
        return Maps(
            self.pair, self.calibration, self.provenance, **{quantity.key: image for quantity, image in images.items()}
        )

    def fill(self, outputs: dict[Quantity, Array], order: Iterable[int] | None = None) -> Generator[int, None, None]:
        """Write into arrays on the low image's grid, yielding each slice as it is done. Closing it stops the work."""
        layout = self.pair.layout
        targets = {quantity: layout.slices(array) for quantity, array in outputs.items()}
        read = lru_cache(maxsize=2 * MOST_THREADS)(self._read)

        def fill_slice(index: int) -> int:
            for quantity, values in self._decompose(index, read).items():
                targets[quantity][index] = values
            return index

        first, *rest = range(layout.count) if order is None else order
        # The first is the one that somebody is waiting to see, so it has the processor to itself.
        yield fill_slice(first)
        yield from in_parallel(fill_slice, rest, _NETWORK_SLICES if self.loaded.method.is_network else None)

    def section(self, index: int, read: Callable[[int], tuple[Floats, Mask]] | None = None) -> Section:
        read, layout = read or self._read, self.pair.layout
        equivalents, _ = read(index)

        def neighbour(other: int) -> Floats:
            if not 0 <= other < layout.count or layout.slice_mm > _FARTHEST_NEIGHBOUR_MM:
                return equivalents
            values, lacking = read(other)
            return np.where(lacking, equivalents, values) if lacking.any() else values

        return Section(
            equivalents,
            self.calibration.ha_equivalent,
            pixel_mm=float(np.mean(layout.pixel_mm)),
            neighbours=lambda: (neighbour(index - 1), neighbour(index + 1)),
        )

    def _read(self, index: int) -> tuple[Floats, Mask]:
        one = self.pair.slice(index)
        return self.calibration.equivalents(one.hu), one.lacking

    def _decompose(self, index: int, read: Callable[[int], tuple[Floats, Mask]]) -> dict[Quantity, Array]:
        result = self.loaded.solve(self.section(index, read))
        total = mass_conservation(result.ha, result.iodine, result.soft_tissue)
        if not np.isfinite(total.sum()):
            raise DecompositionError(f"{self.loaded.method.label} gave values that are not finite on slice {index}.")
        maps = dict(zip(MAPS, (result.ha, result.iodine, result.soft_tissue, total), strict=True))
        if result.iodine_uncertainty is not None:
            maps[UNCERTAINTY] = result.iodine_uncertainty
        _, lacking = read(index)
        if lacking.any():
            for values in maps.values():
                np.copyto(values, 0, where=lacking)
        valid = ~lacking
        for doubt in (result.doubtful, self.pair.moved(index)):
            if doubt is not None:
                valid &= ~doubt
        return {**maps, VALID: valid}


def decompose(
    low: Source,
    high: Source | None = None,
    *,
    method: str | None = None,
    calibration: Calibration | str | PathLike[str] | None = None,
    energies: Sequence[str] | None = None,
    weights: Weights | str | PathLike[str] | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Maps:
    """Decompose two energy images into HA, iodine and soft tissue, on the low image's grid.

    `low` and `high` are SimpleITK images or paths; `low` alone is a study folder. Without
    `calibration` or `energies`, the calibration follows from the headers. Raises
    `DecompositionError`, with the reason, rather than give a result that may be wrong.
    """
    return Job(low, high, method=method, calibration=calibration, energies=energies, weights=weights).run(progress)
