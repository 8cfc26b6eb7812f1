"""One patient's study with its phases, and the ROIs that were drawn on one of them."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Self

import SimpleITK as sitk

from ..core.errors import DecompositionError, UnknownPatientError, UnknownRoiPhaseError
from ..core.grid import Grid
from ..motion.carrying import Carrier, NotPlacedError
from ..reading.dicom.choosing import Phase
from ..reading.dicom.names import Name
from ..reading.dicom.phases import patient_key
from ..reading.dicom.stack import layout
from ..reading.dicom.study import Study
from ..reading.regions import Region, read_regions
from ..reading.scan import read_scan

DRAWN, CARRIED, NOT_PLACED = "drawn", "carried", "not placed"


@dataclass(frozen=True)
class PlacedRoi:
    """An ROI in one phase, with how it got there. One that could not be placed has a reason in place of a region."""

    name: str
    placement: str
    region: Region | None
    reason: str = ""


def as_drawn(regions: list[Region]) -> list[PlacedRoi]:
    """Return the regions as ROIs that were drawn on the very scan that they are read in."""
    return [PlacedRoi(region.name, DRAWN, region) for region in regions]


def grid_of_phase(phase: Phase) -> Grid:
    """Return the grid that the phase's maps lie on, from the headers alone."""
    return layout(phase.low)[1]


@dataclass(frozen=True)
class Rois:
    """Regions, and the phase that they were drawn on."""

    phase: Phase
    regions: list[Region]

    @classmethod
    def read(cls, segmentation: sitk.Image | str | PathLike[str], phase: Phase) -> Self:
        """Return the ROIs in `segmentation`, a .seg.nrrd or a label map that was drawn on `phase`."""
        return cls(phase, read_regions(segmentation, grid_of_phase(phase)))

    def require_patient_of(self, exam: "Exam", *, same_patient: bool = False) -> None:
        """Refuse another patient's exam and, unless `same_patient` vouches for it, one whose patient is unknown."""
        if any(map(self._is_drawn_on, exam.phases)):
            return
        keys = {patient_key(phase.low) for phase in (self.phase, exam.phases[0])}
        if len(keys - {""}) > 1:
            raise DecompositionError("The ROIs were drawn on another patient: the IDs, names or birth dates differ.")
        if "" in keys and not same_patient:
            raise UnknownPatientError("The headers do not show that the two exams are one patient's")

    def place(self, phase: Phase, low_image: sitk.Image) -> list[PlacedRoi]:
        """Return the ROIs on `low_image`, that of a `phase` of their patient: as drawn, or carried by registration."""
        if self._is_drawn_on(phase) or not self.regions:
            return as_drawn(self.regions)
        carrier, placed = Carrier(self._image, low_image), []
        for region in self.regions:
            try:
                placed.append(PlacedRoi(region.name, CARRIED, carrier.carry(region)))
            except NotPlacedError as error:
                placed.append(PlacedRoi(region.name, NOT_PLACED, None, str(error)))
        return placed

    @cached_property
    def _image(self) -> sitk.Image:
        return read_scan(self.phase.low).image

    def _is_drawn_on(self, phase: Phase) -> bool:
        own, other = (one.low.frames[0] for one in (self.phase, phase))
        return own.index == other.index and own.path.samefile(other.path)


class Exam:
    """One patient's `study`. `phases` holds its pairs under their labels, the earliest first."""

    def __init__(self, study: Study) -> None:
        """Refuses a study without a pair, or with several patients or exams, each of which is in `study.exams`."""
        self.study, self.phases = study, study.phases

    @classmethod
    def scan(cls, folder: str | PathLike[str]) -> Self:
        """Return the exam in a `folder` of DICOM files. Refuses a folder without a pair, or with several exams."""
        return cls(Study.scan(folder))

    def rois(self, segmentation: sitk.Image | str | PathLike[str], *, drawn_on: str | None = None) -> Rois:
        """Return the ROIs in `segmentation`, a .seg.nrrd or a label map.

        `drawn_on` names the phase that it was drawn on, and is needed unless there is only one.
        """
        return Rois.read(segmentation, self.phase_drawn_on(drawn_on))

    def phase_drawn_on(self, name: str | None) -> Phase:
        """Return the phase of this `name` that a segmentation belongs to. Among several, it is never guessed."""
        first, *others = self.phases
        if not others and not (name and (first.is_stated or self._is_in_a_name(name))):
            return first
        if not name:
            problem = f"{self.study.folder} holds {len(self.phases)} phases, and a segmentation fits only one"
            raise UnknownRoiPhaseError(problem, self.study.choices(self.phases))
        return self.study.one_phase(name, UnknownRoiPhaseError)

    def _is_in_a_name(self, phase: str) -> bool:
        """Whether a series outside the pairs, such as one of a single energy, is named after this phase."""
        paired = [series for one in self.phases for series in one.pair]
        others = (series for series in self.study.series if not any(series is one for one in paired))
        return any(Name(series.name).stated_phases & Name(phase).stated_phases for series in others)
