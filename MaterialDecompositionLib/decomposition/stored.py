"""The part of a saved result from which any map can be derived later."""

import dataclasses
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ..core.errors import DecompositionError
from ..core.grid import Grid
from ..core.quantities import BONE, UNCERTAINTY, Quantity
from ..export.formats import FORMATS
from ..export.record import PROVENANCE_FILE, read_record
from ..maps.table import requests
from ..methods.table import METHODS, Method, method_named
from ..reading.scan import read_volume
from .measurement import Measurement, stored_by

MEASUREMENT_FILE = "measurement.npz"
RESULT_VERSION = 2
_GRID = "grid.json"


def beside_the_maps(measurement: Measurement) -> dict[str, Callable[[Path], None]]:
    """The file of the measurement's volumes, with what writes it. None if the standard maps are all of them."""
    volumes = [one for one in (*stored_by(measurement.method), BONE) if one in measurement.volumes]
    standard = {one.quantity for one in requests(measurement.method)}
    if standard.issuperset(volumes):
        return {}
    return {MEASUREMENT_FILE: lambda path: _write(path, measurement, volumes)}


def _write(path: Path, measurement: Measurement, quantities: list[Quantity]) -> None:
    """A NumPy archive with no pickle: the volumes by their keys, and their grid as JSON."""
    grid = np.frombuffer(json.dumps(dataclasses.asdict(measurement.grid)).encode(), np.uint8)
    entries: dict[str, Any] = {_GRID: grid, **{one.key: measurement.volumes[one] for one in quantities}}
    np.savez(path, **entries)


def read_result(folder: Path) -> tuple[dict[str, Any], dict[Quantity, sitk.Image]]:
    """A saved result's provenance, and the volumes that its maps follow from."""
    provenance = read_record(folder)
    if provenance is None:
        raise DecompositionError(f"{folder} holds no result: it lacks a {PROVENANCE_FILE} of this product.")
    if provenance["version"] > RESULT_VERSION:
        raise DecompositionError(
            f"{folder} has format version {provenance['version']}, and this release reads up to {RESULT_VERSION}."
        )
    listed, method = provenance.pop("files", {}), method_named(provenance["method"])
    if MEASUREMENT_FILE in listed:
        return provenance, _from_archive(folder / MEASUREMENT_FILE, method)
    return provenance, _from_maps(folder)


def _from_archive(path: Path, method: Method) -> dict[Quantity, sitk.Image]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            grid = Grid(**{name: tuple(values) for name, values in json.loads(archive[_GRID].tobytes()).items()})
            wanted = [one for one in (*stored_by(method), BONE) if one.key in archive]
            return {one: grid.place(sitk.GetImageFromArray(archive[one.key])) for one in wanted}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise DecompositionError(f"{path} is missing or damaged.") from error


def _from_maps(folder: Path) -> dict[Quantity, sitk.Image]:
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
    return images
