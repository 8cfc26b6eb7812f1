"""The networks' architectures, and how each is run. Listing them imports no torch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..core.lazy import lazy


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """Lengths are in pixels of the network's input."""

    build: Callable[[], Any]
    """Gives the torch module, with random weights."""
    reach_px: int
    """No output depends on an input further away than this."""
    multiple_px: int
    """Tiles start and end at multiples of this, so that all of them pool the same pixels."""
    cpu_tile_px: int
    """The side of the largest tile whose features still stay in a processor's cache. A band has as many pixels."""
    outputs: int = 3
    in_bands: bool = False
    """Whether it takes a slice in bands, which skip the air, rather than in tiles."""


_INCEPT_NET = lazy("networks.incept_net.InceptNet")
_INCEPT: dict[str, Any] = {"multiple_px": 1, "cpu_tile_px": 128, "in_bands": True}

ARCHITECTURES = {
    "context-net": Architecture(
        build=lazy("networks.context_net.ContextNet"), reach_px=96, multiple_px=8, cpu_tile_px=512, outputs=9
    ),
    "bone-net": Architecture(
        build=lazy("networks.bone_net.BoneNet"), reach_px=160, multiple_px=16, cpu_tile_px=512, outputs=1
    ),
    "incept-net": Architecture(build=_INCEPT_NET, reach_px=9, **_INCEPT),
    "incept-net-7x7": Architecture(build=partial(_INCEPT_NET, branches=4), reach_px=13, **_INCEPT),
    "u-net": Architecture(
        build=lazy("networks.u_net.UNet"), reach_px=24, multiple_px=4, cpu_tile_px=192, in_bands=True
    ),
    "density-net": Architecture(
        build=lazy("networks.density_net.DensityNet"), reach_px=176, multiple_px=16, cpu_tile_px=1024, outputs=4
    ),
}
