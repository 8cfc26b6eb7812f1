"""The panel's choices, kept in the module's parameter node so that a scene saves them."""

import json
from collections.abc import Callable
from typing import Any

from ..core.errors import DecompositionError
from ..methods.table import DEFAULT_METHOD
from ..physics.calibration import Calibration
from .result import Result
from .volumes import Node


class _Text:
    def __init__(self, default: str = "") -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, settings: "Settings", owner: type) -> str:
        return settings.node.GetAttribute(self._name) or self._default

    def __set__(self, settings: "Settings", value: str) -> None:
        settings.node.SetAttribute(self._name, value or None)


class _Reference:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, settings: "Settings", owner: type) -> Any:
        return settings.node.GetNodeReference(self._name)

    def __set__(self, settings: "Settings", node: Node | None) -> None:
        settings.node.SetNodeReferenceID(self._name, node and node.GetID())


class Settings:
    low = _Reference()
    high = _Reference()
    result = _Reference()
    segmentation = _Reference()

    chosen_by_hand = _Text()
    """Set once the user has picked a volume, after which loading others proposes nothing."""
    method = _Text(DEFAULT_METHOD)
    low_energy = _Text()
    high_energy = _Text()
    calibration = _Text()
    """A calibration file's contents."""
    weights = _Text()
    fourth_view = _Text("mass_conservation")
    kev = _Text("70")
    table_map = _Text("iodine")
    reference_segment = _Text()
    compare = _Text()
    haematocrit_percent = _Text()
    same_object = _Text()
    """Set if the two volumes show one phantom, whatever their patient IDs and dates."""
    editing_bone = _Text()
    """Set while the Segment Editor works on the bone mask rather than on the ROIs."""

    def __init__(self, parameter_node: Callable[[], Node]) -> None:
        self._parameter_node = parameter_node

    @property
    def node(self) -> Node:
        return self._parameter_node()

    def choose_volumes(self, low: Node | None, high: Node | None) -> None:
        """Energies, a calibration and a haematocrit that were given for other volumes must not carry over to these."""
        if (low, high) != (self.low, self.high):
            self.low, self.high = low, high
            self.low_energy = self.high_energy = self.calibration = ""
            self.haematocrit_percent = self.same_object = ""

    @property
    def energies(self) -> tuple[str, str] | None:
        given = self.low_energy.strip(), self.high_energy.strip()
        if any(given) and not all(given):
            raise DecompositionError("Enter both energies, or neither.")
        return given if all(given) and not self.calibration else None

    @property
    def options(self) -> dict[str, Any]:
        """As `decompose` takes them."""
        return {
            "method": self.method,
            "energies": self.energies,
            "calibration": Calibration.from_dict(json.loads(self.calibration)) if self.calibration else None,
            "weights": self.weights or None,
            "same_object": bool(self.same_object),
        }

    @property
    def parameters(self) -> dict[str, float]:
        """Those of the maps, as far as the user has given them."""
        haematocrit = {"haematocrit": float(self.haematocrit_percent) / 100} if self.haematocrit_percent else {}
        return {"kev": float(self.kev), **haematocrit}

    @property
    def current_result(self) -> Result | None:
        results = Result.all()
        return next((result for result in results if result.record is self.result), results[-1] if results else None)
