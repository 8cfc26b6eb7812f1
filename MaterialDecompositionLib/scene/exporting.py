"""Writes a result in the scene to a folder."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import slicer

from ..core.arrays import Array
from ..core.grid import Grid
from ..decomposition.stored import beside_the_maps
from ..export.files import require_source, write_results
from ..maps.table import record_of
from ..reading.dicom.series import find_series
from ..reading.dicom.stack import layout
from .bone import follow
from .inputs import LoadedVolume, source_files
from .measurements import measurement_of
from .result import Result
from .steps import Steps, in_background
from .volumes import grid_of, image_from


def exporting(result: Result, folder: str | PathLike[str], *, format: str, overwrite: bool = False) -> Steps[None]:
    """The maps, and the derived images that have been made, in the scan's own patient coordinates."""
    source = next(iter(LoadedVolume.of(result.low).sampled), None) if result.low else None
    require_source(format, source)
    follow(result)
    volumes = result.volumes | {one.quantity: node for one, node in result.derived if node.GetSaveWithScene()}
    arrays = {quantity: slicer.util.arrayFromVolume(node) for quantity, node in volumes.items()}
    measurement = measurement_of(result)
    own_grid, provenance = grid_of(result.iodine), result.provenance | record_of(one for one, _ in result.derived)
    files = source_files(result.low) if source and result.low.GetParentTransformNode() else []
    stored = [node.GetStorageNode() for node in (result.low, result.high) if node]
    inputs = [Path(storage.GetFileName()) for storage in stored if storage and storage.GetFileName()]

    def write() -> None:
        grid, order = _true_places(files, own_grid)
        images = {quantity: image_from(array[order], grid) for quantity, array in arrays.items()}
        placed = replace(
            measurement, grid=grid, volumes={one: array[order] for one, array in measurement.volumes.items()}
        )
        write_results(
            Path(folder),
            images,
            provenance,
            source,
            format=format,
            overwrite=overwrite,
            inputs=inputs,
            others=beside_the_maps(placed),
        )

    yield from in_background(write)


def _true_places(files: list[Path], grid: Grid) -> tuple[Grid, Array | slice]:
    """The grid that the files describe, and the node's slice for each of its slices.

    Slicer loads a tilted or unevenly spaced series as a regular volume under a transform, so the
    node's own geometry is not the patient's.
    """
    if len(files) != grid.size[2]:
        return grid, slice(None)
    frames, true_grid, places = layout(find_series(files)[0])
    if true_grid.size[:2] != grid.size[:2] or len(frames) != len(files):
        return grid, slice(None)
    in_node = {path: index for index, path in enumerate(files)}
    nearest = np.abs(places - np.arange(true_grid.size[2])[:, None]).argmin(axis=1)
    return true_grid, np.array([in_node[frames[index].path] for index in nearest])
