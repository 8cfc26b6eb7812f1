"""A lock between processes that dies with its holder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path


@contextmanager
def exclusive(path: Path, *, wait_s: float = 0) -> Iterator[bool]:
    """Yield whether the lock was won. SQLite is the standard library's one file lock that works on every system."""
    try:
        with closing(sqlite3.connect(path, timeout=wait_s, isolation_level=None)) as database:
            try:
                database.execute("PRAGMA journal_mode = OFF")
                database.execute("BEGIN IMMEDIATE")
                won = True
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                won = False
            yield won
    except sqlite3.Error as error:
        raise OSError(f"{path} cannot be locked: {error}") from error
