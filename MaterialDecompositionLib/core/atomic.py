"""Outputs that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from .errors import AlreadyExistsError, DecompositionError

DRAFT_PREFIX = ".unfinished-"


def require_free(paths: Iterable[Path]) -> None:
    """Refuse if anything, even a broken link, has one of these names."""
    for path in paths:
        if os.path.lexists(path):
            raise AlreadyExistsError(f"{path} already exists")


def require_not_inputs(replaced: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to replace a file or folder that is, or holds, an input, under whatever name it was given."""
    existing = [(path, path.stat()) for path in replaced if path.exists()]
    if not existing:
        return
    resolved = [path.resolve() for path in inputs]
    used = [place.stat() for place in {place for path in resolved for place in (path, *path.parents)} if place.exists()]
    for path, status in existing:
        if any(os.path.samestat(status, other) for other in used):
            raise DecompositionError(f"Overwriting would remove {path}, which is an input; choose another place.")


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
        if not overwrite:
            require_free(earlier)
        require_not_foreign([folder / path.name for path in new.iterdir()], earlier)
        old.mkdir()
        _move_all(
            [(path, old / path.name) for path in earlier if path.exists()]
            + [(path, folder / path.name) for path in sorted(new.iterdir())]
        )


def require_not_foreign(targets: Iterable[Path], earlier: list[Path]) -> None:
    """Refuse a name that is taken by something other than the earlier result, which no option overwrites."""
    for path in targets:
        if os.path.lexists(path) and path not in earlier:
            raise DecompositionError(
                f"{path} already exists, and is not part of an earlier result; move it, or choose another place."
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
