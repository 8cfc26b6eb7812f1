"""Takes out of a phantom's inserts the beam hardening that they cause one another."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..core.grid import probe_indices
from ..pair.calibrated import CalibratedPair
from ..pair.hardening import Hardening
from ..pair.prepared import PreparedPair
from ..physics.calibration import Calibration
from .inserts import Insert


def hardening_of(pair: PreparedPair, calibration: Calibration) -> Hardening | None:
    """Return the scan's beam hardening, or None for monoenergetic images and slices that the rays did not lie in."""
    return (
        Hardening(CalibratedPair(pair, calibration)) if calibration.depends_on_size and pair.layout.is_axial else None
    )


def without_hardening(inserts: list[Insert], pair: PreparedPair, energies: tuple[str, str]) -> list[Insert]:
    """Return the inserts with the CT numbers of a body of the phantom's size, rather than those among dense rods."""
    physics = Calibration.for_energies(*energies, diameter_mm=pair.sizes.median_mm)
    physics.require_separable()
    hardening = hardening_of(pair, physics)
    if hardening is None:
        return inserts
    to_hu, corrected = np.linalg.inv(physics.equivalent_basis), []
    for insert in inserts:
        masks, changes = slice_masks(pair, [insert]) > 0, []
        holding = np.flatnonzero(masks.any(axis=(1, 2)))
        for index in holding[probe_indices(len(holding))].tolist():
            scanned = physics.equivalents(pair.slice(index).hu)
            changes.append((hardening.removed_from(scanned, index) - scanned)[:, masks[index]].mean(axis=1))
        low, high = (insert.hu + to_hu @ np.mean(changes, axis=0)).tolist()
        corrected.append(replace(insert, hu=(low, high)))
    return corrected


def slice_masks(pair: PreparedPair, inserts: list[Insert]) -> Array:
    """Return a label map, by the layout's slices, that holds each insert's number from 1."""
    labels = np.zeros(pair.grid.size[::-1], np.uint8)
    for number, insert in enumerate(inserts, 1):
        labels[insert.region.box][insert.region.mask] = number
    return pair.layout.slices(labels)
