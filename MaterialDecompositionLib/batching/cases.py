"""What a batch is asked to do."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ..core.errors import DecompositionError

PathText = str | PathLike[str]
Drawn = PathText | Mapping[str, PathText] | None
"""One segmentation, or several by the names of the phases that they were drawn on."""
ANY_PHASE = ""
"""Stands for the phase of a segmentation that does not name its own."""

_VOLUME_SUFFIXES = (".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd")
_ENDING = re.compile(rf"(\.seg)?({'|'.join(map(re.escape, _VOLUME_SUFFIXES))})$")


@dataclass(frozen=True)
class Case:
    """One study of a batch, whose `name` becomes its result's folder.

    `low` and `high` are its two volumes; `low` alone is a study folder. `segmentation` holds its ROIs, and `bone` its
    bone mask. Each of those two is a path, or a dictionary from phases' names to paths.
    """

    name: str
    low: PathText
    high: PathText | None = None
    segmentation: Drawn = None
    bone: Drawn = None


def by_phase(drawn: Drawn) -> dict[str, Path]:
    """Return the files by the names of their phases."""
    if isinstance(drawn, Mapping):
        return {name: as_given(path) for name, path in drawn.items()}
    return {ANY_PHASE: as_given(drawn)} if drawn else {}


def cases_from(
    studies: Iterable[Case | PathText], segmentations: PathText | None = None, bone: PathText | None = None
) -> list[Case]:
    """Return a case for each study, with its files in the two folders. Refuses names that cannot be folders'."""
    if isinstance(studies, str | PathLike):
        raise DecompositionError("Give the studies as a list, even if there is only one.")
    for folder in (segmentations, bone):
        if folder is not None and not Path(folder).is_dir():
            raise DecompositionError(f"{folder} is not a folder of segmentations.")
    cases = [study if isinstance(study, Case) else _case(as_given(study), segmentations, bone) for study in studies]
    for name, count in Counter(case.name.casefold() for case in cases).items():
        if count > 1:
            raise DecompositionError(f"{count} cases are named {name!r}, and their results would share a folder.")
        if not name or name.startswith(".") or set(name) & set("/\\:") or name == "results.csv":
            raise DecompositionError(f"{name!r} cannot be a case's name, which has to serve as a folder's.")
    return cases


def as_given(path: PathText) -> Path:
    """Return an absolute path that keeps the names of links, whose targets may be named after the patient."""
    return Path(os.path.normpath(Path(path).absolute())) if Path(path).name in ("", "..") else Path(path).absolute()


def _case(folder: Path, segmentations: PathText | None, bone: PathText | None) -> Case:
    """A folder of DICOM, or one with two volumes named low and high."""
    low, high = (_volume(folder, stem) for stem in ("low", "high"))
    drawn = [None if one is None else _drawn(Path(one), folder) for one in (segmentations, bone)]
    # Bytes of a name that are not UTF-8 are spelled as in a URL.
    name = re.sub("[\udc80-\udcff]", lambda byte: f"%{os.fsencode(byte[0])[0]:02X}", folder.name)
    return Case(name, low, high, *drawn) if low and high else Case(name, folder, None, *drawn)


def _drawn(folder: Path, study: Path) -> Drawn:
    """STUDY.seg.nrrd, and each STUDY/PHASE.seg.nrrd. Where STUDY is the study's own folder, it holds its images."""
    files = {ANY_PHASE: _segmentation(folder, study.name)}
    if (inner := folder / study.name).is_dir() and not (study.exists() and inner.samefile(study)):
        stems = {_ENDING.sub("", path.name) for path in inner.iterdir() if not path.name.startswith(".")}
        files |= {stem: _segmentation(inner, stem) for stem in sorted(stems)}
    return {name: path for name, path in files.items() if path}


def _segmentation(folder: Path, stem: str) -> Path | None:
    return _volume(folder, f"{stem}.seg") or _volume(folder, stem)


def _volume(folder: Path, stem: str) -> Path | None:
    return next((path for suffix in _VOLUME_SUFFIXES if (path := folder / (stem + suffix)).is_file()), None)
