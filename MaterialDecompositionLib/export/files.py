"""Writes a result's folder."""

import gzip
import json
import re
import shutil
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from ..core.atomic import new_entries, require_free
from ..core.errors import DecompositionError
from ..core.grid import Grid, voxels
from ..core.parallel import in_parallel
from ..core.quantities import RESULTS, VIRTUAL_NON_CONTRAST, Quantity
from ..reading.dicom.series import Series
from .formats import FORMATS, require_format

PROVENANCE_FILE = "provenance.json"

_NIFTI_HEADER_BYTES = 352
_STEMS = "|".join(quantity.file_stem for quantity in (*RESULTS, VIRTUAL_NON_CONTRAST))
_RESULT_NAME = re.compile(rf"({_STEMS}|mono-[\d.]+kev)(\.nrrd|\.nii\.gz)?")


def earlier_results(folder: Path) -> list[str]:
    """The names in a folder that a result of any format uses."""
    found = [path.name for path in folder.glob("*") if _RESULT_NAME.fullmatch(path.name)]
    if not (folder / PROVENANCE_FILE).exists():
        # Without our record beside it, a folder called "iodine" is somebody else's.
        found = [name for name in found if not (folder / name).is_dir()]
    return [*sorted(found), PROVENANCE_FILE]


def require_no_results(folder: Path) -> None:
    require_free(folder / name for name in earlier_results(folder))


def require_source(format: str, source: Series | None) -> None:
    require_format(format)
    if not FORMATS[format] and source is None:
        raise DecompositionError("DICOM can be written only from DICOM input, whose study it joins.")


def write_results(
    folder: Path,
    images: dict[Quantity, sitk.Image],
    provenance: dict[str, Any],
    source: Series | None,
    *,
    format: str,
    overwrite: bool,
) -> None:
    require_source(format, source)

    def write(numbered: tuple[int, Quantity]) -> None:
        number, quantity = numbered
        path, image = draft / (quantity.file_stem + FORMATS[format]), images[quantity]
        if format == "nrrd":
            _write_file(path, image, quantity, provenance)
        elif format == "nifti":
            _write_file(path.with_suffix(""), _unsheared(image, quantity), quantity, provenance)
            _compress(path.with_suffix(""), path)
        elif source and format == "dicom":
            from .dicom.ct_series import write_ct_series

            write_ct_series(path, image, quantity, provenance, source, number)
        elif source:
            from .dicom.parametric_map import write_parametric_map

            write_parametric_map(path, _unsheared(image, quantity), quantity, provenance, source, number)

    with new_entries(folder, replacing=earlier_results(folder), overwrite=overwrite) as draft:
        # highdicom holds three copies of a map while it writes one.
        list(in_parallel(write, enumerate(images), 1 if format == "parametric-map" else None))
        (draft / PROVENANCE_FILE).write_text(json.dumps(provenance, indent=2) + "\n", encoding="utf-8")


def _write_file(path: Path, image: sitk.Image, quantity: Quantity, provenance: dict[str, Any]) -> None:
    image.SetMetaData("MaterialDecomposition.Quantity", quantity.heading)
    image.SetMetaData("MaterialDecomposition.Provenance", json.dumps(provenance))
    image.SetMetaData("ITK_FileNotes", f"{quantity.heading}, {provenance['method']}, {provenance['software']}"[:79])
    problem = OSError(f"{path.name} could not be written; the disk may be full.")
    try:
        sitk.WriteImage(image, path)
    except RuntimeError as error:
        raise problem from error
    # ITK's writers do not all notice a full disk.
    header_bytes = _NIFTI_HEADER_BYTES if path.suffix == ".nii" else _nrrd_header_bytes(path)
    if path.stat().st_size < header_bytes + voxels(image).nbytes:
        raise problem


def _nrrd_header_bytes(path: Path) -> int:
    with path.open("rb") as file:
        return sum(map(len, iter(lambda: file.readline() or b"\n", b"\n"))) + 1


def _compress(plain: Path, path: Path) -> None:
    """ITK's own compression cannot be set to the fast level."""
    with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=1) as target:
        shutil.copyfileobj(source, target, 2**22)
    plain.unlink()


def _unsheared(image: sitk.Image, quantity: Quantity) -> sitk.Image:
    """For formats whose readers assume perpendicular axes."""
    grid = Grid.of(image)
    if not grid.is_sheared:
        return image
    # The nearest voxel keeps every value paired with its own entry in the validity mask.
    return grid.upright().resample(
        image, interpolator=sitk.sitkNearestNeighbor, outside=-1000 * (quantity.unit == "HU")
    )
