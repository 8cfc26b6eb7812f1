"""Opens DICOM files, with or without the preamble and meta information of PS3.10."""

from pathlib import Path

import pydicom
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

_PREAMBLE_BYTES = 128
_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00")
_LAST_OPENING_ELEMENT = 0x0018
"""(0008,0018) is the SOP Instance UID, which every image has."""


def looks_like_dicom(path: Path) -> bool:
    """Return whether the file has the standard's mark, or begins with one of a bare data set's first tags."""
    with path.open("rb") as file:
        start = file.read(_PREAMBLE_BYTES + 4)
    if start[_PREAMBLE_BYTES:] == b"DICM":
        return True
    # The third word is a VR or a short length, which sets a data set apart from raw voxels.
    has_element = start[4:6] in (b"UL", b"UI", b"CS", b"OB") or (start[5:8] == b"\0\0\0" and start[4] % 2 == 0)
    return start[:2] in _FIRST_GROUPS and int.from_bytes(start[2:4], "little") <= _LAST_OPENING_ELEMENT and has_element


def read_dataset(path: Path, *, defer_size: str | None = None) -> Dataset:
    """Return the file's data set, always with a transfer syntax. Values above `defer_size` are read on first use."""
    dataset = pydicom.dcmread(path, defer_size=defer_size, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        is_implicit, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian if is_implicit else ExplicitVRLittleEndian
    return dataset
