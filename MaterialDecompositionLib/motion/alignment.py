"""Brings the high volume onto the low one's grid. Motion left between the two would read as iodine."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import SimpleITK as sitk

from ..core.arrays import Floats
from ..core.errors import DecompositionError
from ..core.grid import Grid, probe_indices, voxels
from ..reading.coverage import NO_DATA_HU, cut_off, marked
from .misalignment import TILE, Tiles, finest_block_px, measure
from .registration import OnShare

_ALIGNED_PX = 0.12
_MOST_MOVED_SHARE = 0.1
_FEWEST_EDGES = 10
_SEARCH_MM = 24


@dataclass(frozen=True)
class Alignment:
    high: sitk.Image
    resampled: bool
    corrected_mm: float
    """The largest displacement that registration removed."""
    remaining_mm: float
    has_motion: bool
    """Whether some edges still disagree, so that every slice has to be searched for them."""

    @property
    def record(self) -> dict[str, Any]:
        """For a result's provenance."""
        return {
            "resampled": self.resampled,
            "corrected_mm": round(self.corrected_mm, 2),
            "remaining_mm": round(self.remaining_mm, 2),
        }


def describe_alignment(record: dict[str, Any]) -> str:
    """Empty if the volumes were used as they came."""
    if not record["resampled"]:
        return ""
    moved = f" and moved by up to {record['corrected_mm']:.1f} mm" if record["corrected_mm"] else ""
    return f"The high volume was resampled{moved}; {record['remaining_mm']:.2f} mm of misalignment remains."


def align(low: sitk.Image, high: sitk.Image, *, one_exposure: bool = False, report: OnShare) -> Alignment:
    """Nothing can have moved between images of `one_exposure`, so a stray tile that says so is iodine."""
    probes = _Probes(low, high)
    transform = None
    tiles = probes.measure(None, probes.finest_px)
    # Differences in contrast shift single tiles a little, but in no common direction.
    is_shifted = min(_shift_px(tiles), probes.rigid_step(tiles)[1]) > _ALIGNED_PX
    if _edge_count(tiles) >= _FEWEST_EDGES and (is_shifted or _moved_share(tiles) > _MOST_MOVED_SHARE):
        report(0.0)
        candidate = probes.register()
        report(1.0)
        registered = probes.measure(candidate, probes.finest_px)
        # Moving edges out of the overlap also lowers the misfit, and is no registration.
        if _misfit(registered) < 0.7 * _misfit(tiles) and _edge_count(registered) >= _edge_count(tiles) / 2:
            transform, tiles = candidate, registered
    if _moved_share(tiles) > _MOST_MOVED_SHARE or probes.air_against_tissue(transform) > 0.25:
        raise DecompositionError(
            "The two volumes do not line up, even after a rigid correction: "
            "the patient moved between them, or they show different anatomy."
        )
    grid = probes.grid
    resampled = transform is not None or not probes.same_grid
    if resampled:
        high = grid.resample(probes.marked_high, transform=transform, outside=np.nan)
        for one in voxels(high, writable=True):
            one[np.isnan(one)] = NO_DATA_HU
    return Alignment(
        high,
        resampled=resampled,
        corrected_mm=probes.largest_displacement_mm(transform, tiles) if transform else 0.0,
        remaining_mm=_shift_px(tiles) * grid.spacing[0],
        has_motion=resampled or (_moved_share(tiles) > 0 and not one_exposure),
    )


