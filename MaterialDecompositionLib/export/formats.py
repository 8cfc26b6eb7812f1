"""The output formats, apart from their writers so that listing them imports nothing."""

from ..core.errors import DecompositionError

FORMATS = {"nrrd": ".nrrd", "nifti": ".nii.gz", "dicom": "", "parametric-map": ""}
"""Each with its suffix; without one, a map is a folder."""


def require_format(name: str) -> None:
    """Refuse a name that is none of `FORMATS`, and list those that are."""
    if name not in FORMATS:
        raise DecompositionError(f"There is no format {name!r}; choose from {', '.join(FORMATS)}.")
