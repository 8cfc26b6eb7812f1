"""Outputs that appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from .errors import DecompositionError

DRAFT_PREFIX = ".unfinished-"


def require_free(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise DecompositionError(f"{path} already exists; choose another place, or ask to overwrite it.")


@contextmanager
def new_file(path: str | PathLike[str], *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a draft to write; it takes the place of `path` once the block has succeeded."""
    target = Path(path)
    if not overwrite:
        require_free([target])
    if target.is_dir():
        raise DecompositionError(f"{target} is a folder; name a file to write.")
    with _drafts(target.parent) as drafts:
        yield drafts / target.name
        (drafts / target.name).replace(target)


@contextmanager
def new_entries(folder: Path, *, replacing: Iterable[str], overwrite: bool = False) -> Iterator[Path]:
    """Yield a draft folder to fill; its entries move into `folder` once the block has succeeded.

    `replacing` names all that an earlier result may have left there. None of it survives beside the
    new entries, and nothing else in the folder is touched. A folder that is new appears in one step.
    """
    earlier = [folder / name for name in replacing]
    if not overwrite:
        require_free(earlier)
    if folder.exists() and not folder.is_dir():
        raise DecompositionError(f"{folder} is a file; name a folder to write into.")
    with _drafts(folder if folder.exists() else folder.parent) as drafts:
        new, old = drafts / "new", drafts / "old"
        new.mkdir()
        yield new
        if not folder.exists():
            new.rename(folder)
            return
        require_free(
            path for new_path in new.iterdir() if (path := folder / new_path.name) not in earlier or not overwrite
        )
        old.mkdir()
        _move_all(
            [(path, old / path.name) for path in earlier if path.exists()]
            + [(path, folder / path.name) for path in sorted(new.iterdir())]
        )


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise


@contextmanager
def _drafts(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=DRAFT_PREFIX, dir=parent))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
