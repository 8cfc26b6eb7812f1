"""A page that is laid out to be printed on one sheet."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from PIL import Image

from .charts import Curve, chart
from .page import Page, png_address

_MOST_COLUMNS = 4
_WIDTH_MM, _CAPTION_MM = 188, 5

# The body is as high as both A4 and US Letter allow, and its pictures take whatever height the rest leaves.
_STYLE = """
@page { margin: 10mm }
body { font: 8pt/1.25 Arial, Helvetica, sans-serif; width: 188mm; min-height: 255mm; padding: 0; display: flex;
  flex-direction: column; overflow-wrap: anywhere; print-color-adjust: exact; -webkit-print-color-adjust: exact }
@media print { body { margin: 0 auto } }
h1 { font-size: 14pt; margin: 0 } h2 { font-size: 9.5pt; margin: 1.8mm 0 0.8mm; break-after: avoid }
p, dl, dd, figure { margin: 0 } table { width: 100%; margin: 0 } tbody { break-inside: avoid }
td, th { padding: 0.2mm 1.2mm; overflow-wrap: normal } td { white-space: nowrap }
td.name, td.text, td.note { white-space: normal; overflow-wrap: anywhere; text-align: left }
td.name { min-width: 24mm; width: 26% } td.text { min-width: 16mm } td.warning { background: #fff4d6 }
dl { display: grid; grid-template-columns: fit-content(40mm) 1fr; gap: 0 3mm; margin-top: 1mm } dt { font-weight: bold }
.pictures { flex: 3 0 auto; display: grid; gap: 1.5mm; margin-top: 2mm; grid-auto-rows: minmax(30mm, 1fr) }
figure { display: flex; flex-direction: column; break-inside: avoid } figure div { flex: 1; position: relative }
figure img { position: absolute; width: 100%; height: 100%; margin: 0; object-fit: contain; object-position: bottom }
figcaption { text-align: center; font-size: 7.5pt }
.charts { flex: 1 0 30mm; max-height: 48mm; display: flex; break-inside: avoid }
.charts > svg { flex: 1; min-width: 0; contain: size }
"""


@dataclass(frozen=True)
class Line:
    """A row of figures, with its label, and with what stands right below it unless that is empty."""

    label: str
    figures: Sequence[str]
    note: str = ""
    warning: str = ""


class Sheet(Page):
    """Its pictures shrink to make room for its text. Text that still does not fit runs on, and is never cut off."""

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self._parts.insert(0, f"<style>{_STYLE}</style>")

    def facts(self, facts: Iterable[tuple[str, Sequence[str]]]) -> None:
        """Add a line for each term, with its parts. Empty parts are left out, and so are terms without any."""
        lines = ((term, "; ".join(map(_isolated, filter(None, parts)))) for term, parts in facts)
        listed = (f"<dt>{_isolated(term)}</dt><dd>{line}</dd>" for term, line in lines if line)
        self._parts.append(f"<dl>{''.join(listed)}</dl>")

    def pictures(self, captioned: Sequence[tuple[Image.Image, str]], *, is_crowded: bool) -> None:
        """Add pictures side by side, each above its caption. On a crowded sheet they take fewer rows."""
        count, aspect = len(captioned), max(image.height / image.width for image, _ in captioned)
        rows = math.ceil(count / _MOST_COLUMNS) if is_crowded else round(math.sqrt(count))
        columns = min(math.ceil(count / rows), _MOST_COLUMNS)
        figures = (
            f'<figure><div><img alt="{escape(caption)}" src="{png_address(image)}"></div>'
            f"<figcaption>{_isolated(caption)}</figcaption></figure>"
            for image, caption in captioned
        )
        filled_mm = math.ceil(count / columns) * (_WIDTH_MM / columns * aspect + _CAPTION_MM)
        style = f"grid-template-columns: repeat({columns}, 1fr); max-height: {filled_mm:.0f}mm"
        self._parts.append(f'<div class="pictures" style="{style}">{"".join(figures)}</div>')

    def grouped_table(self, header: Sequence[str], groups: Iterable[tuple[int, str, Sequence[Line]]]) -> None:
        """Add a table in which each group has a number, a name and its lines.

        The labels show if the header has a column for them.
        """
        parts = [f"<thead><tr>{''.join(f'<th>{_isolated(cell)}</th>' for cell in header)}</tr></thead>"]
        for number, name, lines in groups:
            rows = [row for line in lines for row in _rows(line, columns=len(header) - 1)]
            rows[0] = f'<td class="name" rowspan="{len(rows)}"><b>{number}</b> {_isolated(name)}</td>{rows[0]}'
            parts.append(f"<tbody>{''.join(f'<tr>{row}</tr>' for row in rows)}</tbody>")
        self._parts.append(f"<div><table>{''.join(parts)}</table></div>")

    def charts(self, x_label: str, y_label: str, curves: Iterable[tuple[str, Sequence[Curve]]]) -> None:
        """Add a row of small charts, each from its title and its curves."""
        drawn = (chart(title, x_label, y_label, its_curves) for title, its_curves in curves)
        scaled = "".join(f'<svg viewBox="0 0 530 305">{one}</svg>' for one in drawn)
        self._parts.append(f'<div class="charts">{scaled}</div>')


def _rows(line: Line, *, columns: int) -> list[str]:
    label = f'<td class="text">{_isolated(line.label)}</td>' if len(line.figures) < columns else ""
    below = {"note": line.note, "note warning": line.warning}
    return [
        label + "".join(f"<td>{_isolated(figure)}</td>" for figure in line.figures),
        *(f'<td class="{kind}" colspan="{columns}">{_isolated(text)}</td>' for kind, text in below.items() if text),
    ]


def _isolated(text: str) -> str:
    """A name that runs from right to left would otherwise pull the figures beside it out of order."""
    return f"<bdi>{escape(text)}</bdi>"
