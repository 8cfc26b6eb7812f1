"""Says whether a series is an energy image, and at what energy. Everything that needs to know asks here."""

import re
from dataclasses import dataclass
from typing import Literal

from pydicom import DataElement, Dataset, config

from ...core.errors import DecompositionError
from ...physics.energy import Energy, Monoenergetic, Tube
from .header import Header, as_text

Kind = Literal["energy", "unknown", "blend", "material", "other"]


@dataclass(frozen=True)
class Classification:
    kind: Kind
    """An "unknown" image may be an energy image, if the user says which."""
    reason: str
    energy: Energy | None = None

    @property
    def usable(self) -> bool:
        return self.kind in ("energy", "unknown")

    def require_usable(self, name: str) -> None:
        if not self.usable:
            raise DecompositionError(f"{name} is not an energy image: {self.reason}.")


UNSTATED = Classification("unknown", "no energy is stated")

# These match names in lower case, with spaces for underscores.
_MATERIAL = re.compile(
    r"\b(vnc|vnca|vue|vni|virtual (non|un)|z ?eff|eff(ective)?[ .-]*(z|atomic)|electron density|rho\b|uric acid"
    r"|calcium supp|pbv\b|mass conservation|soft-tissue map)"
    r"|(iodine|water|calcium|hap?|fat) ?[( ](iodine|water|calcium|hap|fat)\b(?! (phantom|insert))"
    r"|iodine (density|no water|map|overlay)|[mu]g ?/ ?(ml|cc|cm3)|\[hu\*\]"
)
_BLEND = re.compile(r"\b[fm] 0[. ,]\d+\b|\b(mixed|blend(ed)?)\b")
_NOT_SLICES = re.compile(r"\b(scout|topogram|localizer|surview|mip|minip|dose (report|info))\b")
_IODINE = re.compile(r"\biodine\b(?! (phantom|insert))")
_KEV = re.compile(r"(?<![\d.])(\d{2,3}(?:\.\d+)?) ?kev")
_MONOENERGETIC = re.compile(r"\bmono(?:energetic|chromatic|e)?(?:\b|(?=\d))(?: ?(?:plus|\+))? ?(\d{2,3}\b(?! ?kv))?")
_KV = re.compile(r"(?:\b([ab]) )?(sn ?)?(?<![\d.])(\d{2,3}) ?kvp?(?: ?(sn)\b)?(?: ?\[(\d+)-(\d+)\])?")
_TIN = re.compile(r"(?<![A-Z])(SN|TIN)(?![A-Z])")

# Image Type's fourth value and Rescale Type (PS3.3 C.8.2.1.1.1 and C.11.1.1.2), with vendors' spellings.
_MATERIAL_TYPES = re.compile(r"MAT_[A-Z]+|EFF_ATOMIC_NUM|ELECTRON_DENSITY|VALUE_BASED|\bVNC\b")
_HU_RESCALE_TYPES = ("", "HU", "US", "HOUNSFIELD", "HOUNSFIELD UNITS")
_PRIVATE_KEV = {"PHILIPS": (0x01F7, 0x10CB), "GE": (0x0053, 0x1075)}


def classify(header: Header) -> Classification:
    image_type = f"{header.text('ImageType')}\\{header.text('FrameType')}".upper()
    if (modality := header.text("Modality")) not in ("CT", ""):
        return Classification("other", f"its modality is {modality}")
    if "LOCALIZER" in image_type:
        return Classification("other", "it is a localizer")
    if header.text("SOPClassUID").startswith("1.2.840.10008.5.1.4.1.1.7") or header.get("SamplesPerPixel", 1) != 1:
        return Classification("other", "it is a screen capture")
    if match := _MATERIAL_TYPES.search(image_type):
        return Classification("material", f"its image type is {match[0]}")
    if (unit := header.text("RescaleType")).upper() not in _HU_RESCALE_TYPES:
        return Classification("material", f"its unit is {unit}, not HU")
    if "ENERGY_PROP_WT" in image_type:
        return Classification("blend", "its image type is ENERGY_PROP_WT")
    try:
        return _by_name_or_energy(header, monoenergetic="VMI" in image_type)
    except DecompositionError as error:
        return Classification("other", str(error).rstrip("."))


def classify_name(name: str) -> Classification:
    """For a volume that has only its name to go by."""
    dataset = Dataset()
    dataset.add(DataElement("SeriesDescription", "LO", name, validation_mode=config.IGNORE))
    return classify(Header(dataset))


def name_without_energy(name: str) -> str:
    """What the names of one reconstruction's energy images have in common."""
    rest = _plain(name)
    for pattern in (_KEV, _KV, _MONOENERGETIC, re.compile(r"\b(low|high|hu)\b")):
        rest = pattern.sub(" ", rest)
    return " ".join(re.findall(r"\w+", rest))


