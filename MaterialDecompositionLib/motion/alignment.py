"""Brings the high volume onto the low one's grid. Motion left between the two would read as iodine."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import SimpleITK as sitk

from ..core.arrays import Array, Floats, Mask
from ..core.errors import DecompositionError
from ..core.grid import Grid, voxels
from ..reading.coverage import cut_off, marked
from .field import Field
from .progress import OnShare, part_of
from .registration import Level, in_tissue, is_squeezed, register, shrunk
from .resampling import Spline
from .rigid import rigid_near
from .survey import MOST_DISPLACED, Survey, spot_check, survey

_SHRUNK_MM = 2.0
_LEVELS = (Level(12, 3, 10, 36, 16), Level(6, 4, 15, 12, 5), Level(4, 4, 8, 7, 3), Level(3, 2, 6, 5.5))
_SHORTEST_SMOOTH_MM = 20.0
"""Motion in a shorter stretch of slices is a jolt, which no smooth field follows."""
_LEAST_GAIN = 0.7
"""The most of the edges' shift that a registration may leave, if it is to be kept."""
_SLICES_SMEARED = 2
"""A field carries a jolt over into the slice on either side."""
_TRIED_EVERY_MM = 12.0
_CORRECTED_PERCENTILE = 99
_OVERLAP_POINTS_ACROSS = 17
_SHRUNK, _REGISTERED, _FITTED, _PREPARED, _RESAMPLED = 0.05, 0.45, 0.55, 0.65, 0.92
"""The shares of the work that are done by then."""


class Stacking(Protocol):
    """How the low volume is cut into the slices that are decomposed."""

    slice_mm: float

    def slices(self, volume: Array) -> Array:
        """A view of the volume as a stack of those slices."""


@dataclass(frozen=True)
class Alignment:
    """The high volume on the low one's grid, and how it got there."""

    high: sitk.Image
    resampled: bool
    survey: Survey | None
    """None for images of one exposure that line up."""
    field: Field | None = None
    corrected_mm: float = 0.0
    """The displacement that registration removed: all but a hundredth of the tissue moved less."""

    @property
    def transform(self) -> sitk.Transform | None:
        """The transform from the low volume's points to the high one's as it came, or None if none was found."""
        return self.field.to_transform() if self.field else None

    @property
    def displaced(self) -> list[int]:
        """The slices in which the high volume shows another place than the low one."""
        return self.survey.displaced if self.survey else []

    @property
    def remaining_px(self) -> float:
        """How far the edges still lie apart, on average."""
        return self.survey.shift_px() if self.survey else 0.0

    def moved(self, index: int) -> Mask | None:
        """Where a slice's edges still disagree between the energies."""
        return self.survey.moved(index, strictly=self.field is not None) if self.survey else None

    @property
    def record(self) -> dict[str, Any]:
        """The alignment's entry in a result's provenance."""
        return {
            "resampled": self.resampled,
            "corrected_mm": round(self.corrected_mm, 2),
            "remaining_mm": round(self.remaining_px * min(self.high.GetSpacing()), 2),
            "displaced_slices": len(self.displaced),
        }


def describe_alignment(record: dict[str, Any]) -> str:
    """Empty if the volumes were used as they came."""
    sentences = []
    if record["resampled"]:
        moved = f" and moved by up to {record['corrected_mm']:.1f} mm" if record["corrected_mm"] else ""
        sentences.append(
            f"The high volume was resampled{moved}; {record['remaining_mm']:.2f} mm of misalignment remains."
        )
    if count := record.get("displaced_slices"):
        slices = "1 slice is" if count == 1 else f"{count} slices are"
        sentences.append(f"{slices} not valid, because the patient moved.")
    return " ".join(sentences)


def align(low: sitk.Image, high: sitk.Image, stacking: Stacking, *, one_exposure: bool, report: OnShare) -> Alignment:
    """Check every slice, and correct smooth motion.

    Nothing can have moved between images of `one_exposure`, so they are never registered, and a stray tile that
    says otherwise is iodine. `report` is called only if there is something to register.
    """
    grid, slices = Grid.of(low), stacking.slices
    stack = slices(voxels(low))
    other_grid = not grid.matches(Grid.of(high))
    if other_grid:
        _require_overlap(grid, Grid.of(high))
    unmoved = Spline(high).on(grid) if other_grid else high
    if one_exposure:
        probed = spot_check(stack, slices(voxels(unmoved)))
        if probed.lines_up and not probed.displaced:
            return Alignment(unmoved, other_grid, None)

    before = survey(stack, slices(voxels(unmoved)))
    alignment = Alignment(unmoved, other_grid, before)
    shortest = max(min(_SHORTEST_SMOOTH_MM / stacking.slice_mm, before.count / 2), 1)
    if not one_exposure and before.longest_disturbance >= shortest:
        alignment = _corrected(low, high, stacking, before, report) or alignment
        report(1.0)
    if alignment.survey and not alignment.survey.lines_up:
        raise _refusal(
            "as images of one exposure must" if one_exposure else "even after a correction for smooth motion"
        )
    return alignment


