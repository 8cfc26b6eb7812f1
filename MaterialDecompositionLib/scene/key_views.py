"""The views that the user keeps as key images. A scene stores them with their phase."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from ..maps.table import MAPS, Request
from ..referral.key_images import KeyView
from .result import Result, parameter_attribute
from .source import Source
from .view_nodes import PLANES, composite_node, middle_of, slice_node
from .views import Layers
from .volumes import Node, grid_of, own_point


@dataclass(frozen=True)
class KeptView:
    """How a view looked. Its picture is drawn at export, with the ROIs and figures of that moment."""

    map_name: str
    kev: float | None
    voxel: tuple[float, ...]
    plane: str
    window: tuple[float, float]
    ct_window: tuple[float, float] | None
    opacity: float
    height_mm: float

    @classmethod
    def of(cls, name: str, layers: Layers, result: Result) -> "KeptView | None":
        """None unless the view shows a map of this result, in one of the three planes."""
        view, node = slice_node(name), layers.overlay or layers.background
        map_name = next((one for one, row in MAPS.items() if node and result.node_of(row) is node), None)
        if node is None or map_name is None or view.GetOrientation() not in PLANES:
            return None
        kev = node.GetAttribute(parameter_attribute("kev"))
        return cls(
            map_name,
            float(kev) if kev else None,
            tuple(grid_of(node).indices(own_point(node, middle_of(view))).tolist()),
            view.GetOrientation(),
            _window(node),
            _window(layers.background) if layers.overlay and layers.background else None,
            composite_node(name).GetForegroundOpacity(),
            min(view.GetFieldOfView()[:2]),
        )

    @classmethod
    def from_text(cls, text: str) -> "KeptView":
        """The inverse of `as_text`."""
        entries = json.loads(text).items()
        fields: dict[str, Any] = {key: tuple(one) if isinstance(one, list) else one for key, one in entries}
        return cls(**fields)

    def as_text(self) -> str:
        """As a scene stores it."""
        return json.dumps(asdict(self))

    def key_view(self, reading: int, asked: Request, source: Source) -> KeyView:
        """For this one of the export's readings."""
        x, y, z = source.placed_point(self.voxel).tolist()
        return KeyView(reading, asked, (x, y, z), self.plane, self.window, self.ct_window, self.opacity, self.height_mm)


def _window(node: Node) -> tuple[float, float]:
    display = node.GetDisplayNode()
    return display.GetWindowLevelMin(), display.GetWindowLevelMax()
