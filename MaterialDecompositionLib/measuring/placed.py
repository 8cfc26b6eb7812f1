"""The readouts of ROIs in one phase, among which may be some that could not be carried to it."""

from collections.abc import Sequence
from typing import Any

from ..core.errors import DecompositionError
from ..decomposition.exam import PlacedRoi
from ..decomposition.measurement import Measurement
from ..reading.regions import Region
from .figures import Figures, figures_of, figures_of_each, with_blood
from .readout import Readout


def regions_of(rois: Sequence[PlacedRoi]) -> list[Region]:
    """An ROI that was not placed has an empty one."""
    return [roi.region or Region.empty(roi.name) for roi in rois]


def map_parameters(haematocrit: float | None, blood: Figures | None) -> dict[str, Any]:
    """Those that a phase's maps are computed with, where `blood` is the reference ROI."""
    return {} if haematocrit is None else with_blood({"haematocrit": haematocrit}, blood)


def readouts_of(
    rois: Sequence[PlacedRoi],
    measurement: Measurement,
    *,
    phase: str,
    reference: str | None,
    maps: Sequence[str],
    haematocrit: float | None,
) -> list[Readout]:
    """One for each ROI. `reference` names the one that iodine is divided by, which is the blood for the map "ecv"."""
    if not rois:
        return []
    regions, names = regions_of(rois), [roi.name for roi in rois]
    if reference and names.count(reference) != 1:
        raise DecompositionError(
            f"The reference must be one segment, and {names.count(reference)} are named {reference!r}."
        )
    blood = figures_of(regions[names.index(reference)], measurement) if reference and haematocrit is not None else None
    figures = figures_of_each(regions, measurement, maps, map_parameters(haematocrit, blood))
    divisor = figures[names.index(reference)] if reference else None
    return [
        Readout(one, divisor, phase, not_placed="" if roi.region else f"{roi.placement}: {roi.reason}")
        for roi, one in zip(rois, figures, strict=True)
    ]
