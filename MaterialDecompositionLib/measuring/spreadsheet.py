"""Rows as text that a spreadsheet opens, with users' text kept as text."""

import csv
import io
from collections.abc import Sequence
from os import PathLike

from ..core.atomic import new_file
from .figures import Row


def columns(rows: Sequence[Row]) -> list[str]:
    """Every heading that any row has, in the order of first use."""
    return list(dict.fromkeys(name for row in rows for name in row))


def as_text(rows: Sequence[Row], *, delimiter: str = ",") -> str:
    """The rows under their headings, with numbers to seven digits and all text quoted."""
    text = io.StringIO()
    # Quoted text stays one cell even in a spreadsheet that splits at semicolons.
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    names = columns(rows)
    writer.writerows([names, *([_cell(row.get(name)) for name in names] for row in rows)])
    return text.getvalue()


def save_csv(rows: Sequence[Row], path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write the rows as a CSV file at `path`, whole or not at all. Only `overwrite` replaces an existing file."""
    with new_file(path, overwrite=overwrite) as draft:
        draft.write_text(as_text(rows), encoding="utf-8-sig", errors="replace", newline="")


def _cell(value: str | float | None) -> str | float | None:
    """An apostrophe keeps a spreadsheet from taking text for a formula."""
    if isinstance(value, float):
        return float(f"{value:.7g}")
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
