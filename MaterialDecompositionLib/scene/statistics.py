"""ROIs' figures on a result's maps."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import slicer
import vtk
from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..maps.table import ALL, offered, row_named
from ..measuring.across_phases import PHASE
from ..measuring.figures import Figures, Row, figures_of_each, with_blood
from ..measuring.readout import Readout
from ..measuring.spreadsheet import columns
from .bone import follow
from .measurements import measurement_of
from .outlines import Outline, Outlines
from .result import Result
from .rois import NOT_PLACED_TAG, Roi
from .steps import Steps, in_background
from .volumes import Node


@dataclass(frozen=True, eq=False)
class Measured:
    """One ROI on one result."""

    result: Result
    roi: Roi
    outline: Outline
    readout: Readout

    def row(self, *, identifiers: bool = False) -> Row:
        """All its figures, with the phase and the series. The patient is named only on request."""
        identity = self.result.phase.identity
        patient = {"Patient": identity.name, "Patient ID": identity.patient_id, "Study date": identity.date}
        figures: Row = self.readout.row()
        return figures | {PHASE: self.readout.phase, "Series": self.result.series} | (patient if identifiers else {})


class Measurer:
    """Remembers each ROI's figures, so that an edit costs only what it changed."""

    def __init__(self, outlines: Outlines | None = None) -> None:
        self._outlines = outlines or Outlines()
        self._known: dict[tuple[Hashable, ...], dict[str, Figures]] = {}

    def measuring(
        self,
        result: Result,
        rois: Sequence[Roi],
        reference: Roi | None = None,
        maps: Sequence[str] = (),
        parameters: Mapping[str, float] | None = None,
        label: str = "",
    ) -> Steps[list[Measured]]:
        """Iodine is divided by that of `reference`, which is one of the ROIs and also stands for the blood.

        `maps` names those to measure besides the standard ones, where the result has them, and `parameters` are theirs.
        `label` is what the phase is called, if not its own.
        """
        follow(result)
        outlines = yield from self._outlines.finding(rois, result.iodine)
        parameters = yield from self.with_blood(result, reference, parameters or {})
        possible = [one for one in maps if one == ALL or row_named(one).quantity.file_stem in offered(result.method)]
        figures = yield from self._figures(result, outlines, possible, parameters, "all")
        figures = [replace(one, segment=roi.name) for one, roi in zip(figures, rois, strict=True)]
        divisor = figures[rois.index(reference)] if reference else None
        return [
            Measured(
                result, roi, outline, Readout(one, divisor, label or result.phase.label, _why_not_placed(roi, outline))
            )
            for roi, outline, one in zip(rois, outlines, figures, strict=True)
        ]

    def with_blood(
        self, result: Result, reference: Roi | None, parameters: Mapping[str, float]
    ) -> Steps[dict[str, float]]:
        """The maps' parameters, with the reference's iodine as the blood's if they hold a haematocrit."""
        if reference is None or "haematocrit" not in parameters:
            return dict(parameters)
        outlines = yield from self._outlines.finding([reference], result.iodine)
        (figures,) = yield from self._figures(result, outlines, (), {}, "blood")
        return with_blood(parameters, figures)

    def forget(self) -> None:
        """Drop what it remembers."""
        self._known.clear()

    def _figures(
        self, result: Result, outlines: list[Outline], maps: Sequence[str], parameters: dict[str, float], purpose: str
    ) -> Steps[list[Figures]]:
        slot, state = (result.record.GetID(), purpose), (maps_state(result), *maps, *parameters.items())
        known, measurement = self._known.get((slot, state), {}), measurement_of(result)

        def measure() -> dict[str, Figures]:
            new = {one.fingerprint: one.region for one in outlines if one.fingerprint not in known}
            found = known | dict(
                zip(new, figures_of_each(list(new.values()), measurement, maps, parameters), strict=True)
            )
            return {one.fingerprint: found[one.fingerprint] for one in outlines}

        figures = yield from in_background(measure)
        self._known = {key: value for key, value in self._known.items() if key[0] != slot} | {(slot, state): figures}
        return [figures[one.fingerprint] for one in outlines]


def maps_state(result: Result) -> Hashable:
    """Differs from its earlier value once the result's maps have changed."""
    return tuple(node.GetImageData().GetMTime() for node in result.volumes.values())


def roi_named(rois: Sequence[Roi], name: str | None) -> Roi | None:
    """The one with this segment ID or name, if a name is given."""
    found = [roi for roi in rois if roi.segment_id == name] or [roi for roi in rois if roi.name == name]
    if name and not found:
        raise DecompositionError(_("There is no segment {name} to take as the reference.").format(name=repr(name)))
    return found[0] if name else None


def table_node(rows: Sequence[Row], name: str) -> Node:
    """A new one with these rows."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode", slicer.mrmlScene.GenerateUniqueName(name))
    for heading in columns(rows):
        values = [row.get(heading) for row in rows]
        is_text = any(isinstance(value, str) for value in values)
        column = vtk.vtkStringArray() if is_text else vtk.vtkDoubleArray()
        column.SetName(heading)
        for value in values:
            column.InsertNextValue(float("nan") if value is None else value)
        node.AddColumn(column)
    node.SetUseColumnTitleAsColumnHeader(True)
    return node


def _why_not_placed(roi: Roi, outline: Outline) -> str:
    """Nothing, once the user has painted it in."""
    return "" if outline.region.mask.any() else roi.tag(NOT_PLACED_TAG)
