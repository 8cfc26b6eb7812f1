"""Draws a key image's frame: its heading, scales, letters, outlines and legend."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from ..core.arrays import Array, Mask, Pair
from ..reporting.fonts import Font, built_in, font_for, one_line
from .reading import Colour, Roi

VIEW_PX = (900, 660)

_WIDTH_PX, _HEADING_PX, _LINE_PX, _MARGIN_PX = 1024, 48, 32, 14
_TAG_PX, _TEXT_PX, _SMALL_PX = 34, 26, 21
_INDENT_PX = 60
_CHARACTERS_IN_A_LINE = 98
_OUTLINE_PX = 2
_RAMP_PX = (22, 440)
_RULER_SHARE = 0.25
_RULERS_MM = (1, 2, 5, 10, 20, 50, 100, 200, 500)
_FAINT, _WARNING = "#b8b8b8", "#ffd54f"

_Ink = str | tuple[int, ...]


@dataclass(frozen=True)
class Entry:
    """An ROI's lines in the legend."""

    roi: Roi
    reading: str

    @property
    def warning_lines(self) -> list[str]:
        """The ROI's warning, wrapped to the picture's width, in the built-in font's characters."""
        warning = one_line(self.roi.readout.warning).replace("\N{EN DASH}", "-")
        return textwrap.wrap(warning.encode("ascii", "replace").decode(), _CHARACTERS_IN_A_LINE)


