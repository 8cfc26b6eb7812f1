"""Labels the skeleton of a single-energy scan by thresholds. That works in a scan without contrast."""

import numpy as np
from scipy import ndimage

from ...core.arrays import Array, Mask

_CORTEX_HU = 190
_TRABECULAR_HU = 100
_SMALLEST_BONE_ML = 1.0
_TRABECULAR_REACH_MM = 7
_CLOSING_MM = 2.5
_BODY_HU = -250
_THINNEST_BODY_MM = 7
_CANAL_HU = (-25, 75)
_CANAL_SHARE = 0.55
_SMALLEST_CANAL_MM2 = 110
_SHAFT_WALL_HU = 750
_SHAFT_WALL_PX = 4
_SMOOTH_SHARE = 0.8
_UNSURE_MM = 4


def label_skeleton(hu: Array, spacing_mm: tuple[float, ...], *, known: Mask | None = None) -> tuple[Mask, Mask]:
    """Return the skeleton with its marrow, and where that label is unsure. `known` is another model's label of it."""
    smooth = ndimage.gaussian_filter(hu.astype(np.float32), (0, 0.8, 0.8))
    bright = (smooth > _TRABECULAR_HU) & _body(smooth, spacing_mm)
    if known is not None:
        near = _within(known, _CLOSING_MM, spacing_mm)
        skeleton = known | (near & (smooth > _CORTEX_HU))
        return skeleton, ~skeleton & bright & _within(known, _UNSURE_MM, spacing_mm)

    cortex = _large(bright & (smooth > _CORTEX_HU), 1000 * _SMALLEST_BONE_ML / np.prod(spacing_mm))
    grown = ndimage.binary_propagation(cortex, mask=bright & _within(cortex, _TRABECULAR_REACH_MM, spacing_mm))
    closed = ~_within(~_within(grown, _CLOSING_MM, spacing_mm), _CLOSING_MM, spacing_mm) | grown
    with np.errstate(invalid="ignore"):
        skeleton = np.stack([_with_marrow(one, values, spacing_mm) for one, values in zip(closed, smooth, strict=True)])
    # A faint or broken cortex lets the label leak or fall short, and a small bright speck may be a bone's tip.
    attached = ndimage.binary_propagation(skeleton, mask=skeleton | bright)
    hollows = ~_within(~_within(skeleton, _TRABECULAR_REACH_MM, spacing_mm), _TRABECULAR_REACH_MM, spacing_mm)
    is_fluid = (smooth > _CANAL_HU[0]) & (smooth < _CANAL_HU[1])
    # A smooth hollow is the spinal canal, a joint or muscle. A mottled one may be fatty marrow.
    is_fluid = ndimage.uniform_filter(is_fluid.astype(np.float32), (1, 5, 5)) > _SMOOTH_SHARE
    return skeleton, ~skeleton & (attached | (hollows & ~is_fluid))


def _body(hu: Array, spacing_mm: tuple[float, ...]) -> Mask:
    """Without the table, which is as bright as a rib, but thin and apart."""
    tissue = hu > _BODY_HU
    width = round(_THINNEST_BODY_MM / spacing_mm[1])
    core = ndimage.minimum_filter(tissue, (1, width, width))
    return tissue & ndimage.maximum_filter(core, (1, 2 * width, 2 * width))


def _within(mask: Mask, distance_mm: float, spacing_mm: tuple[float, ...]) -> Mask:
    reach = [int(distance_mm / step) for step in spacing_mm]
    offsets = np.meshgrid(
        *(np.arange(-n, n + 1) * step for n, step in zip(reach, spacing_mm, strict=True)), indexing="ij"
    )
    return ndimage.binary_dilation(mask, np.linalg.norm(offsets, axis=0) <= distance_mm)


def _large(mask: Mask, fewest_voxels: float) -> Mask:
    labels, _ = ndimage.label(mask, np.ones((3, 3, 3)))
    return mask & (np.bincount(labels.ravel()) >= fewest_voxels)[labels]


def _with_marrow(bone: Mask, hu: Array, spacing_mm: tuple[float, ...]) -> Mask:
    """Fill a slice's holes, but not the spinal canal, nor a chest that a ring of ribs encloses."""
    holes, count = ndimage.label(ndimage.binary_fill_holes(bone) & ~bone)
    numbers = np.arange(count + 1)
    fluid_share = ndimage.mean((hu > _CANAL_HU[0]) & (hu < _CANAL_HU[1]), holes, numbers)
    is_large = np.bincount(holes.ravel()) * spacing_mm[1] * spacing_mm[2] > _SMALLEST_CANAL_MM2
    walls = ndimage.grey_dilation(holes, 2 * _SHAFT_WALL_PX + 1) * (holes == 0)
    is_shaft = ndimage.mean(ndimage.maximum_filter(hu, 3), walls, numbers) > _SHAFT_WALL_HU
    is_marrow = (is_shaft | ~(is_large & (fluid_share > _CANAL_SHARE))) & (
        ndimage.minimum(hu, holes, numbers) > _BODY_HU
    )
    return bone | (is_marrow[holes] & (holes > 0))
