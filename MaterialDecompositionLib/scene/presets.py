"""What the four views and the table show for each kind of reading."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from slicer.i18n import tr as _

from ..core.quantities import (
    BONE_REMOVED,
    HA,
    IODINE,
    LUNG_PERFUSION,
    MASS_CONSERVATION,
    MIXED,
    MONOENERGETIC,
    SOFT_TISSUE,
    VIRTUAL_NON_CALCIUM,
    VIRTUAL_NON_CONTRAST,
    Quantity,
)

Window = tuple[float, float]
"""The lowest and the highest value that are told apart."""


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Maps are those of the table's rows. One that has the colours of iodine lies over the mixed image."""

    label: str
    maps: tuple[Quantity, Quantity, Quantity, Quantity]
    planes: tuple[str, str, str, str] = ("Axial",) * 4
    columns: tuple[Quantity, ...] = (MIXED, VIRTUAL_NON_CONTRAST, IODINE)
    kev: int = 70
    windows: Mapping[Quantity, Window] = field(default_factory=dict)
    """Where they differ from the maps' own."""
    note: str = ""


_READING = (MIXED, IODINE, VIRTUAL_NON_CONTRAST, MONOENERGETIC)
_BRAIN_HU, _VESSEL_HU, _LUNG_HU, _BONE_HU = (0, 80), (-150, 750), (-1350, 150), (-450, 1350)

PRESETS = {
    "abdomen": Preset(label=_("Abdomen"), maps=_READING, kev=55, windows={IODINE: (0, 6), MONOENERGETIC: (-170, 330)}),
    "head": Preset(
        label=_("Head"),
        maps=_READING,
        kev=65,
        windows={IODINE: (0, 3), **dict.fromkeys((MIXED, VIRTUAL_NON_CONTRAST, MONOENERGETIC), _BRAIN_HU)},
    ),
    "vessels": Preset(
        label=_("Vessels"),
        maps=(MONOENERGETIC, IODINE, VIRTUAL_NON_CONTRAST, BONE_REMOVED),
        planes=("Axial", "Axial", "Axial", "Coronal"),
        kev=50,
        windows={IODINE: (0, 15), MIXED: (-200, 500), MONOENERGETIC: _VESSEL_HU},
    ),
    "lung": Preset(
        label=_("Lung"),
        maps=(MIXED, LUNG_PERFUSION, MONOENERGETIC, LUNG_PERFUSION),
        planes=("Axial", "Axial", "Axial", "Coronal"),
        columns=(MIXED, IODINE, LUNG_PERFUSION),
        kev=50,
        windows={MIXED: _LUNG_HU, MONOENERGETIC: _VESSEL_HU},
    ),
    "bone": Preset(
        label=_("Bone"),
        maps=(MIXED, VIRTUAL_NON_CALCIUM, HA, VIRTUAL_NON_CALCIUM),
        planes=("Axial", "Axial", "Axial", "Sagittal"),
        columns=(MIXED, VIRTUAL_NON_CALCIUM, HA, IODINE),
        windows={MIXED: _BONE_HU},
    ),
    "materials": Preset(
        label=_("Materials"),
        maps=(IODINE, HA, SOFT_TISSUE, MASS_CONSERVATION),
        columns=(IODINE, HA, SOFT_TISSUE),
        note=_("Mass conservation is below 1 in lung by nature."),
    ),
}
DEFAULT_PRESET = "abdomen"
