"""Collects all that a header says about its image's energy, and where it says so."""

import re
from dataclasses import dataclass

from ...core.arrays import Pair
from ...physics.energy import Energy, Monoenergetic, Tube
from .header import Header, as_text
from .names import Name, Voltage

_PRIVATE_KEV = {"PHILIPS": (0x01F7, 0x10CB), "GE": (0x0053, 0x1075)}
_IMAGE_TYPE_KEV = re.compile(r"\bME(\d{2,3})KEV\b")
_TIN = re.compile(r"(?<![A-Z])(SN|TIN)(?![A-Z])")
_SIEMENS_WITHOUT_TIN = re.compile(r"DEFINITION( AS| EDGE|$)|SENSATION|EMOTION|PERSPECTIVE|CONFIDENCE|SCOPE|BIOGRAPH")
_LOWEST_TIN_TUBE_KV = 140
"""A dual-source scanner's high tube may have tin from this voltage up."""
_USUALLY_TIN_KV = 150
"""At this voltage tin is the likelier reading, even if nothing states it."""


@dataclass(frozen=True)
class Clue:
    """An energy that a header states, and the words for where it does so."""

    energy: Energy
    source: str
    is_attribute: bool = False
    """Whether the scanner recorded it. A name or a comment is text that anyone can type."""


def kev_clues(header: Header) -> list[Clue]:
    """Return the monoenergetic energies that the header states, the most trustworthy first."""
    module = header.get("MultienergyCTCharacteristicsSequence", [])
    found = (
        ("the multi-energy module", True, [item.get("MonoenergeticEnergyEquivalent") for item in module]),
        ("its image type", True, _IMAGE_TYPE_KEV.findall(header.text("ImageType").upper())),
        ("the image comments", False, Name(header.text("ImageComments")).kevs),
        ("its name", False, Name(header.text("SeriesDescription")).kevs),
        ("the vendor's private tag", True, [_private_kev(header)]),
    )
    return [Clue(Monoenergetic(float(kev)), source, firm) for source, firm, kevs in found for kev in kevs if kev]


def tube_clues(header: Header) -> list[Clue]:
    """Return the tubes that the header states, the likeliest first.

    One whose tin is left open is listed with and without it.
    """
    name = Name(header.text("SeriesDescription"))
    bin_kev = name.bin_kev or Name(header.text("ImageComments")).bin_kev
    recorded = _recorded_tube(header)
    voltages = name.voltages
    if recorded:
        kv, filters, source, recorded_bin = recorded
        bin_kev = recorded_bin or bin_kev
        if len({voltage.kv for voltage in voltages}) > 1:
            # A name with both voltages is the protocol's. It can add a filter, but is no word against one.
            voltages = [voltage for voltage in voltages if voltage.kv == kv and voltage.filter]
    else:
        kv, filters, source = None, header, ""
    clues = [
        Clue(Tube(voltage.kv, tin=tin, bin_kev=bin_kev, gold=voltage.filter == "au"), "its name", voltage.kv == kv)
        for voltage in voltages
        for tin in _tin_of_named(voltage, filters)
    ]
    if kv and not any(clue.is_attribute for clue in clues):
        options = (False,) if bin_kev and not _has_tin(filters, kv) else _tin_of_unnamed(kv, filters, header)
        clues = [*(Clue(Tube(kv, tin=tin, bin_kev=bin_kev), source, True) for tin in options), *clues]
    return clues


def _tin_of_named(voltage: Voltage, filters: Header) -> tuple[bool, ...]:
    if voltage.filter:
        return (voltage.filter == "sn",)
    if voltage.kv < _LOWEST_TIN_TUBE_KV:
        # On a dual-source scanner's low image, the filter tags may describe the other tube.
        return (not voltage.names_tube and _has_tin(filters, voltage.kv),)
    if _has_tin(filters, voltage.kv):
        return (True, False) if voltage.names_tube else (True,)
    return (True, False) if voltage.kv == _USUALLY_TIN_KV else (False,)


def _tin_of_unnamed(kv: float, filters: Header, header: Header) -> tuple[bool, ...]:
    """Filter Types such as FLAT and WEDGE_3 stand on images with and without tin."""
    if _has_tin(filters, kv):
        return (True,)
    if kv == _USUALLY_TIN_KV:
        return True, False
    maker, model = (header.text(keyword).upper() for keyword in ("Manufacturer", "ManufacturerModelName"))
    has_no_tin = re.match(r"GE\b|PHILIPS|CANON|TOSHIBA|HITACHI|FUJI|UIH", maker) or _SIEMENS_WITHOUT_TIN.search(model)
    return (False, True) if kv == _LOWEST_TIN_TUBE_KV and not has_no_tin else (False,)


def _has_tin(filters: Header, kv: float) -> bool:
    if _TIN.search(filters.text("FilterMaterial").upper()):
        return True
    # A dual-energy mode's filter name can stand on both tubes' images, and tin is on the high tube alone.
    filter_type = filters.text("FilterType").upper()
    return bool(_TIN.search(filter_type)) and (kv >= _LOWEST_TIN_TUBE_KV or "DE" not in filter_type)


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


def _recorded_tube(header: Header) -> tuple[float, Header, str, Pair | None] | None:
    """The kV, the attributes that hold its filter, where it was found, and the bin.

    From the Multi-energy CT Image module (PS3.3 C.8.2.2) if that describes just one tube and bin, else from KVP.
    """
    acquisition = header.get("MultienergyCTAcquisitionSequence")
    module = Header(acquisition[0]) if acquisition else header
    details = [Header(item) for item in module.get("CTXRayDetailsSequence", []) if item.get("KVP")]
    tubes = {(float(item.get("KVP")), _has_tin(item, float(item.get("KVP")))) for item in details}
    bins = _bins(module, details)
    if len(tubes) == 1 and len(bins) <= 1:
        return float(details[0].get("KVP")), details[0], "the multi-energy module", next(iter(bins), None)
    kvp = header.get("KVP")
    return (float(kvp), header, "KVP", None) if kvp else None


def _bins(module: Header, details: list[Header]) -> set[Pair]:
    paths = {index for item in details for index in item.text("ReferencedPathIndex").split("\\")}
    used = {
        str(path.get("ReferencedXRayDetectorIndex"))
        for path in module.get("MultienergyCTPathSequence", [])
        if str(path.get("MultienergyCTPathIndex")) in paths
    }
    return {
        (float(detector.NominalMinEnergy), float(detector.NominalMaxEnergy))
        for detector in module.get("MultienergyCTXRayDetectorSequence", [])
        if detector.get("NominalMinEnergy") and detector.get("NominalMaxEnergy")
        if detector.get("MultienergyDetectorType", "PHOTON_COUNTING") == "PHOTON_COUNTING"
        if not used or str(detector.get("XRayDetectorIndex")) in used
    }
