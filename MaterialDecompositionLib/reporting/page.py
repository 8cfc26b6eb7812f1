"""One self-contained HTML page. All text is escaped on its way in."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from os import PathLike
from typing import Literal, Self

from PIL import Image

from ..core.atomic import new_file
from ..core.version import VERSION
from .charts import Curve, chart

_STYLE = """
body { font: 15px/1.45 sans-serif; max-width: 1120px; margin: 2em auto; padding: 0 1em; color: #222 }
h2 { margin-top: 2em; border-bottom: 1px solid #ccc } img { max-width: 100%; display: block; margin: 1em 0 }
table { border-collapse: collapse; margin: 1em 0 } th { background: #f2f2f2 }
td, th { border: 1px solid #ccc; padding: 3px 9px; text-align: right }
td:first-child, th:first-child { text-align: left }
.banner { font-size: 1.25em; font-weight: bold; padding: .6em 1em; border: 1px solid #888 }
.good { background: #dcf1dc } .unsure { background: #fdf2cc } .bad { background: #f9d6d5; font-weight: bold }
table, svg, img { break-inside: avoid } h2 { break-after: avoid }
"""

Tone = Literal["good", "unsure", "bad"]


class Marked(str):
    """A table's cell that stands out. Its words have to say as much as its colour, which printing may lose."""

    tone: Tone

    def __new__(cls, text: str, tone: Tone) -> Self:
        """Return the text, carrying its tone."""
        marked = super().__new__(cls, text)
        marked.tone = tone
        return marked


class Page:
    """An HTML page that grows from top to bottom, and that `save` writes as one file."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._parts = [f"<h1>{escape(title)}</h1>"]
        self._tables: list[str] = []
        self._heading = title
        self.text(f"MaterialDecomposition {VERSION}. Research software, not a medical device.")

    def heading(self, text: str) -> None:
        """Start a new section, whose heading also captions its tables in `tables_as_text`."""
        self._heading = text
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def text(self, text: str) -> None:
        """Add a paragraph."""
        self._parts.append(f"<p>{escape(text)}</p>")

    def banner(self, text: str, tone: Tone) -> None:
        """Add a conclusion, which goes with the tables when they are printed as text."""
        self._parts.append(f'<p class="banner {tone}">{escape(text)}</p>')
        self._tables.append(f"{text}\n")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        """Add a table. A cell that is `Marked` gets its tone's colour."""
        lines = [header, *rows]
        cells = [[_cell("th", cell) for cell in header], *([_cell("td", cell) for cell in row] for row in lines[1:])]
        self._parts.append(f"<table>{''.join('<tr>' + ''.join(row) + '</tr>' for row in cells)}</table>")
        lines.insert(1, ["---"] * len(header))
        self._tables.append("\n".join([f"{self._heading}\n", *(f"| {' | '.join(line)} |" for line in lines), ""]))

    def picture(self, image: Image.Image) -> None:
        """Add a picture, which is stored in the page itself."""
        self._parts.append(f'<img alt="{escape(self._heading)}" src="{png_address(image)}">')

    def chart(self, title: str, x_label: str, y_label: str, curves: Sequence[Curve]) -> None:
        """Add a chart of these curves."""
        self._parts.append(chart(title, x_label, y_label, curves))

    def tables_as_text(self) -> str:
        """Return the banners and tables in Markdown, for a terminal."""
        return "\n".join(self._tables)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the page to `path`. A file that is there already is replaced only with `overwrite`."""
        head = f'<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>{escape(self._title)}</title>'
        with new_file(path, overwrite=overwrite) as draft:
            draft.write_text(
                "\n".join([head, f"<style>{_STYLE}</style>", *self._parts, "</html>"]),
                encoding="utf-8",
                errors="replace",
            )


def png_address(image: Image.Image) -> str:
    """Return an address that holds the picture itself, so that a page needs no other file."""
    png = io.BytesIO()
    image.save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def _cell(tag: str, text: str) -> str:
    tone = f' class="{text.tone}"' if isinstance(text, Marked) else ""
    return f"<{tag}{tone}>{escape(text)}</{tag}>"
