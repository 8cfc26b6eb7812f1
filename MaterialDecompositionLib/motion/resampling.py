"""Resamples a volume by cubic splines. Linear interpolation would blur it, and a blurred bone edge reads as iodine.

The result is that of SciPy's or SimpleITK's cubic spline, which take several times as long.
"""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Floats
from ..core.filters import dilate
from ..core.grid import Grid, voxels
from ..physics.materials import AIR_HU
from ..reading.coverage import NO_DATA_HU, unmeasured
from .field import Field
from .progress import OnShare, each, part_of, unheard

_TAPS = 4
_BORDER = 2
"""Voxels of mirror image around the volume, so that every tap finds a value."""
_RINGING_PX = 5
"""The width around a pixel without data over which the spline feels it."""
_BEYOND_THE_ENDS = 0.2
"""In voxels: how far beyond the outermost ones their values still hold."""
_OPEN_AIR_HU, _AIR_MARGIN_PX = -920, 7
_CHUNK = 2**15
"""Voxels whose working arrays fit into the processor's cache."""


class Spline:
    """A volume that can be read between its voxels, as float32 with `NO_DATA_HU` wherever it has none."""

    def __init__(self, image: sitk.Image, report: OnShare = unheard) -> None:
        self._grid, self._volume = Grid.of(image), voxels(image)
        shape = self._volume.shape
        self._coefficients = np.empty([length + 2 * _BORDER for length in shape], np.float32)
        self._lacking, self._near_body = np.empty((2, *shape), bool)
        each(self._prepare_slice, shape[0], part_of(report, 0, 0.5))
        each(self._prepare_across, shape[1] + 2 * _BORDER, part_of(report, 0.5, 1))

    def on(self, grid: Grid, field: Field | None = None, report: OnShare = unheard) -> sitk.Image:
        """The volume as seen from `grid`, through `field` if there is one."""
        result, motion = grid.new_image(sitk.sitkFloat32), field or Field.still(grid)
        slices = voxels(result, writable=True)

        def fill(index: int) -> None:
            slices[index] = self._at(motion.places(grid.slice(index), self._grid))

        each(fill, len(slices), report)
        return result

    def _prepare_slice(self, index: int) -> None:
        hu, lacking = self._volume[index].astype(np.float32), unmeasured(self._volume[index])
        self._lacking[index] = dilate(lacking, _RINGING_PX) if lacking.any() else lacking
        self._near_body[index] = dilate(hu > _OPEN_AIR_HU, _AIR_MARGIN_PX)
        np.putmask(hu, lacking & (hu < AIR_HU), AIR_HU)
        coefficients = ndimage.spline_filter(hu, output=np.float32)
        self._coefficients[index + _BORDER] = np.pad(coefficients, _BORDER, "reflect")

    def _prepare_across(self, row: int) -> None:
        coefficients = ndimage.spline_filter1d(self._coefficients[_BORDER:-_BORDER, row], axis=0, output=np.float32)
        self._coefficients[:, row] = np.pad(coefficients, ((_BORDER, _BORDER), (0, 0)), "reflect")

    def _at(self, places: Floats) -> Floats:
        """Open air takes its nearest voxel, which halves the work."""
        wanted, shape = places.reshape(3, -1), self._volume.shape
        inside = np.clip(wanted, 0, np.array(shape, np.float32)[:, None] - 1)
        nearest = np.rint(inside).astype(np.intp)
        in_slice, slice_size = nearest[1] * shape[2] + nearest[2], shape[1] * shape[2]
        around = [rounded(inside[0]).astype(np.intp) * slice_size + in_slice for rounded in (np.floor, np.ceil)]
        lacking = self._lacking.take(around).any(axis=0) | (np.abs(wanted - inside) > _BEYOND_THE_ENDS).any(axis=0)
        values = self._volume.take(nearest[0] * slice_size + in_slice).astype(np.float32)
        chosen = np.flatnonzero(self._near_body.take(around).any(axis=0) & ~lacking)
        for start in range(0, len(chosen), _CHUNK):
            some = chosen[start : start + _CHUNK]
            values[some] = self._interpolated(inside.take(some, axis=1))
        values[lacking] = NO_DATA_HU
        return values.reshape(places.shape[1:])

    def _interpolated(self, places: Floats) -> Floats:
        before = np.floor(places)
        weights = _weights(places - before)
        strides = np.array(self._coefficients.strides) // self._coefficients.itemsize
        first = ((before.astype(np.intp) + _BORDER - 1) * strides[:, None]).sum(axis=0)
        flat = self._coefficients.ravel()

        def along(axis: int, offset: int) -> Floats:
            if axis == len(strides):
                return flat[offset:].take(first, mode="wrap")
            parts = [along(axis + 1, offset + tap * strides[axis]) for tap in range(_TAPS)]
            for part, weight in zip(parts, weights, strict=True):
                part *= weight[axis]
            for part in parts[1:]:
                parts[0] += part
            return parts[0]

        return along(0, 0)


def _weights(share: Floats) -> list[Floats]:
    """Of the cubic B-spline's four taps, at this share of the way from the second to the third."""
    rest = 1 - share
    first, last = rest * rest * rest / 6, share * share * share / 6
    return [first, 2 / 3 - share * share + 3 * last, 2 / 3 - rest * rest + 3 * first, last]
