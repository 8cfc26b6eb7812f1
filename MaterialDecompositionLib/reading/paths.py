"""Finds a folder's files, and hands paths to ITK."""

import os
from pathlib import Path

from ..core.atomic import DRAFT_PREFIX
from ..core.errors import DecompositionError


def files_under(folder: Path) -> list[Path]:
    """Return every file, also in linked folders, each of which is entered once. Our own drafts are left out."""
    found: list[Path] = []
    # A link that points upwards would bring in the neighbouring studies.
    entered = set(folder.resolve().parents)
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (place := Path(parent).resolve()) in entered:
            folders.clear()
            continue
        entered.add(place)
        folders[:] = sorted(name for name in folders if not name.startswith(DRAFT_PREFIX))
        found += [path for name in names if (path := Path(parent, name)).is_file()]
    return sorted(found)


def itk_path(path: Path) -> str:
    """Return the path as text. SimpleITK ends the whole process on one that is not valid UTF-8, so that is refused."""
    try:
        return str(path).encode("utf-8").decode("utf-8")
    except UnicodeEncodeError:
        raise DecompositionError(f"{path} has a name that is not UTF-8, which ITK cannot open; rename it.") from None