class Canvas:
    """A view of `VIEW_PX`, with a heading above it, a colour scale beside it, and a legend and notes below."""

    def __init__(self, view: Array, entries: Sequence[Entry], notes: Sequence[str]) -> None:
        """`view` holds RGB bytes."""
        lines = sum(1 + self._is_stacked(entry) + len(entry.warning_lines) for entry in entries) + len(notes)
        self._top = _HEADING_PX + VIEW_PX[1] + _MARGIN_PX
        self.image = Image.new("RGB", (_WIDTH_PX, self._top + lines * _LINE_PX + _MARGIN_PX // 2))
        self.image.paste(Image.fromarray(view), (0, _HEADING_PX))
        self._draw = ImageDraw.Draw(self.image)
        self._tags: list[tuple[float, float]] = []
        for entry in entries:
            self._legend(entry)
        for note in notes:
            self._line(note, _MARGIN_PX, _FAINT, built_in(_SMALL_PX))

    def heading(self, left: str, right: str) -> None:
        """Draw what is shown at the top left, and where it lies at the top right."""
        small, middle = built_in(_SMALL_PX), _HEADING_PX / 2
        room_px = _WIDTH_PX - 3 * _MARGIN_PX - small.getlength(right)
        sizes = (size for size in range(_TEXT_PX, _SMALL_PX // 2, -1) if built_in(size).getlength(left) <= room_px)
        font = built_in(next(sizes, _SMALL_PX // 2))
        self._draw.text((_MARGIN_PX, middle), _shortened(left, font, room_px), "white", font, "lm")
        self._draw.text((_WIDTH_PX - _MARGIN_PX, middle), right, _FAINT, small, "rm")

    def letters(self, left: str, right: str, top: str, bottom: str) -> None:
        """Draw the letters for the sides of the patient at the view's four edges."""
        width, height = VIEW_PX
        inset = _MARGIN_PX + _TEXT_PX / 4
        places = ((inset, height / 2), (width - inset, height / 2), (width / 2, inset), (width / 2, height - inset))
        for letter, place in zip((left, right, top, bottom), places, strict=True):
            self._over_the_view(place, letter, "white", "mm")

    def ruler(self, pixel_mm: float) -> None:
        """Draw a bar of a round length, with that length above it."""
        longest_mm = _RULER_SHARE * VIEW_PX[0] * pixel_mm
        length_mm = max((one for one in _RULERS_MM if one <= longest_mm), default=_RULERS_MM[0])
        bottom, end = VIEW_PX[1] - _MARGIN_PX, _MARGIN_PX + round(length_mm / pixel_mm)
        bar = (_MARGIN_PX - 1, _HEADING_PX + bottom - 5, end, _HEADING_PX + bottom)
        self._draw.rectangle(bar, "white", outline="black")
        self._over_the_view((_MARGIN_PX, bottom - 12), f"{length_mm} mm", "white", "ls")

    def colour_scale(self, ramp: Array, window: Pair, unit: str) -> None:
        """Draw the scale. `ramp` holds a column of RGB bytes, from the top of the window to its bottom."""
        left, top = VIEW_PX[0] + _MARGIN_PX, _HEADING_PX + (VIEW_PX[1] - _RAMP_PX[1]) // 2
        self.image.paste(Image.fromarray(ramp).resize(_RAMP_PX, Image.Resampling.NEAREST), (left, top))
        self._draw.rectangle((left - 1, top - 1, left + _RAMP_PX[0], top + _RAMP_PX[1]), outline=_FAINT)
        self._draw.text((left, top - _LINE_PX), unit, "white", built_in(_TEXT_PX), "ls")
        for share in np.linspace(0, 1, 5):
            value, down = window[1] + share * (window[0] - window[1]), top + share * _RAMP_PX[1]
            self._draw.line((left + _RAMP_PX[0], down, left + _RAMP_PX[0] + 5, down), _FAINT)
            self._draw.text((left + _RAMP_PX[0] + 9, down), f"{value:z.4g}", "white", built_in(_SMALL_PX), "lm")

    def outline(self, covered: Mask, colour: Colour) -> None:
        """Draw a line just outside the covered pixels, so that it hides none of them."""
        for width_px, ink in ((_OUTLINE_PX + 1, (0, 0, 0)), (_OUTLINE_PX, _bytes(colour))):
            ring = ndimage.binary_dilation(covered, iterations=width_px) & ~covered
            self.image.paste(ink, (0, _HEADING_PX), Image.fromarray(ring))

    def tag(self, covered: Mask, roi: Roi) -> None:
        """Draw the ROI's number, at the side of its outline that is furthest from other numbers."""
        pixels = np.argwhere(covered)[:, ::-1]
        sides = np.array([[1, -1], [-1, -1], [1, 1], [-1, 1]])
        places = [
            np.clip(pixels[(pixels @ side).argmax()] + side * _TAG_PX / 2, _TAG_PX, np.array(VIEW_PX) - _TAG_PX)
            for side in sides
        ]

        def room(place: Array) -> float:
            return min([2.0 * _TAG_PX, *(float(np.linalg.norm(place - other)) for other in self._tags)])

        right, down = max(places, key=room)
        self._tags.append((right, down))
        self._over_the_view((right, down), str(roi.number), _legible(roi.colour), "mm", _TAG_PX)

    def _legend(self, entry: Entry) -> None:
        """The name is drawn apart from the figures, which a script that runs from right to left would reorder."""
        (name, font), ink = _name(entry.roi), _legible(entry.roi.colour)
        self._draw.text((_MARGIN_PX, self._top + _TEXT_PX), str(entry.roi.number), ink, built_in(_TEXT_PX), "ls")
        name = _shortened(name, font, _WIDTH_PX - _INDENT_PX - _MARGIN_PX)
        self._line(name, _INDENT_PX, ink, font)
        left = _INDENT_PX
        if not self._is_stacked(entry):
            self._top -= _LINE_PX
            left += round(font.getlength(name))
            self._draw.text((left, self._top + _TEXT_PX), ":", ink, built_in(_TEXT_PX), "ls")
            left += _MARGIN_PX
        self._line(entry.reading, left, "white", built_in(_TEXT_PX))
        for line in entry.warning_lines:
            self._line(line, _INDENT_PX, _WARNING, built_in(_SMALL_PX))

    @staticmethod
    def _is_stacked(entry: Entry) -> bool:
        name, font = _name(entry.roi)
        needed_px = font.getlength(name) + built_in(_TEXT_PX).getlength(entry.reading)
        return needed_px > _WIDTH_PX - _INDENT_PX - 2 * _MARGIN_PX

    def _line(self, text: str, left: int, ink: _Ink, font: Font) -> None:
        self._draw.text((left, self._top + _TEXT_PX), text, ink, font, "ls")
        self._top += _LINE_PX

    def _over_the_view(self, place: Pair, text: str, ink: _Ink, anchor: str, size_px: int = _TEXT_PX) -> None:
        on_canvas = (place[0], place[1] + _HEADING_PX)
        self._draw.text(on_canvas, text, ink, built_in(size_px), anchor, stroke_width=3, stroke_fill="black")


def without_legend(image: Image.Image) -> Image.Image:
    """Return a key image cropped to its heading and view, for a page whose table says the rest in less room."""
    return image.crop((0, 0, _WIDTH_PX, _HEADING_PX + VIEW_PX[1]))


def _name(roi: Roi) -> tuple[str, Font]:
    """A name that no font here can write gives way to the ROI's number, under which the report lists it."""
    name = one_line(roi.name)
    font = font_for(name, _TEXT_PX)
    return (name, font) if font else (f"ROI {roi.number}", built_in(_TEXT_PX))


def _shortened(text: str, font: Font, room_px: float) -> str:
    """Without its middle if it is too long, since names often differ only at their ends."""
    kept, shown = min(len(text), _WIDTH_PX // 4) // 2, text
    while font.getlength(shown) > room_px and kept > 1:
        kept -= 1
        shown = f"{text[:kept]}...{text[-kept:]}"
    return shown


def _bytes(colour: Colour) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colour)


def _legible(colour: Colour) -> tuple[int, ...]:
    """Lightened by a third, so that even a dark colour can be read on black."""
    return tuple(part + (255 - part) // 3 for part in _bytes(colour))
