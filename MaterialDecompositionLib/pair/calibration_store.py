"""The phantom calibrations that this user has saved, one for each scanner and pair of energies."""

import hashlib
import os
from pathlib import Path

from ..physics.calibration import Calibration
from ..reading.dicom.header import Header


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
    if path.exists():
        # The one that is superseded may be the only copy.
        path.replace(path.with_suffix(f".before-{path.stat().st_mtime_ns}.json"))
    calibration.save(path)
    return path


def recall(scanner: str | None, energies: tuple[str, str]) -> Calibration | None:
    return Calibration.load(path) if scanner and (path := _path(scanner, energies)).exists() else None


def _path(scanner: str, energies: tuple[str, str]) -> Path:
    home = Path(os.environ.get("MATERIAL_DECOMPOSITION_HOME") or Path.home() / ".material-decomposition")
    return home / "calibrations" / f"{hashlib.sha256(repr((scanner, *energies)).encode()).hexdigest()[:16]}.json"
