"""A decomposition's nodes in the scene."""

import json
from dataclasses import dataclass
from typing import Any

import slicer

from ..core.arrays import Array
from ..core.grid import Grid
from ..core.quantities import HA, IODINE, MASS_CONSERVATION, RESULTS, SOFT_TISSUE, UNCERTAINTY, VALID, Quantity
from ..methods.table import METHODS, Method
from ..physics.calibration import Calibration
from .inputs import QUANTITY_ATTRIBUTE
from .volumes import Node, add_volume, put_beside, remove

RESULT_ATTRIBUTE = "MaterialDecomposition.Result"
"""Marks a finished result's record, and holds the version of its layout."""

_PROVENANCE = "MaterialDecomposition.Provenance"


def _volume(role: str) -> Any:
    return property(lambda result: result.record.GetNodeReference(role))


@dataclass(frozen=True)
class Result:
    """A view of a record node, which refers to the volumes and is saved with the scene. Each is a node or None."""

    record: Node

    low = _volume("low")
    high = _volume("high")
    ha = _volume(HA.key)
    iodine = _volume(IODINE.key)
    soft_tissue = _volume(SOFT_TISSUE.key)
    mass_conservation = _volume(MASS_CONSERVATION.key)
    valid = _volume(VALID.key)
    iodine_uncertainty = _volume(UNCERTAINTY.key)

    @classmethod
    def begin(cls, low: Node, high: Node, provenance: dict[str, Any]) -> "Result":
        """Until `complete`, none of it is listed or saved."""
        scene = slicer.mrmlScene
        name = scene.GenerateUniqueName(f"{METHODS[provenance['method']].label} of {low.GetName()}")
        record = scene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", name)
        record.SaveWithSceneOff()
        record.SetAttribute(_PROVENANCE, json.dumps(provenance))
        record.SetNodeReferenceID("low", low.GetID())
        record.SetNodeReferenceID("high", high.GetID())
        return cls(record)

    @classmethod
    def all(cls) -> list["Result"]:
        records = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        results = [cls(record) for record in records if record.GetAttribute(RESULT_ATTRIBUTE)]
        return [result for result in results if result.iodine and result.valid]

    @property
    def provenance(self) -> dict[str, Any]:
        return json.loads(self.record.GetAttribute(_PROVENANCE))

    @property
    def method(self) -> Method:
        return METHODS[self.provenance["method"]]

    @property
    def calibration(self) -> Calibration:
        return Calibration.from_dict(self.provenance["calibration"])

    @property
    def volumes(self) -> dict[Quantity, Node]:
        return {quantity: node for quantity in RESULTS if (node := self.record.GetNodeReference(quantity.key))}

    def add(self, role: str, quantity: Quantity, array: Array, grid: Grid) -> Node:
        node = add_volume(self.name_for(quantity), array, grid)
        node.SetAndObserveTransformNodeID(self.low.GetTransformNodeID())
        node.SetAttribute(QUANTITY_ATTRIBUTE, role)
        node.SetAttribute(_PROVENANCE, self.record.GetAttribute(_PROVENANCE))
        node.SetDescription(f"{self.method.label}; calibration: {self.calibration.describe()}")
        node.SetVoxelValueUnits(_coded(quantity.ucum, "UCUM", quantity.unit or "no units"))
        node.SetVoxelValueQuantity(_coded(*quantity.measure))
        node.GetDisplayNode().SetWindowLevelMinMax(*quantity.window)
        set_saved(node, False)
        put_beside(node, self.low)
        self.record.SetNodeReferenceID(role, node.GetID())
        return node

    def name_for(self, quantity: Quantity) -> str:
        return f"{quantity.heading} {self.method.label}"

    def complete(self) -> None:
        for node in self.volumes.values():
            set_saved(node, True)
        self.record.SaveWithSceneOn()
        self.record.SetAttribute(RESULT_ATTRIBUTE, "1")

    def remove(self) -> None:
        derived = map(self.record.GetNodeReference, DERIVED_ROLES)
        for node in (*self.volumes.values(), *derived, self.record):
            remove(node)


DERIVED_ROLES = ("vnc", "monoenergetic")


def set_saved(node: Node, saved: bool) -> None:
    for one in (node, *map(node.GetNthDisplayNode, range(node.GetNumberOfDisplayNodes()))):
        one.SetSaveWithScene(saved)


def _coded(value: str, scheme: str, meaning: str) -> Any:
    entry = slicer.vtkCodedEntry()
    entry.SetValueSchemeMeaning(value, scheme, meaning)
    return entry
