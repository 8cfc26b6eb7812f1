"""What a method reads in a phantom's inserts, also with a calibration that was fitted without them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array
from ..core.errors import DecompositionError
from ..core.grid import probe_indices
from ..core.quantities import HA, IODINE, SOFT_TISSUE, Quantity
from ..decomposition.job import Job
from ..maps.table import request
from ..measuring.figures import Statistics
from ..physics.calibration import Calibration
from .calibrate import PhantomScan
from .hardened import slice_masks
from .inserts import Content

Reading = dict[Quantity, Statistics]
"""Of iodine and of HA, in one insert."""

_LIGHTEST_METHOD = "ls-md"
_FEWEST_IODINE_LEVELS_LEFT = 3
"""Water counts as one. A line through only two points carries all their noise into the insert that it is tested on."""


@dataclass(frozen=True)
class Readings:
    """The readings by the insert's place in the scan's list, and the three maps of one slice that holds an insert."""

    inserts: dict[int, Reading]
    picture: dict[Quantity, Array]


class InsertReader:
    """Decomposes a few slices of each insert, spread along it, so that many calibrations can be tried."""

    def __init__(self, scan: PhantomScan) -> None:
        self._pair = scan.pair
        self._masks: list[dict[int, Array]] = []
        for insert in scan.inserts:
            labels = slice_masks(scan.pair, [insert])
            holding = np.flatnonzero(labels.any(axis=(1, 2)))
            self._masks.append({index: labels[index] > 0 for index in holding[probe_indices(len(holding))].tolist()})

    def read(self, job: Job, places: Sequence[int]) -> Readings:
        """Return what the job reads in the inserts at these places in the scan's list."""
        shape = self._pair.grid.size[::-1]
        volumes = {quantity: np.zeros(shape, np.float32) for quantity in (HA, IODINE, SOFT_TISSUE)}
        indices = sorted({index for place in places for index in self._masks[place]})
        measurement = job.measurement({quantity: np.zeros(shape, quantity.dtype) for quantity in job.stored})
        list(job.fill(measurement, [(request(quantity.key), one) for quantity, one in volumes.items()], indices))
        slices = {quantity: self._pair.layout.slices(volume) for quantity, volume in volumes.items()}

        def reading(masks: dict[int, Array]) -> Reading:
            return {
                quantity: Statistics.of(
                    np.concatenate([slices[quantity][index][mask] for index, mask in masks.items()])
                )
                for quantity in (IODINE, HA)
            }

        middle = indices[len(indices) // 2]
        picture = {quantity: values[middle].copy() for quantity, values in slices.items()}
        return Readings({place: reading(self._masks[place]) for place in places}, picture)

    def read_left_out(self, method: str, refits: Sequence["Refit"]) -> dict[int, Reading]:
        """Return each insert's reading, by its place, under the calibration that was fitted without it."""
        readings: dict[int, Reading] = {}
        for refit in refits:
            job = Job(self._pair, method=method, calibration=refit.calibration)
            readings |= self.read(job, refit.left_out).inserts
        return readings


@dataclass(frozen=True)
class Refit:
    """A calibration from the other inserts, and the places of those that it has not seen."""

    calibration: Calibration
    left_out: list[int]


def refits_of(scan: PhantomScan) -> list[Refit]:
    """Return a refit for each content that the fit can do without.

    Two segments of one content may be one rod, so both go.
    """
    contents = [insert.content for insert in scan.inserts]
    refits = []
    for content in dict.fromkeys(contents):
        if not _can_spare(content, set(contents) - {content}):
            continue
        others = replace(scan, inserts=[insert for insert in scan.inserts if insert.content != content])
        try:
            calibration = others.fit().calibration
            Job(scan.pair, method=_LIGHTEST_METHOD, calibration=calibration)
        except DecompositionError:
            # The other inserts give no calibration, or one that the scan's pixels contradict.
            continue
        refits.append(Refit(calibration, [place for place, one in enumerate(contents) if one == content]))
    return refits


def _can_spare(content: Content, others: set[Content]) -> bool:
    """Whether the other inserts still give the slope that this one would test."""
    left = [other.material for other in others]
    if content.material == "HA":
        return "HA" in left
    if content.material == "calcium":
        # HA's slopes come from calcium only where there is no HA, and then the resin takes up one rod.
        return "HA" in left or left.count("calcium") > 1
    return left.count("iodine") + left.count("water") >= _FEWEST_IODINE_LEVELS_LEFT
