"""The phantom calibrations that this user has saved, one for each scanner and pair of energies."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..core.errors import DecompositionError
from ..physics.calibration import Calibration
from ..reading.dicom.header import Header


@dataclass(frozen=True)
class SavedCalibration:
    """A calibration that is used unasked for this scanner at these energies. `saved` is its file's local time."""

    scanner: str
    energies: tuple[str, str]
    saved: datetime
    calibration: Calibration
    path: Path

    def describe(self) -> str:
        """One line for a list."""
        return f"{self.scanner}, {self.energies[0]} and {self.energies[1]}, saved {self.saved:%Y-%m-%d}"


def scanner_name(header: Header) -> str | None:
    """None where the headers do not name at least the model."""
    if not header.text("ManufacturerModelName"):
        return None
    parts = (
        "Manufacturer",
        "ManufacturerModelName",
        "DeviceSerialNumber" if header.text("DeviceSerialNumber") else "StationName",
    )
    return " ".join(filter(None, map(header.text, parts)))


def remember(calibration: Calibration) -> Path | None:
    """Returns where it now lies, or None if it names no scanner or no energies to be picked by."""
    if not (calibration.scanner and calibration.energies):
        return None
    path = _path(calibration.scanner, calibration.energies)
    forget(calibration.scanner, calibration.energies)
    calibration.save(path)
    return path


def recall(scanner: str | None, energies: tuple[str, str]) -> Calibration | None:
    """The one that is remembered for this scanner and these energies, or None."""
    return Calibration.load(path) if scanner and (path := _path(scanner, energies)).exists() else None


def remembered() -> list[SavedCalibration]:
    """All that `recall` can give, the newest first."""
    found = []
    for path in _folder().glob("*.json"):
        # A damaged file names no scanner. `recall` reports it, with its path, when that scanner needs it.
        with suppress(DecompositionError):
            calibration = Calibration.load(path)
            scanner, energies = calibration.scanner, calibration.energies
            if scanner and energies and path == _path(scanner, energies):
                saved = datetime.fromtimestamp(path.stat().st_mtime)
                found.append(SavedCalibration(scanner, energies, saved, calibration, path))
    return sorted(found, key=lambda one: one.saved, reverse=True)


def forget(scanner: str, energies: tuple[str, str]) -> Path | None:
    """Stop using this one. It may be the only copy, so it is renamed. Returns its new path, if there was one."""
    path = _path(scanner, energies)
    return path.replace(path.with_suffix(f".before-{path.stat().st_mtime_ns}.json")) if path.exists() else None


def _folder() -> Path:
    home = Path(os.environ.get("MATERIAL_DECOMPOSITION_HOME") or Path.home() / ".material-decomposition")
    return home / "calibrations"


def _path(scanner: str, energies: tuple[str, str]) -> Path:
    return _folder() / f"{hashlib.sha256(repr((scanner, *energies)).encode()).hexdigest()[:16]}.json"
