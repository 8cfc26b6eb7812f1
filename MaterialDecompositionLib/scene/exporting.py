"""Writes a result in the scene to a folder."""

from functools import partial
from os import PathLike
from pathlib import Path

import SimpleITK as sitk
import slicer

from ..core.quantities import Quantity
from ..decomposition.stored import beside_the_maps
from ..export.files import MapGroup, require_source, write_results
from ..maps.table import record_of
from .bone import follow
from .measurements import measurement_of
from .motion import motion_of
from .result import Result
from .source import source_finder
from .steps import Report, Steps, with_progress
from .volumes import image_from

_COPIED_AT_ONCE_BYTES = 700 * 2**20
"""A map is copied to be written. Two maps of 300 slices fit in this."""


def exporting(result: Result, folder: str | PathLike[str], *, format: str, overwrite: bool = False) -> Steps[None]:
    """The whole result, with the derived maps that have been made, in the scan's own patient coordinates."""
    follow(result)
    derived = [(one, node) for one, node in result.derived if node.GetSaveWithScene()]
    volumes = result.volumes | {one.quantity: node for one, node in derived}
    arrays = {quantity: slicer.util.arrayFromVolume(node) for quantity, node in volumes.items()}
    measurement, find_source = measurement_of(result), source_finder(result)
    motion = motion_of(result)
    provenance = result.provenance | record_of(one for one, _ in derived)
    stored = [node.GetStorageNode() for node in (result.low, result.high) if node]
    inputs = [Path(storage.GetFileName()) for storage in stored if storage and storage.GetFileName()]

    def write(report: Report) -> None:
        source = find_source()
        require_source(format, source.series)

        def copies(quantities: list[Quantity]) -> dict[Quantity, sitk.Image]:
            return {quantity: image_from(arrays[quantity][source.order], source.grid) for quantity in quantities}

        at_once = max(_COPIED_AT_ONCE_BYTES // max(array.nbytes for array in arrays.values()), 1)
        parts = [list(arrays)[first : first + at_once] for first in range(0, len(arrays), at_once)]
        write_results(
            Path(folder),
            [MapGroup(part, partial(copies, part)) for part in parts],
            provenance,
            source.series,
            format=format,
            overwrite=overwrite,
            inputs=inputs,
            others=beside_the_maps(
                source.placed(measurement), motion and source.placed_motion(motion, measurement.grid)
            ),
            progress=report,
        )

    yield from with_progress(write, writes_files=True)
