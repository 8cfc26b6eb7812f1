"""One frame's DICOM attributes, whether the file is a classic slice or enhanced multi-frame."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.multival import MultiValue

OWN_MANUFACTURER = "MaterialDecomposition"
"""Marks the series that this product wrote."""


@dataclass(frozen=True)
class Header:
    """A frame's attributes, looked up in its functional groups first and then in its file's data set."""

    dataset: Dataset
    groups: tuple[Dataset, ...] = ()
    """The frame's functional groups and their items, its own before the shared ones (PS3.3 C.7.6.16)."""

    def get(self, keyword: str, default: Any = None) -> Any:
        """Return an attribute's value, or `default` if it is absent or empty."""
        for source in (*self.groups, self.dataset):
            value = source.get(keyword)
            if value is not None and value != "":
                return value
        return default

    def text(self, keyword: str) -> str:
        """Return an attribute's value as text, which is empty if the attribute is absent."""
        return as_text(self.get(keyword, ""))


def as_text(value: Any) -> str:
    """Return a value as DICOM writes it, with backslashes between the parts of one that has several."""
    return "\\".join(map(str, value)) if isinstance(value, MultiValue | list) else str(value).strip()


def header_of(texts: Mapping[str, str]) -> Header:
    """Return a header for a volume that is no DICOM file, from its attributes' keywords and values."""
    dataset = Dataset()
    for keyword, text in texts.items():
        dataset.add(DataElement(keyword, dictionary_VR(keyword), text, validation_mode=config.IGNORE))
    return Header(dataset)


def frame_headers(dataset: Dataset) -> list[Header]:
    """Return a header for each frame of an enhanced file, or the one header of a classic slice."""
    frames = dataset.get("PerFrameFunctionalGroupsSequence")
    if not frames:
        return [Header(dataset)]
    shared = [item for groups in dataset.get("SharedFunctionalGroupsSequence", []) for item in _items(groups)]
    return [Header(dataset, (*_items(groups), *shared)) for groups in frames]


def _items(groups: Dataset) -> Iterator[Dataset]:
    yield groups
    for element in groups:
        # With several items, such as one for each tube, no single one speaks for the frame.
        if element.VR == "SQ" and len(element.value) == 1:
            yield element.value[0]
