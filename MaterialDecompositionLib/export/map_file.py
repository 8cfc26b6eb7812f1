"""Writes one map in any of the formats."""

import gzip
import itertools
import json
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from ..core.grid import Grid, voxels
from ..core.quantities import Quantity
from ..reading.paths import itk_path
from .dicom.naming import SeriesNames
from .progress import Report

_NIFTI_HEADER_BYTES = 352
_NIFTI_DESCRIPTION_CHARACTERS = 79
_COMPRESSED_AT_ONCE_BYTES = 2**22


def write_map(
    path: Path,
    image: sitk.Image,
    quantity: Quantity,
    provenance: dict[str, Any],
    names: SeriesNames | None,
    *,
    format: str,
    report: Report,
) -> None:
    """Write one map to `path` in this format. The DICOM formats make a folder of `path`, and need `names`."""
    if format == "nrrd":
        _write_file(path, image, quantity, provenance)
    elif format == "nifti":
        _write_file(path.with_suffix(""), _unsheared(image, quantity), quantity, provenance)
        _compress(path.with_suffix(""), path, report)
    elif names and format == "dicom":
        from .dicom.ct_series import write_ct_series

        write_ct_series(path, image, quantity, provenance, names, report)
    elif names:
        from .dicom.parametric_map import write_parametric_map

        write_parametric_map(path, _unsheared(image, quantity), quantity, provenance, names, report)


def _write_file(path: Path, image: sitk.Image, quantity: Quantity, provenance: dict[str, Any]) -> None:
    image.SetMetaData("MaterialDecomposition.Quantity", quantity.heading)
    image.SetMetaData("MaterialDecomposition.Provenance", json.dumps(provenance))
    description = f"{quantity.heading}, {provenance['method']}, {provenance['software']}"
    image.SetMetaData("ITK_FileNotes", description[:_NIFTI_DESCRIPTION_CHARACTERS])
    problem = OSError(f"{path.name} could not be written; the disk may be full.")
    try:
        sitk.WriteImage(image, itk_path(path))
    except RuntimeError as error:
        raise problem from error
    # ITK's writers do not all notice a full disk.
    header_bytes = _NIFTI_HEADER_BYTES if path.suffix == ".nii" else _nrrd_header_bytes(path)
    if path.stat().st_size < header_bytes + voxels(image).nbytes:
        raise problem


def _nrrd_header_bytes(path: Path) -> int:
    """Up to and with the empty line that ends the header."""
    with path.open("rb") as file:
        return sum(map(len, itertools.takewhile(lambda line: line != b"\n", file))) + 1


def _compress(plain: Path, path: Path, report: Report) -> None:
    """ITK's own compression cannot be set to the fast level."""
    size = plain.stat().st_size
    with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=1) as target:
        while chunk := source.read(_COMPRESSED_AT_ONCE_BYTES):
            target.write(chunk)
            report(source.tell() / size)
    plain.unlink()


def _unsheared(image: sitk.Image, quantity: Quantity) -> sitk.Image:
    """For formats whose readers assume perpendicular axes."""
    grid = Grid.of(image)
    if not grid.is_sheared:
        return image
    # The nearest voxel keeps every value paired with its own entry in the validity mask.
    return grid.upright().resample(image, interpolator=sitk.sitkNearestNeighbor, outside=quantity.blank)
