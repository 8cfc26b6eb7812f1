"""Finds the motion between two CT volumes with SimpleITK's demons, on edges and not on CT numbers.

The demons compare brightness, which iodine and the energy change. So one volume first gets the other's histogram.
Then both are band-passed and divided by their local contrast, after which an edge looks the same however strong it is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Floats, Mask
from ..core.filters import block_mean
from ..core.grid import Grid, voxels
from ..physics.materials import AIR_HU
from .field import Field
from .progress import OnShare, each

FIELD_MM = 6.0
BODY_HU = -500.0
_BODY_MARGIN_MM = 12.0
_FINE_SD, _BROAD_SD = 0.5, 1.0
"""In voxels of a level: the band that is kept."""
FEWEST_SLICES = 4
"""A thinner volume shows no motion across its slices."""
_TRUNCATE = 2.5
_BLUR_SD_VOXELS = 0.4
_FAINTEST_EDGE_HU = 12.0
_LIGHTEST_FAT_HU, _GAS_CONTRAST = -150.0, 0.3
"""Below fat, contrast is cut to this share, or the skin and the lungs would drown every edge near them."""
_MATCHED_QUANTILES = (*np.linspace(0, 0.9, 19), 0.93, 0.96, 0.98, 0.99, 0.997, 1.0)
_MATCHED_FROM_HU = -900.0
_SOLID_HU = -200.0
_SQUEEZED, _MOST_SQUEEZED_SHARE = 1.35, 0.1


@dataclass(frozen=True)
class Level:
    """One step from coarse to fine."""

    voxel_mm: float
    rounds: int
    """Each resamples the moving volume, and finds the motion that is left."""
    iterations: int
    smoothing_mm: float
    """The SD of the Gaussian that each iteration applies to what its round has found."""
    relaxing_mm: float = 0.0
    """The SD of the Gaussian that the whole motion gets before each round. It undoes what earlier rounds imagined."""


def shrunk(read: Callable[[int], Floats], grid: Grid, voxel_mm: float, report: OnShare) -> sitk.Image:
    """The means of blocks of up to about this size, from the slices that `read` gives with NaN for no data."""
    across = max(min(round(voxel_mm / max(grid.spacing[:2])), *grid.size[:2]), 1)
    along = max(min(round(voxel_mm / grid.spacing[2]), grid.size[2]), 1)
    slices = each(lambda index: block_mean(read(index), across), grid.size[2], report)
    means = np.stack(slices)
    means = means[: len(means) // along * along].reshape(-1, along, *means.shape[1:]).mean(axis=1)
    factors = np.array([across, across, along])
    coarse = Grid.from_steps(means.shape[::-1], grid.points((factors - 1) / 2), grid.steps * factors)
    return coarse.place(sitk.GetImageFromArray(np.maximum(means, AIR_HU).astype(np.float32)))


def blurred(image: sitk.Image, voxel_mm: float) -> sitk.Image:
    """Smooth enough to be sampled in voxels of this size."""
    grid, hu = Grid.of(image), voxels(image)
    sds = np.sqrt(np.maximum((voxel_mm / np.array(grid.spacing[::-1])) ** 2 - 1, 0)) * _BLUR_SD_VOXELS
    lacking = np.isnan(hu)
    smooth = ndimage.gaussian_filter(np.where(lacking, np.float32(AIR_HU), hu), sds, mode="nearest", truncate=_TRUNCATE)
    smooth[lacking] = np.nan
    return grid.place(sitk.GetImageFromArray(smooth))


def around_body(image: sitk.Image) -> Grid:
    """The part of the image's grid that holds the patient, with perpendicular axes."""
    grid, body = Grid.of(image), voxels(image) > BODY_HU
    for box in ndimage.find_objects(body.view(np.uint8)):
        margin = np.ceil(_BODY_MARGIN_MM / np.array(grid.spacing)).astype(int)
        first = np.maximum([part.start for part in box[::-1]] - margin, 0)
        end = np.minimum([part.stop for part in box[::-1]] + margin, grid.size)
        grid = grid.part(first, tuple((end - first).tolist()))
    return grid.upright()


def lattice(grid: Grid, voxel_mm: float) -> Grid:
    """From the grid's first voxel to its last, in steps of about this size but no finer than its own."""
    lengths = np.array(grid.size) - 1
    counts = np.clip(np.round(lengths * grid.spacing / voxel_mm), 1, np.maximum(lengths, 1))
    factors = np.maximum(lengths, 1) / counts
    size = np.where(lengths > 0, counts + 1, 1).astype(int)
    return Grid.from_steps(tuple(size.tolist()), np.array(grid.origin), grid.steps * factors)