def _corrected(
    low: sitk.Image, high: sitk.Image, stacking: Stacking, before: Survey, report: OnShare
) -> Alignment | None:
    """None unless registration finds a motion that a body can make, and under which the edges agree better.

    A rigid motion is taken if it does as well as the field.
    """
    fixed, moving = _shrunk_pair(low, high, part_of(report, 0, _SHRUNK))
    field = register(fixed, moving, sitk.Transform(), _LEVELS, part_of(report, _SHRUNK, _REGISTERED))
    if is_squeezed(fixed, field):
        if len(before.disturbed) > MOST_DISPLACED * before.count:
            raise _refusal("and no motion of a body would make them")
        return None
    rigid = rigid_near(fixed, moving, field, _LEVELS[-1].voxel_mm, part_of(report, _REGISTERED, _FITTED))
    spline = Spline(high, part_of(report, _FITTED, _PREPARED))
    if rigid and _remaining_px(low, spline, rigid) <= _remaining_px(low, spline, field):
        field = rigid
    moved = spline.on(Grid.of(low), field, part_of(report, _PREPARED, _RESAMPLED))
    stacks = (stacking.slices(voxels(image)) for image in (low, moved))
    after = survey(*stacks, in_full=True, report=part_of(report, _RESAMPLED, 1))
    distances_mm = np.linalg.norm(field.displacements_mm[in_tissue(fixed, field)], axis=-1)
    corrected_mm = np.percentile(distances_mm, _CORRECTED_PERCENTILE) if distances_mm.size else 0
    return Alignment(moved, True, after, field, float(corrected_mm)) if _is_better(after, before) else None


def _remaining_px(low: sitk.Image, high: Spline, field: Field) -> float:
    """The edges' mean shift under this motion, on slices spread over the whole volume."""
    grid = Grid.of(low)
    step = max(int(_TRIED_EVERY_MM / grid.spacing[2]), 1)
    first = np.array([0, 0, (grid.size[2] - 1) % step // 2])
    some = voxels(low)[first[2] :: step]
    tried = Grid.from_steps(some.shape[::-1], grid.points(first), grid.steps * (1, 1, step))
    found = survey(some, voxels(high.on(tried, field)), in_full=True)
    return found.shift_px(found.verdicts)


def _shrunk_pair(low: sitk.Image, high: sitk.Image, report: OnShare) -> tuple[sitk.Image, sitk.Image]:
    same_grid = Grid.of(low).matches(Grid.of(high))

    def shrink(image: sitk.Image, other: sitk.Image, start: float) -> sitk.Image:
        def measured(index: int) -> Floats:
            hu = marked(voxels(image)[index])
            return np.where(cut_off(hu, voxels(other)[index]), np.nan, hu) if same_grid else hu

        return shrunk(measured, Grid.of(image), _SHRUNK_MM, part_of(report, start, start + 0.5))

    return shrink(low, high, 0.0), shrink(high, low, 0.5)


def _is_better(after: Survey, before: Survey) -> bool:
    """Moving the body out of the overlap also leaves fewer edges that disagree, and is no registration."""
    if after.count < before.count / 2 or len(after.displaced) > len(before.displaced) + _SLICES_SMEARED:
        return False
    disturbed = before.disturbed
    return len(after.disturbed) < len(disturbed) / 2 or (
        after.shift_px(disturbed) < _LEAST_GAIN * before.shift_px(disturbed)
    )


def _refusal(circumstance: str) -> DecompositionError:
    return DecompositionError(
        f"The two volumes do not line up, {circumstance}: "
        "the patient moved between them, or they show different anatomy."
    )


def _require_overlap(grid: Grid, other: Grid) -> None:
    columns, rows = (np.linspace(0, length - 1, _OVERLAP_POINTS_ACROSS) for length in grid.size[:2])
    lattice = np.stack(np.meshgrid(columns, rows, np.arange(grid.size[2])), axis=-1)
    if not other.holds(grid.points(lattice)).any():
        raise DecompositionError("The low and high volumes do not overlap in the patient.")
