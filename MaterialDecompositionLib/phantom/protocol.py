"""How a phantom was scanned, as far as its headers say. Nothing here names a patient."""

import re
from contextlib import suppress

import numpy as np

from ..pair.calibration_store import scanner_name
from ..reading.dicom.header import Header
from ..reading.scan import Scan
from .calibrate import PhantomScan

_UNSTATED = "not in the headers"
_DATES = ("AcquisitionDateTime", "AcquisitionDate", "SeriesDate", "StudyDate")


def protocol_rows(scan: PhantomScan) -> list[list[str]]:
    """Return the protocol as rows, each with a name and its value for the low and for the high image."""
    energies = scan.energies or ("", "")
    low, high = (_protocol(one, energy) for one, energy in zip((scan.pair.low, scan.pair.high), energies, strict=True))
    return [[name, low[name] or _UNSTATED, high[name] or _UNSTATED] for name in low]


def _protocol(scan: Scan, energy: str) -> dict[str, str]:
    header = scan.header
    return {
        "Scan date": _date(header),
        "Scanner": scanner_name(header) or header.text("Manufacturer"),
        "Software": header.text("SoftwareVersions"),
        "Series": scan.name,
        "Energy": energy,
        "Kernel": header.text("ConvolutionKernel"),
        "Slice thickness [mm]": _mean(scan, "SliceThickness"),
        "Dose, mean CTDIvol [mGy]": _mean(scan, "CTDIvol"),
        "Mean exposure [mAs]": _mean(scan, "ExposureInmAs") or _mean(scan, "Exposure"),
    }


def _date(header: Header) -> str:
    for keyword in _DATES:
        if match := re.match(r"(\d{4})(\d\d)(\d\d)", header.text(keyword)):
            return "-".join(match.groups())
    return ""


def _mean(scan: Scan, keyword: str) -> str:
    """Over the slices that state a positive number; scanners write 0 where they do not know."""
    values = []
    for header in scan.headers:
        with suppress(ValueError):
            values.append(float(header.text(keyword)))
    stated = [value for value in values if 0 < value < np.inf]
    return f"{round(float(np.mean(stated)), 2):g}" if stated else ""
