"""Segments' figures on a result's maps."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import slicer
import vtk

from ..core.errors import DecompositionError
from ..maps.table import ALL, offered, row_named
from ..measuring.figures import NORMALISED, Figures, Row, figures_of, normalised, with_blood
from ..measuring.spreadsheet import columns
from .bone import follow
from .measurements import measurement_of
from .result import Result
from .segments import LABELMAP, segment_ids, segment_region
from .volumes import Node, grid_of, placement


class Measurer:
    """Remembers each segment's figures, so that an edit costs only what it changed."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Figures] = {}
        self._earlier: dict[Hashable, Figures] = {}

    def rows(
        self,
        results: Sequence[Result],
        segmentation: Node,
        reference: str | None = None,
        maps: Sequence[str] = (),
        parameters: Mapping[str, float] | None = None,
    ) -> list[Row]:
        """A row for each segment and result.

        `reference` is the ID or name of the segment that iodine is divided by, and that stands for the blood. `maps`
        names those to measure besides the standard ones, where a result has them, and `parameters` are theirs.
        """
        for result in results:
            follow(result)
        self._earlier, self._known = self._known, {}
        references = [self.reference(result, segmentation, reference) for result in results]
        rows = []
        for segment_id in segment_ids(segmentation):
            for result, divisor in zip(results, references, strict=True):
                figures = self._figures(result, segmentation, segment_id, maps, with_blood(parameters or {}, divisor))
                rows.append(figures.row() | ({NORMALISED: normalised(figures, divisor)} if divisor else {}))
        return rows

    def reference(self, result: Result, segmentation: Node, reference: str | None) -> Figures | None:
        """The figures of the segment with this ID or name."""
        if not reference:
            return None
        is_id = reference in segment_ids(segmentation)
        segment_id = reference if is_id else segmentation.GetSegmentation().GetSegmentIdBySegmentName(reference)
        if not segment_id:
            raise DecompositionError(f"There is no segment {reference!r} to take as the reference.")
        return self._figures(result, segmentation, segment_id, (), {})

    def _figures(
        self, result: Result, segmentation: Node, segment_id: str, maps: Sequence[str], parameters: dict[str, float]
    ) -> Figures:
        segment = segmentation.GetSegmentation().GetSegment(segment_id)
        layer = segment.GetRepresentation(LABELMAP)
        key = (
            (segment, segment.GetLabelValue(), layer, layer and layer.GetMTime(), grid_of(result.iodine)),
            tuple((node, node.GetImageData().GetMTime()) for node in result.volumes.values()),
            placement(segmentation, result.iodine),
            (*maps, *parameters.items()),
        )
        figures = self._known.get(key) or self._earlier.get(key)
        if figures is None:
            possible = [
                name for name in maps if name == ALL or row_named(name).quantity.file_stem in offered(result.method)
            ]
            region = segment_region(segmentation, segment_id, result.iodine)
            figures = figures_of(region, measurement_of(result), possible, parameters)
        self._known[key] = figures
        return replace(figures, segment=segment.GetName())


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
