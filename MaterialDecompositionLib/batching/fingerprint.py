"""Tells whether a case's inputs are still those that it was made from. Paths may name the patient, so none is kept."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..core.errors import DecompositionError
from ..core.grid import voxels
from ..reading.dicom.files import looks_like_dicom
from ..reading.paths import files_under
from ..reading.scan import read_volume
from .cases import ANY_PHASE, Case, Drawn, PathText, as_given, by_phase

_DETACHED_HEADERS = (".nhdr", ".mhd", ".hdr")


@dataclass(frozen=True)
class Fingerprint:
    """The digests of a case's images, its segmentations and its bone masks."""

    contents: str
    stamps: str | None
    """Of the files' sizes and times. While it holds, a resumed batch need not read the files again."""
    segmentation: str | None
    bone: str | None = None

    @classmethod
    def of(cls, case: Case, out: Path, earlier: "Fingerprint | None" = None) -> Self:
        """Return the case's fingerprint now. `out` is the batch's own folder, which may lie inside a study.

        The images are not read again if their sizes and times are those of the `earlier` one.
        """
        sides = input_files(case, out)
        statuses = [[path.stat() for path in side] for side in sides]
        stamps: str | None = digest(
            [[(one.st_ino, one.st_size, one.st_mtime_ns, one.st_ctime_ns) for one in side] for side in statuses]
        )
        if any(path.suffix in _DETACHED_HEADERS for side in sides for path in side):
            stamps = None
        if earlier and stamps and stamps == earlier.stamps:
            contents = earlier.contents
        else:
            contents = digest([sorted(map(_file_digest, side)) for side in sides])
        return cls(contents, stamps, _drawn_digest(case.segmentation), _drawn_digest(case.bone))


def input_files(case: Case, out: Path) -> list[list[Path]]:
    """Return the files of the study, or of the low and of the high volume."""
    sides = []
    for path in map(_existing, filter(None, (case.low, case.high))):
        if path.is_dir():
            own = out if out.is_relative_to(path) and out != path else None
            sides.append([one for one in files_under(path) if own not in one.parents and looks_like_dicom(one)])
        else:
            sides.append([path])
    return sides


def digest(value: object) -> str:
    """Return the SHA-256 digest, in hexadecimal, of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _drawn_digest(drawn: Drawn) -> str | None:
    digests = {name: _file_digest(_existing(path)) for name, path in by_phase(drawn).items()}
    return digest(sorted(digests.items())) if digests.keys() - {ANY_PHASE} else digests.get(ANY_PHASE)


def _existing(given: PathText) -> Path:
    if not (path := as_given(given)).exists():
        raise DecompositionError(f"{path} does not exist.")
    return path


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256")
    if path.suffix in _DETACHED_HEADERS:
        found.update(voxels(read_volume(path)).data)
    return found.hexdigest()
