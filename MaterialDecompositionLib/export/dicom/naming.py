"""The numbers and descriptions of the series that are written."""

import hashlib
import threading
from dataclasses import dataclass, field

from ...core import quantities
from ...core.quantities import Quantity
from ...reading.dicom.phases import scan_label
from ...reading.dicom.series import Series
from .text import LONG_STRING_BYTES, long_string

KEY_IMAGES, ROIS, MEASUREMENTS = "Key images", "ROIs", "Measurements"

_KINDS = {KEY_IMAGES: 1, ROIS: 2, MEASUREMENTS: 3}
_MAP_KEYS = [one.key for one in vars(quantities).values() if isinstance(one, Quantity)]
_KINDS_OF_MAPS = {key: kind for kind, key in enumerate(_MAP_KEYS, 201)}
"""Those from 40 to 200 are the energies of monoenergetic images."""
_KINDS_OF_ADDED_MAPS = range(300, 1000)
_SOURCE_NUMBERS = 2000
"""With six more digits, a larger one would not fit DICOM's integers."""
_LEAST_PHASE_BYTES = 28
_LOCK = threading.Lock()
"""Maps are written side by side."""


@dataclass(frozen=True)
class SeriesName:
    """What a PACS lists a series by."""

    number: int
    description: str


@dataclass(frozen=True)
class SeriesNames:
    """Names the series that one method made of one phase.

    A number is the source's own, then three digits for the source's images and the method, then three for the kind of
    series. So exports that know nothing of each other keep apart, and a PACS sorts them as it does their sources.
    """

    source: Series
    method: str
    phase: str = ""
    """If it is empty, the scan's time and name stand for it."""
    taken: set[int] = field(default_factory=set)
    """The numbers that were given out, which the phases of one export share."""

    def of(self, content: Quantity | str) -> SeriesName:
        """Return an unused number and a description for a map, or for `KEY_IMAGES`, `ROIS` or `MEASUREMENTS`."""
        if isinstance(content, Quantity):
            title, kind = content.heading, _kind_of(content)
        else:
            title, kind = content, _KINDS[content]
        number = self._first_number + kind
        with _LOCK:
            while number in self.taken:
                number += 1
            self.taken.add(number)
        return SeriesName(number, self._description(title))

    @property
    def _first_number(self) -> int:
        # One DICOM series can hold several phases, so its own number and UID do not tell them apart.
        frame = min(self.source.frames, key=lambda one: (one.position, one.header.text("SOPInstanceUID")))
        images = (*map(frame.header.text, ("SeriesInstanceUID", "SOPInstanceUID")), str(frame.index), self.method)
        stated = frame.header.text("SeriesNumber")
        own = int(stated) % _SOURCE_NUMBERS if stated.isdecimal() else 0
        return (own or _SOURCE_NUMBERS) * 1_000_000 + _pick(range(1000), " ".join(images)) * 1000

    def _description(self, title: str) -> str:
        made, phase = f"{title} {self.method}", self.phase.strip() or scan_label(self.source)
        if not phase:
            return long_string(made)
        ending = ", " + long_string(phase, max(LONG_STRING_BYTES - len(f"{made}, ".encode()), _LEAST_PHASE_BYTES))
        return made.encode()[: LONG_STRING_BYTES - len(ending.encode())].decode(errors="ignore").rstrip() + ending


def _kind_of(quantity: Quantity) -> int:
    if quantity.kev:
        return round(quantity.kev)
    return _KINDS_OF_MAPS.get(quantity.key) or _pick(_KINDS_OF_ADDED_MAPS, quantity.key)


def _pick(choices: range, text: str) -> int:
    """Always the same one for the same text."""
    return choices[int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()) % len(choices)]
