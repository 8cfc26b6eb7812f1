"""Whether a registration of two scans can be trusted, as a whole and at each place."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Array, Floats, Mask
from ..core.grid import Grid, voxels
from .field import Field
from .registration import BODY_HU, at_level, edges_of_both, is_squeezed

_LEAST_OVERLAP = 0.3
"""Of the smaller scan's body. Where one scan ends and the other begins, a few slices always look alike."""
_LEAST_LIKENESS = 0.72
"""The correlation of the two scans' edges, over all the body that both show."""
_LEAST_LIKENESS_ALONG = 0.55
"""That of their changes from slice to slice, without which a limb would fit itself at any height."""
_LEAST_LOCAL_LIKENESS, _NEIGHBOURHOOD_MM = 0.6, 12.0
_FEATURELESS = 0.03
"""An edge power that noise alone can have, as inside an even organ or along a cylinder."""
_MOST_STRAIN = 0.2
_MOST_OUTSIDE_SHARE, _MOST_DOUBTFUL_SHARE = 0.1, 0.25


class Confidence:
    """How far to trust the `field` from `fixed` to `moving`, two `shrunk` volumes, judged in voxels of `voxel_mm`."""

    def __init__(self, fixed: sitk.Image, moving: sitk.Image, field: Field, voxel_mm: float) -> None:
        self._fixed, self._moving, self._field = fixed, moving, field
        coarse, other = at_level(fixed, moving, voxel_mm)
        first, second, known = edges_of_both(coarse, other, field)
        self._grid, shared = Grid.of(coarse), known & (voxels(coarse) > BODY_HU)
        self._is_same_anatomy = (
            shared.sum() * self._grid.voxel_ml > _LEAST_OVERLAP * min(_body_ml(fixed), _body_ml(moving))
            and _are_alike(first, second, shared)
            and not is_squeezed(fixed, field)
        )
        sds = [0, *(_NEIGHBOURHOOD_MM / spacing for spacing in self._grid.spacing[::-1])]
        nearby = ndimage.gaussian_filter(_products(first, second), sds, truncate=2)
        self._unlike = _correlation(nearby + _FEATURELESS) < _LEAST_LOCAL_LIKENESS
        self._strained = ndimage.gaussian_filter(field.strains(), 1) > _MOST_STRAIN

    def doubt(self, points: Floats, places: Floats, inside: Mask, *, may_be_strained: bool) -> str | None:
        """Why points of the moving scan may not lie at these places of the fixed one. Those `inside` are in both.

        The field `may_be_strained` where organs are known to have slid, and are followed in another way.
        """
        if not self._is_same_anatomy:
            return "the two scans do not show enough of the same anatomy"
        values = (
            _look_up(Grid.of(one), voxels(one), at) for one, at in ((self._moving, points), (self._fixed, places))
        )
        outside = ~inside | np.isnan(sum(values))
        if outside.mean() > _MOST_OUTSIDE_SHARE:
            return "it lies outside the other scan" if outside.all() else "part of it lies outside the other scan"
        if _look_up(self._grid, self._unlike, places).mean() > _MOST_DOUBTFUL_SHARE:
            return "its surroundings look different in the other scan"
        if not may_be_strained and _look_up(self._field.grid, self._strained, places).mean() > _MOST_DOUBTFUL_SHARE:
            return "the tissue around it slid or changed its shape"
        return None


def _are_alike(first: Floats, second: Floats, shared: Mask) -> bool:
    if _correlation(_products(first[shared], second[shared]).mean(axis=1)) < _LEAST_LIKENESS:
        return False
    between = shared[1:] & shared[:-1]
    along = _products(*(np.diff(one, axis=0)[between] for one in (first, second))).sum(axis=1) / max(between.sum(), 1)
    return bool(along[1:].min() < _FEATURELESS or _correlation(along) >= _LEAST_LIKENESS_ALONG)


def _body_ml(image: sitk.Image) -> float:
    return np.count_nonzero(voxels(image) > BODY_HU) * Grid.of(image).voxel_ml


def _look_up(grid: Grid, volume: Array, points: Floats) -> Array:
    nearest = np.clip(np.rint(grid.indices(points)).astype(int), 0, np.array(grid.size) - 1)
    return volume[*nearest.T[::-1]]


def _products(first: Floats, second: Floats) -> Floats:
    return np.stack([first * second, first**2, second**2])


def _correlation(products: Floats) -> Floats:
    return products[0] / np.sqrt(products[1] * products[2] + 1e-9)
