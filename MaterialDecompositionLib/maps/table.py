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
_AT_ENERGY = re.compile(r"\s*mono[-_](\d+(?:\.\d+)?)kev\s*", re.IGNORECASE)


@dataclass(frozen=True)
class LookAlike:
    """Where a map's value may mean something else, and what an ROI that lies mostly there is to say."""

    where: Callable[..., Any]
    warning: str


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
    """From the parameters to the quantity, whose name may hold them. It refuses those that cannot be."""
    is_standard: bool = False
    """Whether a result has it unasked."""
    needs_channels: bool = False
    """Whether it exists only for a method that only measures. Densities hold no urate, and misread bone."""
    is_pointwise: bool = False
    """Whether a voxel follows from its own channels and iodine alone, so that an ROI needs no whole slice."""
    note: str = ""
    look_alike: LookAlike | None = None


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
    Map(quantities.VIRTUAL_NON_CONTRAST, lazy("maps.monoenergetic.virtual_non_contrast"), is_pointwise=True),
    Map(
        quantities.MONOENERGETIC,
        lazy("maps.monoenergetic.monoenergetic"),
        {"kev": 70.0},
        lazy("maps.monoenergetic.named_for"),
        is_pointwise=True,
    ),
    Map(quantities.MIXED, lazy("maps.monoenergetic.mixed"), is_pointwise=True),
    Map(quantities.IODINE_WITH_BONE, lazy("maps.perfusion.iodine_with_bone")),
    Map(quantities.Z_EFFECTIVE, lazy("maps.electrons.z_effective")),
    Map(quantities.ELECTRON_DENSITY, lazy("maps.electrons.electron_density")),
    Map(
        quantities.FAT_FRACTION,
        lazy("maps.fat.fat_fraction"),
        look_alike=LookAlike(lazy("maps.fat.may_be_fluid"), "fluid or watery tissue would show as much fat"),
    ),
    Map(quantities.VIRTUAL_NON_CALCIUM, lazy("maps.non_calcium.virtual_non_calcium"), needs_channels=True),
    Map(quantities.URATE, lazy("maps.urate.urate"), needs_channels=True),
    Map(quantities.BONE_REMOVED, lazy("maps.bone_removal.bone_removed"), needs_channels=True),
    Map(quantities.LUNG_PERFUSION, lazy("maps.perfusion.lung_perfusion")),
    Map(
        quantities.ECV,
        lazy("maps.perfusion.extracellular_volume"),
        {"blood_iodine": None, "haematocrit": None},
        lazy("maps.perfusion.checked_ecv"),
    ),
    Map(quantities.VALID, lazy("maps.validity.valid"), is_standard=True, note="black: do not trust"),
    Map(quantities.UNCERTAINTY, lazy("maps.uncertainty.iodine_uncertainty"), is_standard=True, needs_channels=True),
    Map(quantities.OTHER_IODINE, lazy("maps.basic.other_iodine"), needs_channels=True, is_pointwise=True),
    Map(quantities.BONE, lazy("maps.basic.bone")),
    Map(quantities.IODINE_EQUIVALENT, lazy("maps.basic.iodine_equivalent"), is_pointwise=True),
    Map(quantities.WATER_EQUIVALENT, lazy("maps.basic.water_equivalent"), is_pointwise=True),
):
    register(_row)


def row_named(name: str) -> Map:
    """The row of this name, as its file or its attribute spells it."""
    plain = quantities.MONOENERGETIC.file_stem if _AT_ENERGY.fullmatch(name) else name.strip().lower().replace("_", "-")
    if plain not in MAPS:
        raise DecompositionError(f"There is no map {name!r}; choose from {', '.join(MAPS)}.")
    return MAPS[plain]


def request(name: str, **parameters: float) -> Request:
    """The map of this name with these parameters. "mono-55kev" is "monoenergetic" with kev=55."""
    row = row_named(name)
    if match := _AT_ENERGY.fullmatch(name):
        parameters["kev"] = float(match[1])
    if unknown := parameters.keys() - row.parameters.keys():
        raise DecompositionError(f"The map {name} has no parameter {min(unknown)}.")
    values = {**row.parameters, **parameters}
    if missing := [key for key, value in values.items() if value is None]:
        raise DecompositionError(f"The map {name} needs the {' and the '.join(missing).replace('_', ' ')}.")
    asked = Request(row, {key: value for key, value in values.items() if value is not None})
    _ = asked.quantity
    return asked


def offered(method: Method) -> list[str]:
    """The names of the maps that this method's results have."""
    return [name for name, row in MAPS.items() if method.only_measures or not row.needs_channels]


def requests(method: Method, names: Iterable[str] = (), parameters: Mapping[str, float] | None = None) -> list[Request]:
    """The method's standard maps, and then the named ones, each with those of the `parameters` that it takes.

    "all" stands for every map that is `offered` and has its parameters.
    """
    names, given = [names] if isinstance(names, str) else list(names), dict(parameters or {})
    if unknown := given.keys() - {key for row in MAPS.values() for key in row.parameters}:
        raise DecompositionError(f"No map has a parameter {min(unknown)}.")
    standard = [name for name in offered(method) if MAPS[name].is_standard]
    if method.only_measures:
        standard.append(quantities.BONE.file_stem)
    possible = [name for name in offered(method) if None not in {**MAPS[name].parameters, **given}.values()]
    asked = [
        request(one, **{key: value for key, value in given.items() if key in row_named(one).parameters})
        for name in (*standard, *names)
        for one in (possible if name == ALL else [name])
    ]
    for one in asked:
        require_offered(one, method)
    return list({one.quantity: one for one in asked}.values())


def record_of(asked: Iterable[Request]) -> dict[str, Any]:
    """The entry of a provenance that holds the maps' parameters, if any have some."""
    parameters = {one.quantity.file_stem: dict(one.parameters) for one in asked if one.parameters}
    return {"map_parameters": parameters} if parameters else {}


def require_offered(asked: Request, method: Method) -> None:
    """Refuse a map that this method cannot give."""
    if asked.row.needs_channels and not method.only_measures:
        raise DecompositionError(f"{method.label} has no map {asked.quantity.file_stem}.")