class _Probes:
    """A few slices of the low volume, and the high volume as seen from them."""

    def __init__(self, low: sitk.Image, high: sitk.Image) -> None:
        self.grid = Grid.of(low)
        self.same_grid = self.grid.matches(Grid.of(high))
        self.finest_px = finest_block_px(self.grid.size[:2])
        self._high = high
        shared = self._shared_slices()
        self._indices = [shared[index] for index in probe_indices(len(shared))]
        volume = voxels(low)
        self._low = [marked(volume[index]) for index in self._indices]
        last = len(volume) - 1
        self._slopes = [
            np.subtract(volume[min(index + 1, last)], volume[max(index - 1, 0)], dtype=np.float32)
            / (2 if 0 < index < last else 1)
            for index in self._indices
        ]
        self._centre = self.grid.corners.mean(axis=0)

    @cached_property
    def marked_high(self) -> sitk.Image:
        image = Grid.of(self._high).new_image(sitk.sitkFloat32)
        for target, one in zip(voxels(image, writable=True), voxels(self._high), strict=True):
            target[:] = marked(one)
        return image

    def measure(self, transform: sitk.Transform | None, block_px: int) -> list[Tiles]:
        if min(self.grid.size[:2]) < TILE * block_px:
            return []
        return [
            measure(low, high, block_px, low_slope=slope)
            for low, high, slope in zip(self._low, self._high_slices(transform), self._slopes, strict=True)
        ]

    def air_against_tissue(self, transform: sitk.Transform | None) -> float:
        """The share of the tissue in either image that is air in the other."""
        slices = zip(self._low, self._high_slices(transform), strict=True)
        pairs = np.stack([(low[::2, ::2], high[::2, ::2]) for low, high in slices], axis=1)
        tissue = pairs.max(axis=0) > -200
        return float(np.sum(tissue & (pairs.min(axis=0) < -800)) / max(tissue.sum(), 1))

    def register(self) -> sitk.Transform:
        """Gauss-Newton on three rotations and three shifts, from coarse blocks to fine ones."""
        blocks = [self.finest_px * factor for factor in (8, 4, 2, 1)]
        blocks = [block for block in blocks if 2 * TILE * block <= min(self.grid.size[:2])] or blocks[-1:]
        parameters = self._descend(np.zeros(6), blocks[:2])
        if self.grid.size[2] > 1:
            # Edges pull from a few blocks away within a slice, but only from the next slice across them.
            normal = self.grid.steps[:, 2] / self.grid.spacing[2]
            reach_mm = min(_SEARCH_MM, self.grid.size[2] * self.grid.spacing[2] / 3)
            offsets = sorted(np.linspace(-reach_mm, reach_mm, 13), key=abs)
            starts = [parameters + np.append([0, 0, 0], normal * offset) for offset in offsets]
            misfits = np.array([_misfit(self.measure(self._transform(start), blocks[-1])) for start in starts])
            parameters = starts[int(np.argmax(misfits <= 1.1 * misfits.min()))]
        return self._transform(self._descend(parameters, blocks[1:] or blocks))

    def largest_displacement_mm(self, transform: sitk.Transform, measured: list[Tiles]) -> float:
        points = np.concatenate([self._edge_points(*pair) for pair in zip(self._indices, measured, strict=True)])
        return max((math.dist(point, transform.TransformPoint(point)) for point in points.tolist()), default=0.0)

    def rigid_step(self, measured: list[Tiles]) -> tuple[Floats, float]:
        """The rigid motion that best explains the tiles' shifts, and how many pixels it moves their edges."""
        to_voxels = np.linalg.inv(self.grid.steps)
        radius_mm = self.grid.size[0] * self.grid.spacing[0] / 4
        scale = np.array([1 / radius_mm] * 3 + [1.0] * 3)
        normal, target = np.zeros((6, 6)), np.zeros(6)
        for index, tiles in zip(self._indices, measured, strict=False):
            arms = self._edge_points(index, tiles) - self._centre
            turning = np.cross(np.eye(3), arms[:, None]).swapaxes(1, 2)
            jacobian = to_voxels @ np.dstack([turning, np.broadcast_to(np.eye(3), turning.shape)]) * scale
            normal += (jacobian.swapaxes(1, 2) @ tiles.normal[tiles.edges] @ jacobian).sum(axis=0)
            target += np.einsum("tia,ti->a", jacobian, tiles.target[tiles.edges])
        # Damping holds still what the anatomy does not show, such as a cylinder's shift along itself.
        step = np.linalg.solve(normal + (1e-3 * np.trace(normal) + 1e-9) * np.eye(6), target)
        return step * scale, math.sqrt(abs(step @ target) / (sum(tiles.weight.sum() for tiles in measured) + 1e-9))

    def _descend(self, parameters: Floats, blocks: list[int]) -> Floats:
        for block_px in blocks:
            for _ in range(10):
                step, moves_px = self.rigid_step(self.measure(self._transform(parameters), block_px))
                parameters = parameters - step
                if moves_px < 0.005 * block_px:
                    break
        return parameters

    def _transform(self, parameters: Floats) -> sitk.Transform:
        return sitk.Euler3DTransform(self._centre.tolist(), *parameters[:3].tolist(), parameters[3:].tolist())

    def _edge_points(self, index: int, tiles: Tiles) -> Floats:
        rows, columns = (np.array(np.nonzero(tiles.edges)) + 0.5) * TILE * tiles.block_px - 0.5
        return self.grid.points(np.column_stack([columns, rows, np.full(len(rows), index)]))

    def _high_slices(self, transform: sitk.Transform | None) -> list[Floats]:
        if transform is None and self.same_grid:
            slices = [marked(voxels(self._high)[index]) for index in self._indices]
        else:
            grids = map(self.grid.slice, self._indices)
            slices = [voxels(grid.resample(self.marked_high, transform=transform, outside=np.nan))[0] for grid in grids]
        return [
            np.where(cut_off(high, low) | cut_off(low, high), np.nan, high)
            for low, high in zip(self._low, slices, strict=True)
        ]

    def _shared_slices(self) -> list[int]:
        other = Grid.of(self._high)
        columns, rows = (np.linspace(0, length - 1, 17) for length in self.grid.size[:2])
        lattice = np.stack(np.meshgrid(columns, rows, np.arange(self.grid.size[2]), indexing="ij"), axis=-1)
        indices = other.indices(self.grid.points(lattice))
        inside = ((indices >= -0.5) & (indices < np.array(other.size) - 0.5)).all(axis=-1).any(axis=(0, 1))
        if not inside.any():
            raise DecompositionError("The low and high volumes do not overlap in the patient.")
        return np.flatnonzero(inside).tolist()


def _weighted(tiles: list[Tiles], values: list[Floats], default: float) -> float:
    total = sum(one.weight.sum() for one in tiles)
    return (
        float(sum((one.weight * value).sum() for one, value in zip(tiles, values, strict=True)) / total)
        if total
        else default
    )


def _shift_px(tiles: list[Tiles]) -> float:
    return _weighted(tiles, [one.shift_px for one in tiles], 0)


def _misfit(tiles: list[Tiles]) -> float:
    """About the square of the shift in blocks, and still growing where edges have lost each other."""
    return _weighted(
        tiles, [(one.shift_px / one.block_px) ** 2 + 4 * np.maximum(0.9 - one.correlation, 0) for one in tiles], np.inf
    )


def _edge_count(tiles: list[Tiles]) -> int:
    return sum(int(one.edges.sum()) for one in tiles)


def _moved_share(tiles: list[Tiles]) -> float:
    return float(sum(one.moved.sum() for one in tiles) / max(_edge_count(tiles), 2 * _FEWEST_EDGES))
