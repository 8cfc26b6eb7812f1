"""Slices as labelled picture grids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.arrays import Array, Pair
from ..core.quantities import HA, IODINE, SOFT_TISSUE, Quantity
from .colours import iodine_colours

_PANEL_PX = 300
_CAPTION_PX = 24
_SCALE_PX = 70


@dataclass(frozen=True)
class Strip:
    """A row of slices, by caption, that share one window."""

    quantity: Quantity
    slices: Mapping[str, Array]
    window: Pair | None = None


def picture(strips: Sequence[Strip]) -> Image.Image:
    """Return the strips one below another, each slice under its caption, with a colour scale beside each row."""
    columns = max(len(strip.slices) for strip in strips)
    height, width = next(iter(strips[0].slices.values())).shape
    size = (_PANEL_PX, round(_PANEL_PX * height / width))
    sheet = Image.new(
        "RGB", (columns * (size[0] + 4) + _SCALE_PX, len(strips) * (size[1] + _CAPTION_PX + 4)), "#202020"
    )
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for row, strip in enumerate(strips):
        top = row * (size[1] + _CAPTION_PX + 4) + _CAPTION_PX
        window = strip.window or strip.quantity.window
        for column, (caption, values) in enumerate(strip.slices.items()):
            # Enlarged details show their pixels as they are.
            sampling = Image.Resampling.NEAREST if values.shape[1] < size[0] / 2 else Image.Resampling.BILINEAR
            sheet.paste(_coloured(values, window, strip.quantity).resize(size, sampling), (column * (size[0] + 4), top))
            draw.text((column * (size[0] + 4) + 4, top - 19), f"{strip.quantity.label}: {caption}", "white", font)
        left = sheet.width - _SCALE_PX + 2
        ramp = np.linspace(window[1], window[0], size[1])[:, None].repeat(10, axis=1)
        sheet.paste(_coloured(ramp, window, strip.quantity), (left, top))
        for text, down in (
            (f"{window[1]:g}", 0),
            (strip.quantity.unit, size[1] // 2 - 8),
            (f"{window[0]:g}", size[1] - 16),
        ):
            draw.text((left + 14, top + down), text, "white", font)
    return sheet


def comparison(results: Mapping[str, Mapping[Quantity, Array]]) -> Image.Image:
    """Return a picture of the three maps of each result, as in the paper's Figure 4."""
    return picture(
        [
            Strip(quantity, {name: maps[quantity] for name, maps in results.items()})
            for quantity in (HA, IODINE, SOFT_TISSUE)
        ]
    )


def _coloured(values: Array, window: Pair, quantity: Quantity) -> Image.Image:
    levels = np.rint(np.interp(values, window, (0, 255))).astype(np.uint8)
    if quantity.colours == "iodine":
        return Image.fromarray(np.rint(255 * iodine_colours()).astype(np.uint8)[levels])
    return Image.fromarray(levels).convert("RGB")
