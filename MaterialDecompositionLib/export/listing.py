"""A list of the files that were written into a folder, by which they are later told from the user's own."""

from pathlib import Path

from ..core.errors import DecompositionError


def sizes_of(entries: list[Path], folder: Path) -> dict[str, int]:
    """Return the size in bytes of each file that these entries are or hold, by its path within the folder."""
    return {path.relative_to(folder).as_posix(): path.lstat().st_size for entry in entries for path in files_in(entry)}


def listed_entries(folder: Path, sizes: dict[str, int], written: str) -> list[str]:
    """Return the names in the folder that the list speaks of. `written` says what it is a list of, such as "result".

    Refuses if the user has changed one of them, since it could then be neither removed nor left among new files.
    """
    names = {name.split("/")[0] for name in sizes}
    entries = sorted(path for path in folder.iterdir() if path.name in names)
    for name, size in sizes_of(entries, folder).items():
        if sizes.get(name) != size:
            raise DecompositionError(
                f"{folder / name} was added or changed after the {written} was written; "
                "move it, or choose another place."
            )
    return [entry.name for entry in entries]


def files_in(entry: Path) -> list[Path]:
    """Return the entry itself or all that it holds. A link counts as a file, and is not followed."""
    if entry.is_symlink() or not entry.is_dir():
        return [entry]
    return [path for inner in sorted(entry.iterdir()) for path in files_in(inner)]
