"""The maps. The command line, batch, export, the panel and the ROI table all take them from here."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core import quantities
from ..core.errors import DecompositionError
from ..core.lazy import lazy
from ..core.quantities import Quantity
from ..methods.table import Method

ALL = "all"


@dataclass(frozen=True)
class Map:
    """A row of the table.

    `compute` takes a `MeasuredSlice`, and the parameters by keyword, and gives that slice of the map.
    """

    quantity: Quantity
    compute: Callable[..., Any]
    parameters: Mapping[str, float | None] = field(default_factory=dict)
    """Each with its default, or None if it must be given."""
    named_for: Callable[..., Quantity] | None = None
    """From the parameters to the quantity, if they are part of its name. It refuses those that cannot be."""
    is_standard: bool = False
    """Whether a result has it unasked."""
    needs_channels: bool = False
    """Whether it exists only for a method that only measures."""
    note: str = ""


@dataclass(frozen=True)
class Request:
    """A map with all its parameters."""

    row: Map
    parameters: Mapping[str, float]

    @property
    def quantity(self) -> Quantity:
        """What the image is called, and how it is stored and shown."""
        return self.row.named_for(**self.parameters) if self.row.named_for else self.row.quantity


MAPS: dict[str, Map] = {}


def register(row: Map) -> None:
    """Add a map under the name that its files will have."""
    MAPS[row.quantity.file_stem] = row


for _row in (
    Map(quantities.HA, lazy("maps.basic.ha"), is_standard=True),
    Map(quantities.IODINE, lazy("maps.basic.iodine"), is_standard=True),
    Map(quantities.SOFT_TISSUE, lazy("maps.basic.soft_tissue"), is_standard=True),
    Map(quantities.MASS_CONSERVATION, lazy("maps.basic.mass_conservation"), is_standard=True),
    Map(quantities.VIRTUAL_NON_CONTRAST, lazy("maps.monoenergetic.virtual_non_contrast")),
    Map(
        quantities.MONOENERGETIC,
        lazy("maps.monoenergetic.monoenergetic"),
        {"kev": 70.0},
        lazy("maps.monoenergetic.named_for"),
    ),
    Map(quantities.VALID, lazy("maps.validity.valid"), is_standard=True, note="black: do not trust"),
    Map(quantities.UNCERTAINTY, lazy("maps.uncertainty.iodine_uncertainty"), is_standard=True, needs_channels=True),
    Map(quantities.OTHER_IODINE, lazy("maps.basic.other_iodine"), needs_channels=True),
    Map(quantities.BONE, lazy("maps.basic.bone")),
    Map(quantities.IODINE_EQUIVALENT, lazy("maps.basic.iodine_equivalent")),
    Map(quantities.WATER_EQUIVALENT, lazy("maps.basic.water_equivalent")),
):
    register(_row)


def request(name: str, **parameters: float) -> Request:
    """The map of this name, as its file or its attribute spells it. "mono-55kev" is "monoenergetic" with kev=55."""
    name = name.strip().lower().replace("_", "-")
    if match := re.fullmatch(r"mono-(\d+(?:\.\d+)?)kev", name):
        name, parameters = quantities.MONOENERGETIC.file_stem, {**parameters, "kev": float(match[1])}
    if name not in MAPS:
        raise DecompositionError(f"There is no map {name!r}; choose from {', '.join(MAPS)}.")
    row = MAPS[name]
    if unknown := parameters.keys() - row.parameters.keys():
        raise DecompositionError(f"The map {name} has no parameter {min(unknown)}.")
    values = {**row.parameters, **parameters}
    if missing := [key for key, value in values.items() if value is None]:
        raise DecompositionError(f"The map {name} needs {' and '.join(missing)}.")
    asked = Request(row, {key: value for key, value in values.items() if value is not None})
    _ = asked.quantity
    return asked


def offered(method: Method) -> list[str]:
    """The names of the maps that this method's results have, and that need no parameter to be given."""
    return [
        name
        for name, row in MAPS.items()
        if None not in row.parameters.values() and (method.only_measures or not row.needs_channels)
    ]


def requests(method: Method, names: Iterable[str] = ()) -> list[Request]:
    """The method's standard maps, and then the named ones. "all" stands for all that are `offered`."""
    names = [names] if isinstance(names, str) else list(names)
    standard = [name for name in offered(method) if MAPS[name].is_standard]
    if method.only_measures:
        standard.append(quantities.BONE.file_stem)
    asked = [request(one) for name in (*standard, *names) for one in (offered(method) if name == ALL else [name])]
    for one in asked:
        require_offered(one, method)
    return list({one.quantity: one for one in asked}.values())


def require_offered(asked: Request, method: Method) -> None:
    """Refuse a map that this method cannot give."""
    if asked.row.needs_channels and not method.only_measures:
        raise DecompositionError(f"{method.label} has no map {asked.quantity.file_stem}.")