def _plain(name: str) -> str:
    return " ".join(name.lower().replace("_", " ").split())


def _by_name_or_energy(header: Header, *, monoenergetic: bool) -> Classification:
    name = _plain(header.text("SeriesDescription"))
    if _MATERIAL.search(name):
        return Classification("material", "its name is that of a material map")
    if _NOT_SLICES.search(name):
        return Classification("other", "its name is that of a projection or report")
    for item in header.get("MultienergyCTCharacteristicsSequence", []):
        if kev := item.get("MonoenergeticEnergyEquivalent"):
            return Classification("energy", "from the multi-energy module", Monoenergetic(float(kev)))
    if _BLEND.search(name):
        return Classification("blend", "its name is that of a blend of both energies")
    if match := _KEV.search(header.text("ImageComments").lower()):
        return Classification("energy", "from the image comments", Monoenergetic(float(match[1])))
    mono = _MONOENERGETIC.search(name)
    if (match := _KEV.search(name) or mono) and match[1]:
        return Classification("energy", "from its name", Monoenergetic(float(match[1])))
    tube = _KV.search(name)
    if not tube and _IODINE.search(name):
        return Classification("material", "its name is that of an iodine map")
    if kev := _private_kev(header):
        return Classification("energy", "from the vendor's private tag", Monoenergetic(kev))
    if monoenergetic or (mono and not tube):
        return Classification("unknown", "it is monoenergetic, but its keV is not stated")
    if stated := _stated_tube(header):
        return Classification("energy", "from the multi-energy module", stated)
    if tube:
        kv, limits = float(tube[3]), (float(tube[5]), float(tube[6])) if tube[5] else None
        # A dual-source name says whether there is tin; the filter tags may describe the other tube.
        tin = bool(tube[2] or tube[4]) or (not tube[1] and _has_tin(header, kv))
        return Classification("energy", "from its name", Tube(kv, tin=tin, bin_kev=limits))
    if kvp := header.get("KVP"):
        if kvp == 150 and not (header.text("FilterType") or header.text("FilterMaterial")):
            return Classification("unknown", "150 kV usually has a tin filter, and the filter is not stated")
        return Classification("energy", "from KVP", Tube(float(kvp), tin=_has_tin(header, float(kvp))))
    return UNSTATED


def _private_kev(header: Header) -> float | None:
    vendor = header.text("Manufacturer").upper()
    for prefix, tag in _PRIVATE_KEV.items():
        if vendor.startswith(prefix) and tag in header.dataset:
            value = header.dataset[tag].value
            # Implicit VR leaves an unknown private value as its bytes.
            text = value.decode("ascii", "replace") if isinstance(value, bytes) else as_text(value)
            if match := re.fullmatch(r"\s*(\d+(?:\.\d*)?)[\s\0]*", text):
                return float(match[1]) or None
    return None


def _has_tin(header: Header, kv: float) -> bool:
    if _TIN.search(header.text("FilterMaterial").upper()):
        return True
    # A dual-energy mode's filter name can stand on both tubes' images, and tin is on the high tube alone.
    filter_type = header.text("FilterType").upper()
    return bool(_TIN.search(filter_type)) and (kv >= 140 or "DE" not in filter_type)


def _stated_tube(header: Header) -> Tube | None:
    """The tube and bin of the Multi-energy CT Image module (PS3.3 C.8.2.2), if it describes just one of each."""
    acquisition = header.get("MultienergyCTAcquisitionSequence")
    module = Header(acquisition[0]) if acquisition else header
    details = [Header(item) for item in module.get("CTXRayDetailsSequence", []) if item.get("KVP")]
    tubes = {(float(item.get("KVP")), _has_tin(item, float(item.get("KVP")))) for item in details}
    if len(tubes) != 1:
        return None
    paths = {index for item in details for index in item.text("ReferencedPathIndex").split("\\")}
    used = {
        str(path.get("ReferencedXRayDetectorIndex"))
        for path in module.get("MultienergyCTPathSequence", [])
        if str(path.get("MultienergyCTPathIndex")) in paths
    }
    bins = {
        (float(detector.NominalMinEnergy), float(detector.NominalMaxEnergy))
        for detector in module.get("MultienergyCTXRayDetectorSequence", [])
        if detector.get("NominalMinEnergy") and detector.get("NominalMaxEnergy")
        if detector.get("MultienergyDetectorType", "PHOTON_COUNTING") == "PHOTON_COUNTING"
        if not used or str(detector.get("XRayDetectorIndex")) in used
    }
    if len(bins) > 1:
        return None
    kv, tin = tubes.pop()
    return Tube(kv, tin=tin, bin_kev=bins.pop() if bins else None)
