"""Writes one map in any of the formats."""

from pathlib import Path
from typing import Any

import SimpleITK as sitk

from ..core.quantities import Quantity
from .dicom.header import _FIRST_SERIES_NUMBER
from .dicom.naming import SeriesNames
from .files import _compress, _unsheared, _write_file
from .progress import Report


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
    """The DICOM formats make a folder of `path`, and need `names`."""
    if format == "nrrd":
        _write_file(path, image, quantity, provenance)
    elif format == "nifti":
        _write_file(path.with_suffix(""), _unsheared(image, quantity), quantity, provenance)
        _compress(path.with_suffix(""), path, report)
    elif names and format == "dicom":
        from .dicom.ct_series import write_ct_series

        number = names.of(quantity).number - _FIRST_SERIES_NUMBER
        write_ct_series(path, image, quantity, provenance, names.source, number, report)
    elif names:
        from .dicom.parametric_map import write_parametric_map

        number = names.of(quantity).number - _FIRST_SERIES_NUMBER
        write_parametric_map(path, _unsheared(image, quantity), quantity, provenance, names.source, number)
