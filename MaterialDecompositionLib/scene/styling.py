"""Gives a map's volume its window, colours and scale."""

from typing import Any

import slicer

from ..core.quantities import IODINE, Quantity
from ..reporting.overlay import OVERLAY_FROM_MG_ML, overlay_colours
from .presets import Window
from .volumes import Node

_STYLED_FOR = "MaterialDecomposition.Window"
_COLOURS = "MaterialDecomposition overlay"
_FAINTEST_SHARE = 0.02
"""Of its window, from where an overlay other than iodine has colour."""
_UNLIMITED = 1e6
_WIDEST_WITH_DECIMALS = 10


def is_overlay(quantity: Quantity) -> bool:
    """Whether it is shown in colour over the mixed image."""
    return quantity.colours == "iodine"


def style(node: Node, quantity: Quantity, window: Window, *, again: bool = False) -> None:
    """The user's own changes stay until another window is asked for, or this one `again`."""
    display, colours = node.GetDisplayNode(), slicer.modules.colors.logic()
    if node.GetAttribute(_STYLED_FOR) == str(window) and not again:
        return
    node.SetAttribute(_STYLED_FOR, str(window))
    display.SetWindowLevelMinMax(*window)
    if is_overlay(quantity):
        display.SetAndObserveColorNodeID(_overlay_colours().GetID())
        display.SetThreshold(OVERLAY_FROM_MG_ML if quantity == IODINE else _FAINTEST_SHARE * window[1], _UNLIMITED)
        display.ApplyThresholdOn()
    if quantity.unit != "HU":
        legend = colours.AddDefaultColorLegendDisplayNode(node)
        legend.SetSaveWithScene(node.GetSaveWithScene())
        legend.SetTitleText(quantity.unit or " ")
        legend.SetLabelFormat("%.1f" if display.GetWindow() <= _WIDEST_WITH_DECIMALS else "%.0f")
        legend.SetNumberOfLabels(4)
        legend.SetOrientation(legend.Horizontal)
        legend.SetSize(0.085, 0.5)
        legend.SetPosition(0.5, 0.02)
        legend.GetLabelTextProperty().SetFontFamilyToArial()


def update_scales(composite: Node) -> None:
    """Show the colour scales of a view's volumes, and no others.

    Slicer does that only when the user picks a volume, and would leave iodine's scale on another map.
    """
    composite.SetInteractionFlags(composite.BackgroundVolumeFlag | composite.ForegroundVolumeFlag)
    composite.Modified()
    composite.SetInteractionFlags(0)
    for legend in slicer.util.getNodesByClass("vtkMRMLColorLegendDisplayNode"):
        legend.Modified()


def _overlay_colours() -> Any:
    node = slicer.mrmlScene.GetFirstNode(_COLOURS, "vtkMRMLColorTableNode")
    if node is None:
        rows = overlay_colours().tolist()
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLColorTableNode", _COLOURS)
        node.SetTypeToUser()
        node.SetNumberOfColors(len(rows))
        node.GetLookupTable().SetTableRange(0, len(rows) - 1)
        was_modifying = node.StartModify()
        for index, colour in enumerate(rows):
            node.SetColor(index, str(index), *colour, 1.0)
        node.EndModify(was_modifying)
    return node
