"""Writes a result's folder."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from ..core.atomic import new_entries, require_free, require_not_foreign, require_not_inputs
from ..core.errors import DecompositionError
from ..core.parallel import in_parallel
from ..core.quantities import Quantity
from ..reading.dicom.series import Series
from .dicom.naming import SeriesNames
from .formats import FORMATS, require_format
from .map_file import write_map
from .progress import SharedProgress
from .record import PROVENANCE_FILE, own_entries, write_record

_IN_MEMORY_BYTES = 2**30
"""The maps that are computed or copied just to be written may take this much at a time."""


@dataclass(frozen=True)
class MapGroup:
    """Maps that are in memory together while they are written. `images` gives them, and may first compute them."""

    quantities: Sequence[Quantity]
    images: Callable[[], Mapping[Quantity, sitk.Image]]


def in_groups(
    quantities: Iterable[Quantity],
    images_of: Callable[[Sequence[Quantity]], Mapping[Quantity, sitk.Image]],
    size: Sequence[int],
    *,
    at_hand: Collection[Quantity] = (),
    least_bytes_per_voxel: int = 0,
) -> list[MapGroup]:
    """The maps of a volume of this `size` in their order, in groups whose new images fit in memory together.

    Those `at_hand` need none. However large the volume is, a group may take `least_bytes_per_voxel`.
    """
    allowed = max(_IN_MEMORY_BYTES / math.prod(size), least_bytes_per_voxel)
    groups: list[list[Quantity]] = []
    taken = math.inf
    for quantity in quantities:
        needed = 0 if quantity in at_hand else quantity.bytes_per_voxel
        if taken + needed > allowed:
            groups.append([])
            taken = 0
        groups[-1].append(quantity)
        taken += needed
    return [MapGroup(group, partial(images_of, group)) for group in groups]


def require_writable(folder: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> list[Path]:
    """Refuse a folder in which a new result would cost the user anything. Returns the earlier result's entries."""
    if not overwrite:
        require_free([folder / PROVENANCE_FILE])
    earlier = [folder / name for name in own_entries(folder)]
    require_not_foreign([folder / PROVENANCE_FILE], earlier)
    require_not_inputs(earlier, inputs)
    return earlier


def require_source(format: str, source: Series | None) -> None:
    """Refuse a DICOM format unless there is a study for it to join."""
    require_format(format)
    if FORMATS[format]:
        return
    if source is None:
        raise DecompositionError("DICOM can be written only from DICOM input, whose study it joins.")
    if not source.header.text("StudyInstanceUID"):
        raise DecompositionError(
            "The source series has no Study Instance UID, so there is no study to add the maps to."
        )


def write_results(
    folder: Path,
    groups: Sequence[MapGroup],
    provenance: dict[str, Any],
    source: Series | None,
    *,
    format: str,
    overwrite: bool,
    inputs: Iterable[Path] = (),
    others: Mapping[str, Callable[[Path], None]] | None = None,
    progress: Callable[[float], None] | None = None,
) -> None:
    """Write all maps or none. Overwriting removes what the earlier result records as its own, but no `inputs`.

    `others` names further files of the result, each with what writes it.

    `progress` gets the share that is written, after each file and DICOM slice, from one writing thread at a time.
    An exception from it stops the writing and is passed on; the folder is then as it was.
    """
    others = others or {}
    require_source(format, source)
    source_files = [frame.path for frame in source.frames] if source else []
    earlier = require_writable(folder, overwrite=overwrite, inputs=[*inputs, *source_files])
    names = [*(quantity.file_stem + FORMATS[format] for group in groups for quantity in group.quantities), *others]
    require_not_foreign([folder / name for name in names], earlier)
    shared = SharedProgress(progress, parts=len(names))
    series = SeriesNames(source, provenance["method"]) if source else None

    def write(images: Mapping[Quantity, sitk.Image], quantity: Quantity) -> None:
        path = draft / (quantity.file_stem + FORMATS[format])
        with shared.part() as report:
            write_map(path, images[quantity], quantity, provenance, series, format=format, report=report)

    with new_entries(folder, replacing=[path.name for path in earlier], overwrite=overwrite) as draft:
        with shared.writing(f"The maps could not be written to {folder}"):
            for group in groups:
                list(in_parallel(partial(write, group.images()), group.quantities))
            for name, write_other in others.items():
                with shared.part():
                    write_other(draft / name)
        write_record(draft, provenance)
