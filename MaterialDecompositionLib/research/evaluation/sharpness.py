"""Edge widths and line profiles of round inserts."""

import numpy as np
from scipy import optimize, special

from ...core.arrays import Array, Floats
from ...simulation.phantom import Phantom

_TEN_TO_NINETY_SDS = 2.563


def edge_width_mm(volume: Array, phantom: Phantom, insert: str) -> float:
    """The 10 to 90 % width of an error function fitted to the pixels around the insert's rim."""
    x, y = phantom.grid(volume.shape[-1])
    disc = phantom[insert]
    depth = disc.radii_mm[0] - np.hypot(x - disc.centre_mm[0], y - disc.centre_mm[1])
    near = np.abs(depth) < 4
    values = volume.mean(axis=0)[near]

    def edge(depth_mm: Floats, outside: float, inside: float, place_mm: float, sd_mm: float) -> Floats:
        return outside + (inside - outside) * special.ndtr((depth_mm - place_mm) / sd_mm)

    fitted, _ = optimize.curve_fit(edge, depth[near].astype(float), values, (0, np.percentile(values, 80), 0, 0.5))
    return _TEN_TO_NINETY_SDS * abs(float(fitted[3]))


def around(image: Array, phantom: Phantom, insert: str, reach_mm: float) -> Array:
    """Return the square of a slice that reaches `reach_mm` to each side of an insert's centre."""
    pixel_mm = phantom.field_of_view_mm / len(image)
    column, row = (round(place / pixel_mm + (len(image) - 1) / 2) for place in phantom[insert].centre_mm)
    reach = round(reach_mm / pixel_mm)
    return image[row - reach : row + reach + 1, column - reach : column + reach + 1]
