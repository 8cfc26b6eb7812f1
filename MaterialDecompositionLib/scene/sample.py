"""A simulated scan to try the module on."""

from ..core.grid import Grid
from ..simulation.phantoms import abdomen_phantom
from ..simulation.scanner import ROUTINE_DOSE_MGY, SCANNERS, Scanner, as_image
from .steps import Steps, in_background
from .volumes import Node, add_volume

_SLICES = 7


def adding_sample(size: int = 384) -> Steps[tuple[Node, Node]]:
    phantom, scanner = abdomen_phantom(), Scanner(SCANNERS["dual-source"], size=size, views=size)
    doses: list[float | None] = [ROUTINE_DOSE_MGY] * _SLICES
    pair = yield from in_background(lambda: scanner.scan(phantom, phantom.field_of_view_mm, doses_mgy=doses))
    grid = Grid.of(as_image(pair[0], phantom.field_of_view_mm))
    low, high = (
        add_volume(f"Simulated abdomen {energy}", hu, grid) for hu, energy in zip(pair, scanner.energies, strict=True)
    )
    return low, high
