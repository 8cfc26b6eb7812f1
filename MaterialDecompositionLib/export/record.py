"""A result's provenance.json, which lists the files that are its own. Nothing else is ever removed."""

import gzip
import json
import re
import zlib
from pathlib import Path
from typing import Any

from .listing import files_in, listed_entries, sizes_of

PROVENANCE_FILE = "provenance.json"

RESULT_FORMAT = "material-decomposition-result"

# Releases 0.1.0 and 0.2.0 listed no files. Theirs have these names, and the product's name in their headers.
_UNLISTED_ALWAYS = {"ha", "iodine", "soft-tissue", "mass-conservation", "valid"}
_UNLISTED_NAME = re.compile(rf"({'|'.join(_UNLISTED_ALWAYS)}|iodine-uncertainty|vnc|mono-[\d.]+kev)(\.nrrd|\.nii\.gz)?")
_UNLISTED_MARK = b"MaterialDecomposition"
_HEADER_BYTES = 4096


def write_record(folder: Path, provenance: dict[str, Any]) -> None:
    """Record the provenance, and the size in bytes of every file in the draft folder."""
    files = sizes_of([folder], folder)
    text = json.dumps({**provenance, "files": files}, indent=2)
    (folder / PROVENANCE_FILE).write_text(text + "\n", encoding="utf-8")


def record_again(folder: Path) -> None:
    """Count the files that were added to a draft since its record was written among the result's own."""
    provenance = json.loads((folder / PROVENANCE_FILE).read_bytes())
    (folder / PROVENANCE_FILE).unlink()
    write_record(folder, provenance)


def own_entries(folder: Path) -> list[str]:
    """Return the names in the folder that belong to the result in it; none if it holds no result.

    Refuses if the user has changed one of them, since it could then be neither removed nor left among new maps.
    """
    record = read_record(folder)
    return [] if record is None else [*listed_entries(folder, _sizes(folder, record), "result"), PROVENANCE_FILE]


def is_whole(folder: Path) -> bool:
    """Return whether the folder holds a result with every file as it was written."""
    record = read_record(folder)
    if record is None:
        return False
    sizes = _sizes(folder, record)
    if "files" not in record and not {re.split("[./]", name)[0] for name in sizes} >= _UNLISTED_ALWAYS:
        return False
    return all((folder / name).is_file() and (folder / name).stat().st_size == size for name, size in sizes.items())


def read_record(folder: Path) -> dict[str, Any] | None:
    """Return the folder's provenance, or None if it holds none of this product."""
    try:
        record = json.loads((folder / PROVENANCE_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    is_ours = (
        isinstance(record, dict) and record.get("format") == RESULT_FORMAT and isinstance(record.get("files", {}), dict)
    )
    return record if is_ours else None


def _sizes(folder: Path, record: dict[str, Any]) -> dict[str, int]:
    if "files" in record:
        return record["files"]
    named = [path for entry in folder.iterdir() if _UNLISTED_NAME.fullmatch(entry.name) for path in files_in(entry)]
    return sizes_of(list(filter(_bears_mark, named)), folder)


def _bears_mark(path: Path) -> bool:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            return not path.is_symlink() and _UNLISTED_MARK in file.read(_HEADER_BYTES)
    except (OSError, EOFError, zlib.error):
        return False
