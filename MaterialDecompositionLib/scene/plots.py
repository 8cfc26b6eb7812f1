"""Charts in Slicer's plot view."""

import numpy as np
import slicer

from ..reporting.charts import Curve
from .volumes import Node, remove

_CHART_ATTRIBUTE = "MaterialDecomposition.Chart"


def show_chart(title: str, axes: tuple[str, str], curves: list[Curve]) -> Node:
    """In place of the module's earlier chart."""
    scene = slicer.mrmlScene
    remove_chart()

    def add(kind: str, name: str) -> Node:
        node = scene.AddNewNodeByClass(kind, name)
        node.SetAttribute(_CHART_ATTRIBUTE, "1")
        return node

    chart = add("vtkMRMLPlotChartNode", title)
    chart.SetTitle(title)
    chart.SetXAxisTitle(axes[0])
    chart.SetYAxisTitle(axes[1])
    for place, curve in enumerate(curves):
        table, series = add("vtkMRMLTableNode", f"{title}: {curve.label}"), add("vtkMRMLPlotSeriesNode", curve.label)
        slicer.util.updateTableFromArray(table, np.column_stack([curve.x, curve.y]).astype(float), list(axes))
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetXColumnName(axes[0])
        series.SetYColumnName(axes[1])
        series.SetPlotType(series.PlotTypeScatter)
        series.SetMarkerStyle(series.MarkerStyleCircle if curve.points else series.MarkerStyleNone)
        series.SetLineStyle(series.LineStyleNone if curve.points else series.LineStyleSolid)
        series.SetColor(*(part / 255 for part in bytes.fromhex(curve.colour_at(place)[1:])))
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
    slicer.modules.plots.logic().ShowChartInLayout(chart)
    return chart


def remove_chart() -> bool:
    """Remove the module's chart, and say whether there was one."""
    nodes = [node for node in slicer.mrmlScene.GetNodes() if node.GetAttribute(_CHART_ATTRIBUTE)]
    for node in nodes:
        remove(node)
    return bool(nodes)
