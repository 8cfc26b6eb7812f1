"""Two volumes, checked and on one grid."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.errors import DecompositionError
from ..core.grid import Grid, probe_indices, voxels
from ..motion.alignment import align
from ..motion.gaps import Gaps
from ..motion.progress import OnShare, unheard
from ..physics.energy import shares_exposure
from ..physics.materials import AIR_HU
from ..reading.coverage import lacks_data
from ..reading.dicom.acquisition import require_one_acquisition
from ..reading.dicom.study import Study
from ..reading.scan import Scan, Source, read_scan
from . import checks
from .layout import Layout
from .size_profile import SizeProfile, size_profile
from .spectral_data import clipping_limits, copied

_GLANCE_STEP_PX, _LOWEST_DATA_HU = 8, -1500
"""A slice has data if, among every so many of its pixels, one lies above this."""


@dataclass(frozen=True)
class PairSlice:
    """One slice of both energies, and where either has no data."""

    hu: Floats
    """(low, high), with air wherever there is no data, or a nearby slice in the gaps that alignment leaves."""
    lacking: Mask


def read_pair(low: Source, high: Source | None = None, *, same_object: bool = False) -> tuple[Scan, Scan]:
    """Read two volumes of one acquisition. `low` alone is a study folder, in which the pair is found.

    `same_object` says that the two show one phantom, although their patient IDs or dates differ.
    """
    if high is None:
        if not isinstance(low, str | PathLike):
            raise DecompositionError("Give a low and a high volume, or the path of a study folder.")
        low, high = Study.scan(low).only_pair()
    first, second = read_scan(low), read_scan(high)
    if same_object:
        first, second = replace(first, same_object=True), replace(second, same_object=True)
    require_one_acquisition(first, second, same_object=first.same_object and second.same_object)
    checks.require_hounsfield(voxels(first.image), "low")
    checks.require_hounsfield(voxels(second.image), "high")
    checks.require_one_scale(voxels(first.image), voxels(second.image))
    if first.image.GetSize() == second.image.GetSize():
        checks.require_distinct(voxels(first.image), voxels(second.image))
    return first, second


class PreparedPair:
    """`on_alignment` gets the share of a registration that is done, if one is needed, and stops it by raising."""

    def __init__(self, low: Scan, high: Scan, *, on_alignment: OnShare = unheard) -> None:
        self.low, self.high = low, high
        self.grid = Grid.of(low.image)
        self.layout = Layout(self.grid)
        energy = low.classification.energy
        one_exposure = energy is not None and shares_exposure(energy)
        self.alignment = align(low.image, high.image, self.layout, one_exposure=one_exposure, report=on_alignment)
        self._volumes = [self.layout.slices(voxels(image)) for image in (low.image, self.alignment.high)]
        self._gaps = Gaps(self._volumes[1], self.alignment.displaced, resampled=self.alignment.resampled)
        self._limits = clipping_limits(voxels(low.image), voxels(high.image))

    @property
    def files(self) -> list[Path]:
        """The files that the two volumes were read from."""
        return self.low.files + self.high.files

    @property
    def record(self) -> dict[str, Any]:
        """The pair's entries in a result's provenance."""
        return {"alignment": self.alignment.record, "same_object": self.low.same_object}

    def slice(self, index: int) -> PairSlice:
        """One of the layout's slices in HU, with what is missing, clipped or copied marked as lacking."""
        hu = np.stack([volume[index] for volume in self._volumes], dtype=np.float32)
        gaps = self._gaps.fill(hu, self._volumes, index)
        lacking = lacks_data(*hu)
        if (copy := copied(*hu)) is not None:
            lacking |= copy
        for image, (floor, ceiling) in zip(hu, self._limits, strict=True):
            if np.isfinite([floor, ceiling]).any():
                lacking |= (image <= floor) | (image >= ceiling)
        if lacking.any():
            for image in hu:
                np.putmask(image, lacking, AIR_HU)
        return PairSlice(hu, lacking if gaps is None else lacking | gaps)

    def probes(self) -> Floats:
        """A few slices that have data, as (energy, slice, row, column) with NaN for no data."""
        tops = self._volumes[1][:, ::_GLANCE_STEP_PX, ::_GLANCE_STEP_PX].max(axis=(1, 2))
        covered = np.flatnonzero(tops > _LOWEST_DATA_HU).tolist() or [0]
        slices = [self.slice(covered[index]) for index in probe_indices(len(covered))]
        return np.stack([np.where(one.lacking, np.float32(np.nan), one.hu) for one in slices], axis=1)

    @cached_property
    def sizes(self) -> SizeProfile:
        """The body's diameters in the low image, which has the larger field of view on a dual-source scanner."""
        return size_profile(self.low, self.layout)
