"""The part of a saved result from which any map can be derived later."""

import dataclasses
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import DecompositionError
from ..core.grid import Grid, voxels
from ..core.quantities import BONE, IODINE, UNCERTAINTY, Quantity
from ..export.formats import FORMATS
from ..export.record import PROVENANCE_FILE, read_record
from ..maps.table import requests
from ..methods.table import METHODS, Method, method_named
from ..motion.field import Field
from ..reading.scan import read_volume
from .measurement import Measurement, stored_by

MEASUREMENT_FILE = "measurement.npz"
MOTION_FILE = "motion.npz"
RESULT_VERSION = 2
_GRID, _DISPLACEMENTS = "grid.json", "displacements_mm"


def beside_the_maps(measurement: Measurement, motion: Field | None = None) -> dict[str, Callable[[Path], None]]:
    """The result's further files, with what writes each.

    The measurement's volumes need none if the standard maps are all of them. `motion` is what alignment removed.
    """
    volumes = {
        one: measurement.volumes[one] for one in (*stored_by(measurement.method), BONE) if one in measurement.volumes
    }
    files: dict[str, Callable[[Path], None]] = {}
    if not {one.quantity for one in requests(measurement.method)}.issuperset(volumes):
        files[MEASUREMENT_FILE] = partial(_write, measurement.grid, {one.key: volumes[one] for one in volumes})
    if motion:
        files[MOTION_FILE] = partial(_write, motion.grid, {_DISPLACEMENTS: motion.displacements_mm})
    return files


def _write(grid: Grid, volumes: dict[str, Array], path: Path) -> None:
    """A NumPy archive with no pickle: the volumes by their names, and their grid as JSON."""
    entries: dict[str, Any] = {_GRID: np.frombuffer(json.dumps(dataclasses.asdict(grid)).encode(), np.uint8), **volumes}
    np.savez(path, **entries)


def read_result(folder: Path) -> tuple[dict[str, Any], Grid, dict[Quantity, Array], Field | None]:
    """A saved result's provenance and grid, the volumes that its maps follow from, and the motion that was removed."""
    provenance = read_record(folder)
    if provenance is None:
        raise DecompositionError(f"{folder} holds no result: it lacks a {PROVENANCE_FILE} of this product.")
    if provenance["version"] > RESULT_VERSION:
        raise DecompositionError(
            f"{folder} has format version {provenance['version']}, and this release reads up to {RESULT_VERSION}."
        )
    listed, method = provenance.pop("files", {}), method_named(provenance["method"])
    stored = _from_archive(folder / MEASUREMENT_FILE, method) if MEASUREMENT_FILE in listed else _from_maps(folder)
    if MOTION_FILE not in listed:
        return provenance, *stored, None
    with _opened(folder / MOTION_FILE) as (grid, archive):
        return provenance, *stored, Field(archive[_DISPLACEMENTS], grid)


def _from_archive(path: Path, method: Method) -> tuple[Grid, dict[Quantity, Array]]:
    with _opened(path) as (grid, archive):
        return grid, {one: archive[one.key] for one in (*stored_by(method), BONE) if one.key in archive}


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Grid, Mapping[str, Array]]]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            grid = Grid(**{name: tuple(values) for name, values in json.loads(archive[_GRID].tobytes()).items()})
            yield grid, archive
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise DecompositionError(f"{path} is missing or damaged.") from error


def _from_maps(folder: Path) -> tuple[Grid, dict[Quantity, Array]]:
    """For LS-MD, and for results from before release 0.3.0."""
    images = {}
    for quantity in (*stored_by(METHODS["ls-md"]), UNCERTAINTY):
        paths = [
            path
            for suffix in filter(None, FORMATS.values())
            if (path := folder / (quantity.file_stem + suffix)).is_file()
        ]
        if paths:
            images[quantity] = read_volume(paths[0])
        elif quantity is not UNCERTAINTY:
            raise DecompositionError(
                f"{folder} has neither a {MEASUREMENT_FILE} nor {quantity.file_stem} as NRRD or NIfTI."
            )
    return Grid.of(images[IODINE]), {quantity: voxels(image) for quantity, image in images.items()}
