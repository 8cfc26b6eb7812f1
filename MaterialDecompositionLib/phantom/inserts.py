"""A phantom's inserts: what their segments' names say that they hold, and what the scan shows of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Pair
from ..core.errors import DecompositionError
from ..core.grid import voxels
from ..pair.prepared import PreparedPair
from ..reading.coverage import out_of_range
from ..reading.regions import Region

MATERIALS = ("water", "iodine", "HA", "calcium")

_SPELLINGS = {
    "iodine": "iodine",
    "i": "iodine",
    "ha": "HA",
    "hap": "HA",
    "hydroxyapatite": "HA",
    "calcium": "calcium",
    "ca": "calcium",
}
_ANY_MATERIAL = "|".join(_SPELLINGS)
_MATERIAL = rf"(?P<material>{_ANY_MATERIAL})"
_AMOUNT = r"(?P<amount>\d+(?:[.,]\d+)?) ?(?:mg ?(?:i|ha|ca)? ?/ ?(?:ml|cc|cm3))?"
_NAMES = (re.compile(rf"{_MATERIAL}[ :]*{_AMOUNT}"), re.compile(rf"{_AMOUNT} ?{_MATERIAL}"))
_WATER = re.compile(r"(solid )?water( \w+)?")
_OTHER_UNIT_OR_SOLUTE = re.compile(
    rf"(.*\b)?({_ANY_MATERIAL})(?![a-z]).*\((%|mm(ol.*)?|[mµu]g ?/ ?k?g|[µu]g ?/ ?ml|mg ?/ ?d?l)\)"
    rf"|(solid )?water \(?({_ANY_MATERIAL}) ?\d.*"
)
"""Names whose ending is no mere remark, like "HA 200 (mg/g)" and "water (iodine 5)"."""

_MOST_UNMEASURED_SHARE = 0.05
"""An insert is refused if more of its voxels are padding or saturated."""
_RIM_PX = 2
"""An insert is read without this many of its outer pixels in each slice."""
_LEAST_CORE_SHARE = 0.2
"""An insert so small that less of it would remain is read whole."""


@dataclass(frozen=True)
class Content:
    """What an insert nominally holds: one of `MATERIALS`, and its concentration."""

    material: str
    mg_ml: float = 0.0

    def mg_ml_of(self, material: str) -> float:
        """Return its concentration of this material, which is 0 if it holds another."""
        return self.mg_ml if self.material == material else 0.0

    def __str__(self) -> str:
        return "water" if self.material == "water" else f"{self.material} {self.mg_ml:g}"


@dataclass(frozen=True)
class Insert:
    """An insert's voxels, its nominal content, and its measured CT numbers."""

    region: Region
    content: Content
    hu: Pair
    """The mean in the low and the high image."""


def content_of(name: str) -> Content | None:
    """Return the content that a segment's name states, or None if the name is no insert's.

    >>> [str(content_of(name)) for name in ("iodine 5", "HA_200", "2,5 mg/mL iodine (left)", "water", "table")]
    ['iodine 5', 'HA 200', 'iodine 2.5', 'water', 'None']
    """
    if _OTHER_UNIT_OR_SOLUTE.fullmatch(" ".join(name.lower().replace("_", " ").split())):
        raise _unreadable(name)
    plain = " ".join(re.sub(r"\(.*\)\s*$", "", name).lower().replace("_", " ").split())
    if _WATER.fullmatch(plain):
        return Content("water")
    for pattern in _NAMES:
        if match := pattern.fullmatch(plain):
            if re.fullmatch(r"[1-9]\d*[.,]\d{3}", match["amount"]):
                raise DecompositionError(
                    f"In {name!r}, {match['amount']} may be a decimal or thousands; write it plainly."
                )
            amount = float(match["amount"].replace(",", "."))
            return Content(_SPELLINGS[match["material"]], amount) if amount else Content("water")
    if re.match(rf"{_MATERIAL}\b.*\d", plain):
        raise _unreadable(name)
    return None


def _unreadable(name: str) -> DecompositionError:
    return DecompositionError(f"The segment {name!r} cannot be read; name it like 'iodine 5' or 'HA 200', in mg/mL.")


def measure_inserts(pair: PreparedPair, regions: Iterable[Region]) -> list[Insert]:
    """Return the regions that are named like inserts, with their mean CT numbers. One of them must hold iodine."""
    inserts = []
    for region in regions:
        if content := content_of(region.name):
            core = _core(region)
            values = np.array([core.values(voxels(image)) for image in (pair.low.image, pair.alignment.high)], float)
            if not values.size or out_of_range(values).mean() > _MOST_UNMEASURED_SHARE:
                raise DecompositionError(f"The segment {region.name!r} is empty, saturated or outside the scan.")
            low, high = values[:, ~out_of_range(values).any(axis=0)].mean(axis=1).tolist()
            inserts.append(Insert(core, content, (low, high)))
    if not any(insert.content.material == "iodine" for insert in inserts):
        raise DecompositionError("No segment is an iodine insert; name them like 'iodine 5', 'HA 200' and 'water'.")
    return inserts


def _core(region: Region) -> Region:
    """Without its outer pixels, in case it was drawn out to the insert's blurred edge."""
    if region.mask.any():
        core = ndimage.binary_erosion(region.mask, ndimage.generate_binary_structure(2, 1)[None], iterations=_RIM_PX)
        if core.sum() >= _LEAST_CORE_SHARE * region.mask.sum():
            return Region(region.name, region.box, core)
    return region
