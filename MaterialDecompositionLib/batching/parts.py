"""Splits a case into the pairs to decompose, each with its ROIs and its bone mask."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import SimpleITK as sitk

from ..core.errors import DecompositionError, UnknownRoiPhaseError
from ..core.grid import Grid
from ..decomposition.exam import Exam, PlacedRoi, Rois, as_drawn, grid_of_phase
from ..reading.dicom.choosing import Phase, matching
from ..reading.regions import read_regions, read_segmentation
from ..reading.scan import Source
from .cases import ANY_PHASE, Case, Drawn, as_given, by_phase


@dataclass(frozen=True)
class Part:
    """One pair of a case."""

    label: str
    """Its phase as the table gives it. Empty for two volume files."""
    pair: tuple[Source, Source]
    bone: Path | None
    rois: Callable[[sitk.Image], list[PlacedRoi]]
    """Places the case's ROIs on the pair's low image."""


def parts_of(case: Case, phases: list[str], drawn_on: str | None) -> list[Part]:
    """Return a part for each of the named `phases`, or for all.

    `drawn_on` is the phase of the files that do not name their own.
    """
    if case.high:
        return [_of_volumes(case, as_given(case.low), as_given(case.high), phases)]
    exam = Exam.scan(as_given(case.low))
    chosen = exam.study.phases_named(phases)
    files, bones = (_with_phases(drawn, exam, drawn_on) for drawn in (case.segmentation, case.bone))
    rois = {phase: Rois.read(path, phase) for phase, path in files.items()}
    source = _source(rois, chosen, exam, drawn_on)
    return [
        Part(phase.anonymous_label, phase.pair, bones.get(phase), partial(_place, phase, rois.get(phase), source))
        for phase in chosen
    ]


def _of_volumes(case: Case, low: Path, high: Path, phases: list[str]) -> Part:
    files, bones = by_phase(case.segmentation), by_phase(case.bone)
    if phases or (files.keys() | bones.keys()) - {ANY_PHASE}:
        raise DecompositionError("A phase was named, but a low and a high volume do not say which phase they show.")
    path = files.get(ANY_PHASE)
    return Part(
        "",
        (low, high),
        bones.get(ANY_PHASE),
        lambda image: as_drawn(read_regions(path, Grid.of(image)) if path else []),
    )


def _with_phases(drawn: Drawn, exam: Exam, drawn_on: str | None) -> dict[Phase, Path]:
    files: dict[Phase, Path] = {}
    for name, path in by_phase(drawn).items():
        if name == ANY_PHASE:
            phase = exam.phase_drawn_on(drawn_on)
            _require_no_other_grid(path, phase, exam)
        elif len(found := matching(exam.phases, name)) == 1:
            phase = found[0]
        else:
            problem = f"{path} is named after {len(found)} of the study's phases, and must be named after one"
            raise UnknownRoiPhaseError(problem, exam.study.choices(exam.phases))
        if files.setdefault(phase, path) != path:
            raise DecompositionError(f"Two files are for the phase {phase.anonymous_label}, of which {path} is one.")
    return files


def _require_no_other_grid(path: Path, phase: Phase, exam: Exam) -> None:
    """One phase is named for the whole batch, so a file that has the voxels of another phase alone is doubted."""
    if len(exam.phases) == 1:
        return
    grid, fitting = Grid.of(read_segmentation(path)), []
    for other in exam.phases:
        with suppress(DecompositionError):
            if grid.matches(grid_of_phase(other)):
                fitting.append(other)
    if fitting and phase not in fitting:
        raise DecompositionError(
            f"{path} lies on the voxels of the phase {fitting[0].anonymous_label}, not of {phase.anonymous_label}; "
            "name the file STUDY/PHASE.seg.nrrd after the phase that it was drawn on."
        )


def _source(rois: dict[Phase, Rois], chosen: list[Phase], exam: Exam, drawn_on: str | None) -> Rois | None:
    """The ROIs that are carried to the other phases, if any are."""
    if len(rois) <= 1:
        return next(iter(rois.values()), None)
    if drawn_on and (phase := exam.phase_drawn_on(drawn_on)) in rois:
        return rois[phase]
    if lacking := [phase for phase in chosen if phase not in rois]:
        problem = f"{lacking[0].anonymous_label} has no segmentation, and {len(rois)} others could be carried to it"
        raise UnknownRoiPhaseError(problem, exam.study.choices(rois))
    return None


def _place(phase: Phase, own: Rois | None, source: Rois | None, low_image: sitk.Image) -> list[PlacedRoi]:
    """An ROI that was drawn on this phase takes the place of the carried one of its name."""
    drawn = as_drawn(own.regions if own else [])
    if source is None or source is own:
        return drawn
    if names := {roi.name for roi in drawn}:
        source = replace(source, regions=[region for region in source.regions if region.name not in names])
    return source.place(phase, low_image) + drawn
