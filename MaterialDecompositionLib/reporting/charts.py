"""Line and point charts as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#999999", "#e69f00", "#000000")
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 400, 30, 260


@dataclass(frozen=True)
class Curve:
    """One line or set of points in a chart. It is in the legend unless its label is empty."""

    label: str
    x: ArrayLike
    y: ArrayLike
    points: bool = False
    """Drawn as points, not as a line."""
    colour: int | None = None
    """By default, its place among the curves."""

    def colour_at(self, place: int) -> str:
        """Return its colour as "#rrggbb", given its `place` among the chart's curves."""
        return COLOURS[(place if self.colour is None else self.colour) % len(COLOURS)]


def chart(title: str, x_label: str, y_label: str, curves: Sequence[Curve]) -> str:
    """Return an SVG element with the curves, on axes whose round ticks enclose them all."""
    x_ticks = _ticks(np.concatenate([np.ravel(curve.x) for curve in curves]))
    y_ticks = _ticks(np.concatenate([np.ravel(curve.y) for curve in curves]))

    def across(values: ArrayLike) -> Floats:
        return np.interp(np.asarray(values, float), x_ticks[[0, -1]], (_LEFT, _RIGHT))

    def down(values: ArrayLike) -> Floats:
        return np.interp(np.asarray(values, float), y_ticks[[0, -1]], (_BOTTOM, _TOP))

    middle = (_LEFT + _RIGHT) / 2
    parts = [_text(middle, 16, title, 'font-weight="bold"'), _text(middle, _BOTTOM + 36, x_label)]
    parts.append(_text(-(_TOP + _BOTTOM) / 2, 14, y_label, 'transform="rotate(-90)"'))
    for tick, x in zip(x_ticks, across(x_ticks), strict=True):
        parts += [f'<path d="M{x:.1f} {_TOP}V{_BOTTOM}" stroke="#ddd"/>', _text(x, _BOTTOM + 16, f"{tick:g}")]
    for tick, y in zip(y_ticks, down(y_ticks), strict=True):
        parts += [
            f'<path d="M{_LEFT} {y:.1f}H{_RIGHT}" stroke="#ddd"/>',
            _text(_LEFT - 5, y + 4, f"{tick:g}", anchor="end"),
        ]
    legend = _TOP
    for place, curve in enumerate(curves):
        colour = curve.colour_at(place)
        points = list(zip(across(curve.x), down(curve.y), strict=True))
        if curve.points:
            parts += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{colour}"/>' for x, y in points]
        else:
            path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
            parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="1.6"/>')
        if curve.label:
            legend += 17
            parts.append(_text(_RIGHT + 8, legend, curve.label, f'fill="{colour}"', anchor="start"))
    return f'<svg width="530" height="305" font-size="12" role="img">{"".join(parts)}</svg>'


def _ticks(values: Floats) -> Floats:
    lowest, highest = float(values.min()), float(values.max())
    rough = max(highest - lowest, 1e-3) / 6
    step = min(step for factor in (1, 2, 5, 10) if (step := factor * 10 ** np.floor(np.log10(rough))) >= rough)
    first = np.floor(lowest / step)
    last = max(np.ceil(highest / step), first + 1)
    # Adding zero turns -0 into 0.
    return np.round(np.arange(first, last + 1) * step, 9) + 0.0


def _text(x: float, y: float, text: str, attributes: str = "", *, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {attributes}>{escape(text)}</text>'
