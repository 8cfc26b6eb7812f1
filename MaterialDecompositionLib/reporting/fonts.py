"""Finds a font that can write a user's text in a picture. Pillow's own has no letters beyond ASCII."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import TypeAlias

from PIL import ImageFont

Font: TypeAlias = ImageFont.FreeTypeFont | ImageFont.ImageFont

INSTALLED_FONTS = (
    *("segoeui.ttf", "arial.ttf", "msyh.ttc", "YuGothR.ttc", "malgun.ttf", "Nirmala.ttf", "LeelawUI.ttf"),
    *("Arial.ttf", "Arial Unicode.ttf", "Hiragino Sans GB.ttc", "AppleSDGothicNeo.ttc"),
    *("DejaVuSans.ttf", "NotoSans-Regular.ttf", "LiberationSans-Regular.ttf", "NotoSansCJK-Regular.ttc"),
    *("DroidSansFallbackFull.ttf", "FreeSans.ttf"),
)
"""Those of Windows, macOS and Linux, a line or two each. Pillow looks for them in the system's folders."""

_NO_CHARACTER = "\U0010ffff"
_UNSHAPED_SCRIPTS = ("LATIN", "GREEK", "CYRILLIC", "ARMENIAN", "GEORGIAN", "CJK", "HIRAGANA", "KATAKANA", "HANGUL")
"""Their letters stand side by side from left to right. Others come out scrambled unless Pillow has Raqm."""


@cache
def built_in(size_px: int) -> Font:
    """Return the font for the product's own words, which is the same on every machine."""
    return ImageFont.load_default(size_px)


def one_line(text: str) -> str:
    """Return the text with accents joined to their letters, and a space for each line break and invisible control."""
    visible = (" " if unicodedata.category(character)[0] == "C" else character for character in text)
    return " ".join(unicodedata.normalize("NFC", "".join(visible)).split())


def font_for(text: str, size_px: int) -> Font | None:
    """Return the first font that writes every character of one line rightly, or None if this machine has none."""
    needs_shaping = any(
        character.isalpha() and not unicodedata.name(character, "").startswith(_UNSHAPED_SCRIPTS) for character in text
    )
    for font in _fonts(size_px):
        can_shape = getattr(font, "layout_engine", None) == ImageFont.Layout.RAQM
        if (can_shape or not needs_shaping) and all(_has(font, character) for character in set(text) - {" "}):
            return font
    return None


def _fonts(size_px: int) -> Iterator[Font]:
    yield built_in(size_px)
    yield from filter(None, (_installed(name, size_px) for name in INSTALLED_FONTS))


@cache
def _installed(name: str, size_px: int) -> Font | None:
    with suppress(OSError):
        return ImageFont.truetype(name, size_px)
    return None


def _has(font: Font, character: str) -> bool:
    """A font draws every character that it lacks as the same box."""
    return bytes(font.getmask(character)) != bytes(font.getmask(_NO_CHARACTER))
