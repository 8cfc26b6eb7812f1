"""What a batch is asked to do."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ..core.errors import DecompositionError

PathText = str | PathLike[str]

_VOLUME_SUFFIXES = (".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd")


@dataclass(frozen=True)
class Case:
    """`low` alone is a study folder. The name becomes the result's folder."""

    name: str
    low: PathText
    high: PathText | None = None
    segmentation: PathText | None = None


def cases_from(studies: Iterable[Case | PathText], segmentations: PathText | None = None) -> list[Case]:
    if isinstance(studies, str | PathLike):
        raise DecompositionError("Give the studies as a list, even if there is only one.")
    if segmentations is not None and not Path(segmentations).is_dir():
        raise DecompositionError(f"{segmentations} is not a folder of segmentations.")
    cases = [study if isinstance(study, Case) else _case(as_given(study), segmentations) for study in studies]
    for name, count in Counter(case.name.casefold() for case in cases).items():
        if count > 1:
            raise DecompositionError(f"{count} cases are named {name!r}, and their results would share a folder.")
        if not name or name.startswith(".") or set(name) & set("/\\:") or name == "results.csv":
            raise DecompositionError(f"{name!r} cannot be a case's name, which has to serve as a folder's.")
    return cases


def as_given(path: PathText) -> Path:
    """An absolute path that keeps the names of links, since what they point to may be named after the patient."""
    return Path(os.path.normpath(Path(path).absolute())) if Path(path).name in ("", "..") else Path(path).absolute()


def _case(folder: Path, segmentations: PathText | None) -> Case:
    """A folder of DICOM, or one with two volumes named low and high."""
    low, high = (_volume(folder, stem) for stem in ("low", "high"))
    segmentation = None
    if segmentations is not None:
        segmentation = _volume(Path(segmentations), f"{folder.name}.seg") or _volume(Path(segmentations), folder.name)
    # Bytes of a name that are not UTF-8 are spelled as in a URL.
    name = re.sub("[\udc80-\udcff]", lambda byte: f"%{os.fsencode(byte[0])[0]:02X}", folder.name)
    return Case(name, low, high, segmentation) if low and high else Case(name, folder, None, segmentation)


def _volume(folder: Path, stem: str) -> Path | None:
    return next((path for suffix in _VOLUME_SUFFIXES if (path := folder / (stem + suffix)).is_file()), None)
