"""Writes a result's folder."""

import gzip
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from ..core.atomic import new_entries, require_free, require_not_foreign, require_not_inputs
from ..core.errors import DecompositionError
from ..core.grid import Grid, voxels
from ..core.parallel import in_parallel
from ..core.quantities import Quantity
from ..reading.dicom.series import Series
from ..reading.paths import itk_path
from .formats import FORMATS, require_format
from .progress import Report, SharedProgress
from .record import PROVENANCE_FILE, own_entries, write_record

_NIFTI_HEADER_BYTES = 352
_COMPRESSED_AT_ONCE_BYTES = 2**22


def require_writable(folder: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> list[Path]:
    """Refuse a folder in which a new result would cost the user anything. Returns the earlier result's entries."""
    if not overwrite:
        require_free([folder / PROVENANCE_FILE])
    earlier = [folder / name for name in own_entries(folder)]
    require_not_foreign([folder / PROVENANCE_FILE], earlier)
    require_not_inputs(earlier, inputs)
    return earlier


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
    inputs: Iterable[Path] = (),
    others: Mapping[str, Callable[[Path], None]] | None = None,
    progress: Callable[[float], None] | None = None,
) -> None:
    """Write all images or none. Overwriting removes what the earlier result records as its own, but no `inputs`.

    `others` names further files of the result, each with what writes it.

    `progress` gets the share that is written, after each file and DICOM slice, from one writing thread at a time.
    An exception from it stops the writing and is passed on; the folder is then as it was.
    """
    others = others or {}
    require_source(format, source)
    source_files = [frame.path for frame in source.frames] if source else []
    earlier = require_writable(folder, overwrite=overwrite, inputs=[*inputs, *source_files])
    names = [*(quantity.file_stem + FORMATS[format] for quantity in images), *others]
    require_not_foreign([folder / name for name in names], earlier)
    shared = SharedProgress(progress, parts=len(names))

    def write(numbered: tuple[int, Quantity]) -> None:
        number, quantity = numbered
        path, image = draft / (quantity.file_stem + FORMATS[format]), images[quantity]
        with shared.part() as report:
            write_image(path, image, quantity, number, report)

    def write_image(path: Path, image: sitk.Image, quantity: Quantity, number: int, report: Report) -> None:
        if format == "nrrd":
            _write_file(path, image, quantity, provenance)
        elif format == "nifti":
            _write_file(path.with_suffix(""), _unsheared(image, quantity), quantity, provenance)
            _compress(path.with_suffix(""), path, report)
        elif source and format == "dicom":
            from .dicom.ct_series import write_ct_series

            write_ct_series(path, image, quantity, provenance, source, number, report)
        elif source:
            from .dicom.parametric_map import write_parametric_map

            write_parametric_map(path, _unsheared(image, quantity), quantity, provenance, source, number)

    with new_entries(folder, replacing=[path.name for path in earlier], overwrite=overwrite) as draft:
        try:
            # highdicom holds three copies of a map while it writes one.
            list(in_parallel(write, enumerate(images), 1 if format == "parametric-map" else None))
            for name, write_other in others.items():
                with shared.part():
                    write_other(draft / name)
        except OSError as error:
            if error is shared.interruption:
                raise
            # pydicom puts a whole traceback into its message.
            raise OSError(f"The maps could not be written to {folder}; the disk may be full.") from error
        write_record(draft, provenance)


def _write_file(path: Path, image: sitk.Image, quantity: Quantity, provenance: dict[str, Any]) -> None:
    image.SetMetaData("MaterialDecomposition.Quantity", quantity.heading)
    image.SetMetaData("MaterialDecomposition.Provenance", json.dumps(provenance))
    image.SetMetaData("ITK_FileNotes", f"{quantity.heading}, {provenance['method']}, {provenance['software']}"[:79])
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
    with path.open("rb") as file:
        return sum(map(len, iter(lambda: file.readline() or b"\n", b"\n"))) + 1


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