def along_patient(image: sitk.Image, voxel_mm: float) -> sitk.Image:
    """The body in cubic voxels along the patient's axes, with NaN for no data."""
    corners = around_body(image).corners
    size = (np.ptp(corners, axis=0) // voxel_mm + 1).astype(int)
    grid = Grid.from_steps(tuple(size.tolist()), corners.min(axis=0), np.eye(3) * voxel_mm)
    return grid.resample(blurred(image, voxel_mm), outside=np.nan)


def at_level(fixed: sitk.Image, moving: sitk.Image, voxel_mm: float) -> tuple[sitk.Image, sitk.Image]:
    """The fixed volume's body in voxels of this size, and the moving one ready to be resampled to it."""
    grid = lattice(around_body(fixed), voxel_mm)
    return grid.resample(blurred(fixed, voxel_mm), outside=np.nan), blurred(moving, voxel_mm)


def edges(hu: Floats, known: Mask) -> Floats:
    """The volume's edges, each of about unit height, and 0 where it is not `known`."""
    weight = known.astype(np.float32)
    toned = np.maximum(hu, _LIGHTEST_FAT_HU + _GAS_CONTRAST * (hu - _LIGHTEST_FAT_HU))
    filled = np.where(known, toned, np.float32(0))
    fine, broad = (_smooth(filled, sd) / (_smooth(weight, sd) + 1e-6) for sd in (_FINE_SD, _BROAD_SD))
    band = (fine - broad) * weight
    return band / np.sqrt(_smooth(band**2, _BROAD_SD) + _FAINTEST_EDGE_HU**2)


def edges_of_both(fixed: sitk.Image, moving: sitk.Image, field: Field) -> tuple[Floats, Floats, Mask]:
    """On the fixed volume's grid, and from only those voxels that both have, which the mask gives."""
    moved = voxels(Grid.of(fixed).resample(moving, transform=field.to_transform(), outside=np.nan))
    known = ~np.isnan(moved + voxels(fixed))
    return edges(voxels(fixed), known), edges(_matched(moved, voxels(fixed)), known), known


def register(
    fixed: sitk.Image, moving: sitk.Image, start: sitk.Transform, levels: Sequence[Level], report: OnShare
) -> Field:
    """The motion from `fixed` to `moving`, which are `shrunk` volumes, beginning at `start`.

    `report` is called between SimpleITK's calls, since SimpleITK would print and replace what an observer raises.
    """
    body = around_body(fixed)
    field = Field.sampled(start, lattice(body, FIELD_MM))
    grids = [lattice(body, level.voxel_mm) for level in levels]
    costs = [np.prod(grid.size) * level.iterations for grid, level in zip(grids, levels, strict=True)]
    done, total = 0.0, sum(cost * level.rounds for cost, level in zip(costs, levels, strict=True))
    for level, grid, cost in zip(levels, grids, costs, strict=True):
        coarse, other = at_level(fixed, moving, level.voxel_mm)
        for _ in range(level.rounds):
            report(float(done / total))
            field = _relaxed(field, level.relaxing_mm)
            step = demons(*edges_of_both(coarse, other, field)[:2], grid, level)
            field = field.after(step)
            done += cost
    return field


def in_tissue(fixed: sitk.Image, field: Field) -> Mask:
    """Which of the field's points lie in tissue other than lung."""
    return voxels(field.grid.resample(fixed, outside=np.nan)) > _SOLID_HU


def is_squeezed(fixed: sitk.Image, field: Field) -> bool:
    """Whether the field markedly changes the volume of much of the tissue.

    Tissue keeps its volume when it moves. The demons can make different anatomy look alike, but not without this.
    """
    ratios = field.volume_ratios()[in_tissue(fixed, field)]
    return bool(np.count_nonzero((ratios > _SQUEEZED) | (ratios < 1 / _SQUEEZED)) > _MOST_SQUEEZED_SHARE * len(ratios))


def demons(fixed: Floats, moving: Floats, grid: Grid, level: Level) -> Field:
    """The motion from one volume of edges to another, both on this grid."""
    method = sitk.FastSymmetricForcesDemonsRegistrationFilter()
    method.SetNumberOfIterations(level.iterations)
    method.SetMaximumRMSError(0)
    method.SetStandardDeviations([level.smoothing_mm / spacing for spacing in grid.spacing])
    if grid.size[2] >= FEWEST_SLICES:
        return Field.of_image(method.Execute(*(grid.place(sitk.GetImageFromArray(one)) for one in (fixed, moving))))
    # Copies of one slice have no slope across them, so the motion found stays within the slices.
    copies = (np.repeat(one.mean(axis=0, keepdims=True), FEWEST_SLICES, axis=0) for one in (fixed, moving))
    return Field.of_image(method.Execute(*(grid.place(sitk.GetImageFromArray(one)) for one in copies)))


def _matched(hu: Floats, other: Floats) -> Floats:
    """With the other's histogram over the tissue that both show."""
    tissue = np.minimum(hu, other) > _MATCHED_FROM_HU
    if not tissue.any():
        return hu
    own, wanted = (np.quantile(one[tissue], _MATCHED_QUANTILES) for one in (hu, other))
    return hu + np.interp(hu, own, wanted - own).astype(np.float32)


def _relaxed(field: Field, sd_mm: float) -> Field:
    """Smoothed so that a shift, a turn or an even stretch stays as it is, up to the grid's border."""
    sds = sd_mm / np.array(field.grid.spacing[::-1])
    reach = np.ceil(_TRUNCATE * sds).astype(int)
    padded = np.pad(field.displacements_mm, [*zip(reach, reach, strict=True), (0, 0)], "reflect", reflect_type="odd")
    smooth = ndimage.gaussian_filter(padded, [*sds, 0], truncate=_TRUNCATE)
    return Field(smooth[*map(slice, reach, reach + field.grid.size[::-1])], field.grid)


def _smooth(volume: Floats, sd: float) -> Floats:
    return ndimage.gaussian_filter(volume, sd, mode="nearest", truncate=_TRUNCATE)
