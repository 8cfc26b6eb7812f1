"""Writes a result in the scene to a folder."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import SimpleITK as sitk
import slicer

from ..core.quantities import Quantity
from ..decomposition.stored import beside_the_maps
from ..export.files import in_groups, require_source, write_results
from ..maps.table import record_of
from .bone import follow
from .measurements import measurement_of
from .motion import motion_of
from .result import Result
from .source import source_finder
from .steps import Report, Steps, with_progress
from .volumes import image_from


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

        def copies(quantities: Sequence[Quantity]) -> dict[Quantity, sitk.Image]:
            return {quantity: image_from(arrays[quantity][source.order], source.grid) for quantity in quantities}

        write_results(
            Path(folder),
            in_groups(arrays, copies, source.grid.size),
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
