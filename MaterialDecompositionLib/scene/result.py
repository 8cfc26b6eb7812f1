"""A decomposition's nodes in the scene."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import slicer

from ..core.arrays import Array
from ..core.grid import Grid
from ..core.quantities import BONE, HA, IODINE, MASS_CONSERVATION, SOFT_TISSUE, UNCERTAINTY, VALID, Quantity
from ..decomposition.measurement import stored_by
from ..maps.bone import GIVEN
from ..maps.table import MAPS, Map, Request, request, requests
from ..methods.table import METHODS, Method
from ..physics.calibration import Calibration
from .inputs import QUANTITY_ATTRIBUTE, LoadedVolume
from .phase import Phase
from .volumes import Node, add_volume, put_beside, remove

RESULT_ATTRIBUTE = "MaterialDecomposition.Result"
"""Marks a finished result's record, and holds the version of its layout."""

_LAYOUT_VERSION = 3
BONE_SEGMENTATION = "bone_segmentation"
MOTION = "motion"
BONE_ATTRIBUTE = "MaterialDecomposition.BoneMask"
"""Marks a segmentation that was made to be a result's bone mask."""
_PROVENANCE = "MaterialDecomposition.Provenance"
_SERIES = "MaterialDecomposition.Series"
_GIVEN = "MaterialDecomposition.Given"
_PHASE = "phase"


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
    bone = _volume(BONE_SEGMENTATION)
    """The segmentation that the bone mask follows."""

    @classmethod
    def begin(cls, low: Node, high: Node, provenance: dict[str, Any]) -> "Result":
        """Until `complete`, none of it is listed or saved."""
        scene = slicer.mrmlScene
        name = scene.GenerateUniqueName(f"{Phase.of(low, high).label} · {METHODS[provenance['method']].label}")
        record = scene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", name)
        record.SaveWithSceneOff()
        record.SetAttribute(_PROVENANCE, json.dumps(provenance))
        record.SetNodeReferenceID("low", low.GetID())
        record.SetNodeReferenceID("high", high.GetID())
        cls(record)._note_inputs()
        cls(record).phase.high = high
        return cls(record)

    @classmethod
    def all(cls) -> list["Result"]:
        """The finished ones that still have their maps, the oldest first."""
        records = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        results = [cls(record) for record in records if record.GetAttribute(RESULT_ATTRIBUTE)]
        return [result for result in results if result.iodine and result.valid]

    @property
    def phase(self) -> Phase:
        """The scan that it was made of."""
        if self.record.GetNodeReference(_PHASE) is None:
            # Scenes before version 3 have no phases. `migrate` sees none that is read from the console, or imported.
            self._note_inputs()
        return Phase(self.record.GetNodeReference(_PHASE))

    @property
    def series(self) -> str:
        """The names of the two series that it was made of."""
        return self.record.GetAttribute(_SERIES) or ""

    @property
    def given(self) -> dict[str, str]:
        """What the user had given in the panel when it was made: energies, a calibration or weights."""
        return json.loads(self.record.GetAttribute(_GIVEN) or "{}")

    def note_given(self, given: dict[str, str]) -> None:
        """See `given`."""
        self.record.SetAttribute(_GIVEN, json.dumps(given))

    @property
    def provenance(self) -> dict[str, Any]:
        """What made it, as a saved result records that."""
        return json.loads(self.record.GetAttribute(_PROVENANCE))

    @property
    def method(self) -> Method:
        """The one that made it."""
        return METHODS[self.provenance["method"]]

    @property
    def is_outdated(self) -> bool:
        """Whether context-net made it in a release that chose between iodine and bone by shape."""
        return self.method.only_measures and self.provenance["version"] == 1

    @property
    def calibration(self) -> Calibration:
        """The one that was used, at the body's median size."""
        return Calibration.from_dict(self.provenance["calibration"])

    @property
    def volumes(self) -> dict[Quantity, Node]:
        """The standard maps."""
        return self._present(one.quantity for one in requests(self.method))

    @property
    def stored(self) -> dict[Quantity, Node]:
        """The standard maps, and what the method measured."""
        return self.volumes | self._present((*stored_by(self.method), BONE))

    @property
    def derived(self) -> list[tuple[Request, Node]]:
        """The other maps that have been made, of which each row of the table has at most one."""
        found, stored = [], self.stored
        for name, row in MAPS.items():
            if row.quantity not in stored and (node := self.record.GetNodeReference(row.quantity.key)):
                found.append(
                    (
                        request(
                            name, **{key: float(node.GetAttribute(parameter_attribute(key))) for key in row.parameters}
                        ),
                        node,
                    )
                )
        return found

    @property
    def _all_volumes(self) -> list[Node]:
        return [*self.stored.values(), *(node for _, node in self.derived)]

    def note_given_bone(self) -> None:
        """Record that the mask is no longer the one that was found."""
        provenance = json.dumps(self.provenance | {"bone": GIVEN})
        for node in (self.record, *self._all_volumes):
            node.SetAttribute(_PROVENANCE, provenance)

    def node_of(self, row: Map) -> Node | None:
        """Its volume for this row of the table of maps, if one has been made."""
        return self.record.GetNodeReference(row.quantity.key)

    def _note_inputs(self) -> None:
        self.record.SetNodeReferenceID(_PHASE, Phase.of(self.low, self.high).node.GetID())
        volumes = [LoadedVolume.of(node) for node in (self.low, self.high) if node]
        self.record.SetAttribute(_SERIES, " / ".join(one.header.text("SeriesDescription") for one in volumes))

    def _present(self, quantities: Iterable[Quantity]) -> dict[Quantity, Node]:
        return {quantity: node for quantity in quantities if (node := self.record.GetNodeReference(quantity.key))}

    def add(self, role: str, quantity: Quantity, array: Array, grid: Grid) -> Node:
        """A new volume of this result, which shares the array and is not saved with the scene yet."""
        node = add_volume(self.name_for(quantity), array, grid)
        like = self.iodine or self.low
        node.SetAndObserveTransformNodeID(like.GetTransformNodeID())
        node.SetAttribute(QUANTITY_ATTRIBUTE, role)
        node.SetAttribute(_PROVENANCE, self.record.GetAttribute(_PROVENANCE))
        node.SetDescription(f"{self.method.label}; calibration: {self.calibration.describe()}")
        node.SetVoxelValueUnits(_coded(quantity.ucum, "UCUM", quantity.unit or "no units"))
        node.SetVoxelValueQuantity(_coded(*quantity.measure))
        node.GetDisplayNode().SetWindowLevelMinMax(*quantity.window)
        set_saved(node, False)
        put_beside(node, like)
        self.record.SetNodeReferenceID(role, node.GetID())
        return node

    def name_for(self, quantity: Quantity) -> str:
        """Of its volume for this map."""
        return f"{self.phase.label}: {quantity.heading} {self.method.label}"

    def complete(self) -> None:
        """List it, and save it with the scene."""
        for node in self._all_volumes:
            set_saved(node, True)
        self.record.SaveWithSceneOn()
        self.record.SetAttribute(RESULT_ATTRIBUTE, str(_LAYOUT_VERSION))

    def remove(self) -> None:
        """With all its nodes. A segmentation of the user's own that served as its mask stays."""
        own_bone = self.bone if self.bone and self.bone.GetAttribute(BONE_ATTRIBUTE) else None
        motion = self.record.GetNodeReference(MOTION)
        for node in (*self._all_volumes, own_bone, motion, self.record):
            remove(node)


def parameter_attribute(name: str) -> str:
    """The attribute in which a map's node holds one of its parameters."""
    return "MaterialDecomposition.KeV" if name == "kev" else f"MaterialDecomposition.{name}"


def set_saved(node: Node, saved: bool) -> None:
    """Say whether a volume and its display nodes are saved with the scene, which a half-filled one must not be."""
    for one in (node, *map(node.GetNthDisplayNode, range(node.GetNumberOfDisplayNodes()))):
        one.SetSaveWithScene(saved)


def _coded(value: str, scheme: str, meaning: str) -> Any:
    entry = slicer.vtkCodedEntry()
    entry.SetValueSchemeMeaning(value, scheme, meaning)
    return entry


def results_of(phase: Phase | None) -> list[Result]:
    """The oldest first."""
    return [result for result in Result.all() if result.phase == phase]


def volume_of(phase: Phase) -> Node:
    """One that has the phase's grid and place, or None if all are deleted."""
    return next((result.iodine for result in reversed(results_of(phase))), phase.low)
