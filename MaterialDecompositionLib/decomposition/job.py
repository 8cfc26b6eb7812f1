"""Read, check the pair, calibrate, and measure slice by slice. Every interface goes through here."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from functools import cache, partial
from os import PathLike
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import DecompositionError
from ..core.grid import voxels
from ..core.limits import require_room
from ..core.parallel import cores, in_parallel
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
from ..core.version import VERSION
from ..export.record import RESULT_FORMAT
from ..maps import bone as bone_mask
from ..maps.coding import encode
from ..maps.surroundings import Flag, flags_of
from ..methods.channels import channels_of
from ..methods.loading import load_method
from ..methods.slices import Channels, Densities, ScannedSlice
from ..motion.progress import OnShare, unheard
from ..networks.inputs import quiet_weight
from ..networks.stored import Weights
from ..pair.calibrating import check_choice, for_body
from ..pair.checks import require_plausible
from ..pair.prepared import PreparedPair, read_pair
from ..physics.calibration import Calibration
from ..reading.scan import Source
from .calibrating import calibrated
from .measurement import CODED, Measurement, Outputs, stored_by
from .result import BoneSource, Maps, Progress
from .stored import RESULT_VERSION

_MOST_NETWORK_SLICES = 4
"""At once. Each holds its network's features in memory, and torch's own threads use any further cores."""


class Job:
    """A decomposition that has passed every check, and that can fill in any slice in any order.

    Its options are those of `decompose`.
    """

    def __init__(
        self,
        low: Source | PreparedPair,
        high: Source | None = None,
        *,
        method: str | None = None,
        calibration: Calibration | str | PathLike[str] | None = None,
        energies: Sequence[str] | None = None,
        weights: Weights | str | PathLike[str] | None = None,
        bone: BoneSource | None = None,
        same_object: bool = False,
        on_alignment: OnShare = unheard,
    ) -> None:
        self.loaded = load_method(method, weights)
        if calibration is not None and not isinstance(calibration, Calibration):
            calibration = Calibration.load(calibration)
        scans = (low.low, low.high) if isinstance(low, PreparedPair) else read_pair(low, high, same_object=same_object)
        adapted_with = self.loaded.weights.calibration if self.loaded.weights else None
        require_room(scans[0].image.GetSize(), input_bytes_per_voxel=0)

        @cache
        def prepare() -> PreparedPair:
            return low if isinstance(low, PreparedPair) else PreparedPair(*scans, on_alignment=on_alignment)

        # What the headers rule out is refused before the wait for a registration.
        chosen = check_choice(*scans, calibration, energies, adapted_with=adapted_with, prepare=prepare)
        self.pair = prepare()
        self._given_bone = None if bone is None else bone_mask.read_bone(bone, self.pair.grid)
        # Slopes that a user wrote down or worked out say nothing of the rays that they hold for. A phantom's do.
        is_fixed = calibration is not None and not calibration.is_from_phantom
        chosen = calibration or chosen
        require_plausible(self.pair.probes(), chosen if is_fixed else for_body(chosen, self.pair))
        self.scan, self._calibration_record = calibrated(self.pair, chosen, self.loaded, is_fixed=is_fixed)
        self.calibration = self.scan.pair.calibration
        self._bone = bone_mask.BoneFinder(self.scan.pair)

    @property
    def stored(self) -> tuple[Quantity, ...]:
        """The volumes that `fill` needs."""
        return tuple(dict.fromkeys([*stored_by(self.loaded.method), *([] if self._given_bone is None else [BONE])]))

    @property
    def provenance(self) -> dict[str, Any]:
        """What made the result. It holds nothing that identifies the patient."""
        found_by = f"{bone_mask.NETWORK} {bone_mask.fingerprint()}"
        return {
            "format": RESULT_FORMAT,
            "version": RESULT_VERSION,
            "software": f"MaterialDecomposition {VERSION}",
            "method": self.loaded.method.name,
            "weights": self.loaded.weights.fingerprint if self.loaded.weights else None,
            "bone": found_by if self._given_bone is None else bone_mask.GIVEN,
            **self._calibration_record,
            **self.pair.record,
        }

    def measurement(self, volumes: Mapping[Quantity, Array]) -> Measurement:
        """Of arrays on the low image's grid, one for each of `stored`."""
        return Measurement(self.loaded.method, self.calibration, self.pair.grid, volumes)

    def run(self, progress: Progress = lambda done, total: None) -> Maps:
        """Measure every slice. `progress` gets the number of slices that are done, and of all."""
        grid = self.pair.grid
        images = grid.blank_images([quantity for quantity in self.stored if quantity not in CODED])
        # NumPy gets its memory from the system in a fraction of the time that SimpleITK takes.
        volumes = {
            one: voxels(images[one], writable=True) if one in images else np.empty(grid.size[::-1], one.dtype)
            for one in self.stored
        }
        measurement = self.measurement(volumes)
        for done, _ in enumerate(self.fill(measurement), 1):
            progress(done, self.pair.layout.count)
        return Maps(measurement, self.provenance, images, self.pair, self.pair.alignment.field)

    def fill(
        self, measurement: Measurement, maps: Outputs = (), order: Iterable[int] | None = None
    ) -> Generator[int, None, None]:
        """Measure, and compute `maps` as well, yielding each slice as it is done. Closing it stops the work."""
        layout = self.pair.layout

        def fill_slice(index: int) -> int:
            for quantity, values in self._measure(index).items():
                layout.slices(measurement.volumes[quantity])[index] = values
            return measurement.fill_slice(maps, index)

        indices = list(range(layout.count) if order is None else order)
        try:
            if order is not None:
                # The first is the one that somebody is waiting to see, so it has the processor to itself.
                yield fill_slice(indices.pop(0))
            threads = min(cores(), _MOST_NETWORK_SLICES) if self.loaded.method.needs_torch else cores()
            yield from in_parallel(fill_slice, indices, threads)
        finally:
            self.scan.pair.forget()

    def scanned_slice(self, index: int) -> ScannedSlice:
        """What the method is given."""
        pair = self.scan.pair
        return ScannedSlice(
            pair.read(index).equivalents,
            self.calibration.ha_equivalent,
            pixel_mm=float(np.mean(pair.layout.pixel_mm)),
            beside=partial(pair.beside, index, source=pair.read),
            halved_beside=partial(pair.beside, index, source=pair.halved),
        )

    def _measure(self, index: int) -> dict[Quantity, Array]:
        scanned, method = self.scanned_slice(index), self.loaded.method
        solved = self.loaded.solve(scanned)
        results = (
            [solved.equivalents] if isinstance(solved, Channels) else [solved.ha, solved.iodine, solved.soft_tissue]
        )
        if not all(np.isfinite(values.sum()) for values in results):
            raise DecompositionError(f"{method.label} gave values that are not finite on slice {index}.")
        stored = self._of_channels(solved, index) if isinstance(solved, Channels) else self._of_densities(solved, index)
        if not method.keeps_noise:
            channels = (
                solved.equivalents
                if isinstance(solved, Channels)
                else channels_of(solved, method, scanned.ha_equivalent)
            )
            iodine, water = scanned.equivalents - channels
            stored[CODED_DETAIL] = encode(water + quiet_weight(scanned.noise) * iodine, CODED_DETAIL)
        if self._given_bone is not None:
            stored[BONE] = self.pair.layout.slices(voxels(self._given_bone))[index]
        elif method.only_measures:
            stored[BONE] = self._bone.mask(index) & ~self.scan.pair.read(index).lacking
        return stored

    def _of_channels(self, channels: Channels, index: int) -> dict[Quantity, Array]:
        iodine, water = self.scan.without_hardening(channels.equivalents, index)
        flags, moved = flags_of(self.scan.pair, index), self.pair.alignment.moved(index)
        values = {CODED_IODINE: iodine, CODED_WATER: water, NOISE: channels.iodine_sd}
        coded = {quantity: encode(one, quantity) for quantity, one in values.items()}
        return coded | {FLAGS: flags if moved is None else flags | moved * np.uint8(Flag.MOVED)}

    def _of_densities(self, densities: Densities, index: int) -> dict[Quantity, Array]:
        stored = {HA: densities.ha, IODINE: densities.iodine, SOFT_TISSUE: densities.soft_tissue}
        lacking = self.scan.pair.read(index).lacking
        if lacking.any():
            for values in stored.values():
                np.copyto(values, 0, where=lacking)
        valid = ~lacking
        for doubt in (densities.doubtful, self.pair.alignment.moved(index)):
            if doubt is not None:
                valid &= ~doubt
        return {**stored, VALID: valid}


