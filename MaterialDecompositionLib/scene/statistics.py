"""Segments' figures on a result's maps."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import slicer
import vtk

from ..core.errors import DecompositionError
from ..core.quantities import IODINE
from ..maps.table import ALL, request
from ..measuring.figures import Figures, Row, figures_of
from ..measuring.spreadsheet import columns
from .bone import follow
from .measurements import measurement_of
from .result import Result
from .segments import LABELMAP, segment_ids, segment_region
from .volumes import Node, grid_of, placement

NORMALISED = "Iodine / reference"

_LEAST_REFERENCE_MG_ML = 0.5


class Measurer:
    """Remembers each segment's figures, so that an edit costs only what it changed."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Figures] = {}

    def rows(
        self, results: Sequence[Result], segmentation: Node, reference: str | None = None, maps: Sequence[str] = ()
    ) -> list[Row]:
        """A row for each segment and result. `reference` is the ID or name of the segment that iodine is divided by.

        `maps` names those to measure besides the standard ones, where a result has them.
        """
        for result in results:
            follow(result)
        ids = segment_ids(segmentation)
        if reference and reference not in ids:
            reference, asked = segmentation.GetSegmentation().GetSegmentIdBySegmentName(reference), reference
            if not reference:
                raise DecompositionError(f"There is no segment {asked!r} to take as the reference.")
        earlier, self._known = self._known, {}
        figures = {
            (one, result): self._figures(result, segmentation, one, maps, earlier) for one in ids for result in results
        }
        rows = [one.row() for one in figures.values()]
        if reference:
            for row, ((_, result), own) in zip(rows, figures.items(), strict=True):
                top, bottom = own.maps[IODINE], figures[reference, result].maps[IODINE]
                row[NORMALISED] = (
                    top.mean / bottom.mean if top and bottom and bottom.mean >= _LEAST_REFERENCE_MG_ML else None
                )
        return rows

    def _figures(
        self, result: Result, segmentation: Node, segment_id: str, maps: Sequence[str], earlier: dict[Hashable, Figures]
    ) -> Figures:
        segment = segmentation.GetSegmentation().GetSegment(segment_id)
        layer, volumes = segment.GetRepresentation(LABELMAP), result.volumes
        key = (
            (segment, segment.GetLabelValue(), layer, layer and layer.GetMTime(), grid_of(result.iodine)),
            tuple((node, node.GetImageData().GetMTime()) for node in volumes.values()),
            placement(segmentation, result.iodine),
            tuple(maps),
        )
        if key not in earlier:
            region = segment_region(segmentation, segment_id, result.iodine)
            measurement = measurement_of(result)
            earlier[key] = figures_of(
                region, measurement, [name for name in maps if name == ALL or measurement.offers(request(name))]
            )
        self._known[key] = earlier[key]
        return replace(earlier[key], segment=segment.GetName())


def table_node(rows: Sequence[Row], name: str) -> Node:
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
