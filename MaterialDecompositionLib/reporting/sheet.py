"""A page that is laid out to be printed on one sheet."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from PIL import Image

from .charts import Curve, chart
from .page import Page

_MOST_IN_TWO_COLUMNS, _MOST_IN_THREE_COLUMNS = 4, 9

# The body is as high as both A4 and US Letter allow, and its pictures take whatever height the rest leaves.
_STYLE = """
@page { margin: 10mm }
body { font: 8pt/1.25 Arial, Helvetica, sans-serif; width: 188mm; min-height: 255mm; padding: 0; display: flex;
  flex-direction: column; overflow-wrap: anywhere; print-color-adjust: exact; -webkit-print-color-adjust: exact }
@media print { body { margin: 0 auto } }
h1 { font-size: 14pt; margin: 0 } h2 { font-size: 9.5pt; margin: 1.8mm 0 0.8mm; break-after: avoid }
p, dl, dd, figure { margin: 0 } table { width: 100%; margin: 0 } tr { break-inside: avoid }
td, th { padding: 0.2mm 1.2mm; overflow-wrap: normal } td { white-space: nowrap }
td:first-child, td[colspan] { white-space: normal; overflow-wrap: anywhere; text-align: left }
td:first-child { min-width: 30mm } tr.warning td { font-weight: bold; background: #fff4d6; border-top: none }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 3mm; margin-top: 1mm } dt { font-weight: bold }
.pictures { flex: 1 0 auto; display: grid; gap: 1.5mm; margin-top: 2mm; grid-auto-rows: minmax(30mm, 1fr) }
figure { display: flex; flex-direction: column; break-inside: avoid } figure div { flex: 1; position: relative }
figure img { position: absolute; width: 100%; height: 100%; margin: 0; object-fit: contain; object-position: bottom }
figcaption { text-align: center; font-size: 7.5pt }
.charts { display: flex; break-inside: avoid } .charts > svg { flex: 1; min-width: 0; max-height: 42mm }
"""


class Sheet(Page):
    """Its pictures shrink to make room for its text. Text that still does not fit runs on, and is never cut off."""

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self._parts.insert(0, f"<style>{_STYLE}</style>")

    def facts(self, facts: Mapping[str, Sequence[str]]) -> None:
        """A line for each term, with its parts. Empty parts are left out, and so are terms without any."""
        lines = {term: "; ".join(map(_isolated, filter(None, parts))) for term, parts in facts.items()}
        listed = (f"<dt>{_isolated(term)}</dt><dd>{line}</dd>" for term, line in lines.items() if line)
        self._parts.append(f"<dl>{''.join(listed)}</dl>")

    def pictures(self, captioned: Sequence[tuple[Image.Image, str]]) -> None:
        """Side by side, each above its caption."""
        count = len(captioned)
        columns = min(count, 2) if count <= _MOST_IN_TWO_COLUMNS else 3 if count <= _MOST_IN_THREE_COLUMNS else 4
        figures = (
            f'<figure><div><img alt="{escape(caption)}" src="{_address(image)}"></div>'
            f"<figcaption>{_isolated(caption)}</figcaption></figure>"
            for image, caption in captioned
        )
        style = f"grid-template-columns: repeat({columns}, 1fr)"
        self._parts.append(f'<div class="pictures" style="{style}">{"".join(figures)}</div>')

    def warned_table(self, header: Sequence[str], rows: Iterable[tuple[Sequence[str], str]]) -> None:
        """Each row comes with its warning, which stands right below it unless it is empty."""
        lines = [f"<thead><tr>{''.join(f'<th>{_isolated(cell)}</th>' for cell in header)}</tr></thead>"]
        for cells, warning in rows:
            lines.append(f"<tr>{''.join(f'<td>{_isolated(cell)}</td>' for cell in cells)}</tr>")
            if warning:
                lines.append(f'<tr class="warning"><td colspan="{len(header)}">{_isolated(warning)}</td></tr>')
        self._parts.append(f"<table>{''.join(lines)}</table>")

    def charts(self, x_label: str, y_label: str, curves: Mapping[str, Sequence[Curve]]) -> None:
        """A row of small charts, by title."""
        drawn = (chart(title, x_label, y_label, its_curves) for title, its_curves in curves.items())
        scaled = "".join(f'<svg viewBox="0 0 530 305">{one}</svg>' for one in drawn)
        self._parts.append(f'<div class="charts">{scaled}</div>')


def _isolated(text: str) -> str:
    """A name that runs from right to left would otherwise pull the figures beside it out of order."""
    return f"<bdi>{escape(text)}</bdi>"


def _address(image: Image.Image) -> str:
    png = io.BytesIO()
    image.save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
