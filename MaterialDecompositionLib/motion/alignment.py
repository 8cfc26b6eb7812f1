"""Brings the high volume onto the low one's grid. Motion left between the two would read as iodine."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import SimpleITK as sitk

from ..core.arrays import Array, Floats, Mask
from ..core.errors import DecompositionError
from ..core.grid import Grid, voxels
from ..reading.coverage import cut_off, marked
from .field import Field
from .registration import BODY_HU, Level, OnShare, part_of, register, shrunk
from .resampling import resampled
from .survey import Survey, spot_check, survey

_SHRUNK_MM = 2.0
_LEVELS = (Level(12, 3, 10, 36, 16), Level(6, 4, 8, 20, 8), Level(4, 3, 6, 14, 5), Level(3, 3, 4, 12))
_SHORTEST_SMOOTH_MM = 20.0
"""Motion in a shorter stretch of slices is a jolt, which no smooth field follows."""
_LEAST_GAIN = 0.7
"""The most of the edges' shift that a registration may leave, if it is to be kept."""
_MOST_MOVED_SHARE = 0.35
_REGISTERED, _RESAMPLED = 0.5, 0.9
"""The shares of the work that are done by then."""


class Stacking(Protocol):
    """How the low volume is cut into the slices that are decomposed."""

    slice_mm: float

    def slices(self, volume: Array) -> Array: ...


@dataclass(frozen=True)
class Alignment:
    """The high volume on the low one's grid, and how it got there."""

    high: sitk.Image
    resampled: bool
    survey: Survey | None
    """None for images of one exposure."""
    field: Field | None = None
    corrected_mm: float = 0.0
    """The largest displacement that registration removed in the body."""

    @property
    def transform(self) -> sitk.Transform | None:
        """From points of the low volume to those of the high one as it came. None if nothing was registered."""
        return self.field.to_transform() if self.field else None

    def moved(self, index: int) -> Mask | None:
        """Where a slice's edges still disagree between the energies."""
        return self.survey.moved(index) if self.survey else None

    @property
    def record(self) -> dict[str, Any]:
        """For a result's provenance."""
        remaining_px = self.survey.shift_px() if self.survey else 0.0
        return {
            "resampled": self.resampled,
            "corrected_mm": round(self.corrected_mm, 2),
            "remaining_mm": round(remaining_px * min(self.high.GetSpacing()), 2),
            "displaced_slices": len(self.survey.displaced) if self.survey else 0,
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

    Nothing can have moved between images of `one_exposure`, so a stray tile that says so is iodine. `report` is called
    only if there is something to register.
    """
    grid, slices = Grid.of(low), stacking.slices
    stack = slices(voxels(low))
    other_grid = not grid.matches(Grid.of(high))
    if other_grid:
        _require_overlap(grid, Grid.of(high))
    unmoved = resampled(high, grid, None, lambda share: None) if other_grid else high
    if one_exposure:
        _require_lined_up(spot_check(stack, slices(voxels(unmoved))), "although they should come from one exposure")
        return Alignment(unmoved, other_grid, None)

    before = survey(stack, slices(voxels(unmoved)))
    alignment, kept = Alignment(unmoved, other_grid, before), before
    if before.disturbed and before.longest_disturbance >= min(
        _SHORTEST_SMOOTH_MM / stacking.slice_mm, before.count / 2
    ):
        field, corrected_mm = _motion(low, high, part_of(report, 0, _REGISTERED))
        moved = resampled(high, grid, field, part_of(report, _REGISTERED, _RESAMPLED))
        after = survey(stack, slices(voxels(moved)), in_full=True, report=part_of(report, _RESAMPLED, 1))
        if _is_better(after, before):
            alignment, kept = Alignment(moved, True, after, field, corrected_mm), after
        report(1.0)
    _require_lined_up(kept, "even after a correction for smooth motion")
    return alignment


def _motion(low: sitk.Image, high: sitk.Image, report: OnShare) -> tuple[Field, float]:
    """The field, and its largest displacement in the body."""
    same_grid = Grid.of(low).matches(Grid.of(high))

    def measured(image: sitk.Image, other: sitk.Image) -> Iterator[Floats]:
        for index, hu in enumerate(map(marked, voxels(image))):
            report(0.0)
            yield np.where(cut_off(hu, voxels(other)[index]), np.nan, hu) if same_grid else hu

    fixed, moving = (shrunk(measured(*pair), Grid.of(pair[0]), _SHRUNK_MM) for pair in ((low, high), (high, low)))
    field = register(fixed, moving, sitk.Transform(), _LEVELS, report)
    in_body = voxels(field.grid.resample(fixed, outside=np.nan)) > BODY_HU
    return field, float(np.linalg.norm(field.displacements_mm[in_body], axis=-1).max(initial=0))


def _is_better(after: Survey, before: Survey) -> bool:
    """Moving the body out of the overlap also leaves fewer edges that disagree, and is no registration."""
    if after.count < before.count / 2 or after.moved_share > before.moved_share + 0.02:
        return False
    disturbed = before.disturbed
    return len(after.disturbed) < len(disturbed) / 2 or (
        after.shift_px(disturbed) < _LEAST_GAIN * before.shift_px(disturbed)
    )


def _require_lined_up(found: Survey, circumstance: str) -> None:
    if found.moved_share > _MOST_MOVED_SHARE:
        raise DecompositionError(
            f"The two volumes do not line up, {circumstance}: "
            "the patient moved between them, or they show different anatomy."
        )


def _require_overlap(grid: Grid, other: Grid) -> None:
    columns, rows = (np.linspace(0, length - 1, 17) for length in grid.size[:2])
    lattice = np.stack(np.meshgrid(columns, rows, np.arange(grid.size[2])), axis=-1)
    if not other.holds(grid.points(lattice)).any():
        raise DecompositionError("The low and high volumes do not overlap in the patient.")
