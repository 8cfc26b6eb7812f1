"""Says whether a series is an energy image, and at what energy. Everything that needs to know asks here."""

import re
from dataclasses import dataclass, field
from typing import Literal

from ...core.errors import DecompositionError
from ...physics.energy import Energy
from .clues import Clue, kev_clues, tube_clues
from .header import OWN_MANUFACTURER, Header, header_of
from .names import Name

Kind = Literal["energy", "unknown", "blend", "material", "other"]


@dataclass(frozen=True)
class Classification:
    """What kind of image a series is, why, and at what energy if it is an energy image."""

    kind: Kind
    """An "unknown" image may be an energy image, if the user says which."""
    reason: str = field(compare=False)
    energy: Energy | None = None
    """The likeliest."""
    rivals: tuple[Energy, ...] = ()
    """Others that the headers allow, because their clues conflict or leave tin open."""
    recorded: Energy | None = field(default=None, compare=False)
    """What the scanner's own attributes say, as opposed to a name or a comment."""

    @property
    def candidates(self) -> tuple[Energy, ...]:
        """All the energies that the headers allow, the likeliest first."""
        return (self.energy, *self.rivals) if self.energy else ()

    @property
    def usable(self) -> bool:
        """Whether it may be one of the two inputs."""
        return self.kind in ("energy", "unknown")

    def require_usable(self, name: str) -> None:
        """Refuse an image that cannot be an input, with its `name` and the reason."""
        if not self.usable:
            raise DecompositionError(f"{name} is not an energy image: {self.reason}.")


UNSTATED = Classification("unknown", "no energy is stated")

# Image Type's fourth value and Rescale Type (PS3.3 C.8.2.1.1.1 and C.11.1.1.2), with vendors' spellings.
_MATERIAL_TYPES = re.compile(r"MAT_[A-Z]+|EFF_ATOMIC_NUM|ELECTRON_DENSITY|VALUE_BASED|\bVNC\b")
_PROJECTION_TYPES = re.compile(r"(?<![A-Z])(MIP|MINIP|MIN_IP|MAX_IP|MAXIMUM|MINIMUM|VRT|SSD|PJN|PROJECTION)(?![A-Z])")
_HU_RESCALE_TYPES = ("", "HU", "US", "HOUNSFIELD", "HOUNSFIELD UNITS")
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
"""How the SOP class of every kind of screen capture begins."""
_PROPORTIONAL_WEIGHTING = "113097"
"""The derivation code of a blend (PS3.16 CID 7203)."""


def classify(header: Header) -> Classification:
    """Return what kind of image a frame is and, of an energy image, all the energies that its header allows."""
    image_type = f"{header.text('ImageType')}\\{header.text('FrameType')}".upper()
    if (modality := header.text("Modality")) not in ("CT", ""):
        return Classification("other", f"its modality is {modality}")
    if header.text("Manufacturer") == OWN_MANUFACTURER or "material-decomposition" in header.text("ImageComments"):
        return Classification("material", "it is a result of this software")
    if "LOCALIZER" in image_type:
        return Classification("other", "it is a localizer")
    if header.text("SOPClassUID").startswith(_SECONDARY_CAPTURE) or header.get("SamplesPerPixel", 1) != 1:
        return Classification("other", "it is a screen capture")
    if match := _PROJECTION_TYPES.search(f"{image_type}\\{header.text('VolumeBasedCalculationTechnique')}"):
        return Classification("other", f"it is a projection ({match[0]})")
    if match := _MATERIAL_TYPES.search(image_type):
        return Classification("material", f"its image type is {match[0]}")
    if (unit := header.text("RescaleType")).upper() not in _HU_RESCALE_TYPES:
        return Classification("material", f"its unit is {unit}, not HU")
    if "ENERGY_PROP_WT" in image_type:
        return Classification("blend", "its image type is ENERGY_PROP_WT")
    try:
        return _by_name_and_clues(header, image_type)
    except DecompositionError as error:
        return Classification("other", str(error).rstrip("."))


def classify_name(name: str) -> Classification:
    """Return the classification of a volume that has only its name to go by."""
    return classify(header_of({"SeriesDescription": name}))


def _by_name_and_clues(header: Header, image_type: str) -> Classification:
    name = Name(header.text("SeriesDescription"))
    if name.says_material(is_original=image_type.startswith("ORIGINAL")):
        return Classification("material", "its name is that of a material map")
    if name.says_projection:
        return Classification("other", "its name is that of a projection or report")
    kevs = kev_clues(header)
    is_monoenergetic = "VMI" in image_type or any(clue.is_attribute for clue in kevs)
    if name.says_iodine and not header.get("MultienergyCTCharacteristicsSequence"):
        return Classification("material", "its name is that of an iodine map")
    if name.says_blend and not is_monoenergetic:
        return Classification("blend", "its name is that of a blend of both energies")
    if kevs:
        # KVP stays at the tube's setting on monoenergetic images, so only a name can speak for a tube's image.
        names_tube = not is_monoenergetic and not name.kevs and (name.voltages or name.bin_kev)
        return _weighed([*(tube_clues(header) if names_tube else ()), *kevs])
    if is_monoenergetic or name.says_monoenergetic:
        return Classification("unknown", "it is monoenergetic, but its keV is not stated")
    if _is_weighted(header):
        return Classification("blend", "its attributes give the weights of a blend of both energies")
    return _weighed(tube_clues(header))


def _is_weighted(header: Header) -> bool:
    codes = {item.get("CodeValue") for item in header.get("DerivationCodeSequence", [])}
    weight = float(header.get("EnergyWeightingFactor", 1))
    return 0 < weight < 1 or (_PROPORTIONAL_WEIGHTING in codes and header.get("EnergyWeightingFactor") is None)


def _weighed(clues: list[Clue]) -> Classification:
    if not clues:
        return UNSTATED
    sources: dict[Energy, str] = {}
    for clue in sorted(clues, key=lambda clue: not clue.is_attribute):
        sources.setdefault(clue.energy, clue.source)
    likeliest, *rivals = sources
    reason = "; or ".join([f"from {sources[likeliest]}", *(f"{rival} from {sources[rival]}" for rival in rivals)])
    recorded = next((clue.energy for clue in clues if clue.is_attribute), None)
    return Classification("energy", reason, likeliest, tuple(rivals), recorded)