def decompose(
    low: Source,
    high: Source | None = None,
    *,
    method: str | None = None,
    calibration: Calibration | str | PathLike[str] | None = None,
    energies: Sequence[str] | None = None,
    weights: Weights | str | PathLike[str] | None = None,
    bone: BoneSource | None = None,
    same_object: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
    on_alignment: OnShare = unheard,
) -> Maps:
    """Decompose two energy images into HA, iodine and soft tissue, on the low image's grid.

    `low` and `high` are SimpleITK images or paths; `low` alone is a study folder. `method` is a name from the table of
    methods, and `weights` a file made by `adapt` or `train`. Without `calibration` or `energies`, the calibration
    follows from the headers. `bone` is a label map or its path, in place of the bone mask that would be found.
    `same_object` accepts a phantom's two scans although their patient IDs or dates differ. `progress` gets the number
    of slices that are done, and of all. If the patient moved between the two images, `on_alignment` gets the share of
    the correction that is done. Either stops the work by raising.

    Raises `DecompositionError`, with the reason, rather than give a result that may be wrong.
    """
    job = Job(
        low,
        high,
        method=method,
        calibration=calibration,
        energies=energies,
        weights=weights,
        bone=bone,
        same_object=same_object,
        on_alignment=on_alignment,
    )
    return job.run(progress)
