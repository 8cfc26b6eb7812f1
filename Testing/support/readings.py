"""Readings of the painted scan, and what tools that we did not write make of their export."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.maps.table import request
from MaterialDecompositionLib.measuring.figures import figures_of_each
from MaterialDecompositionLib.measuring.readout import Readout
from MaterialDecompositionLib.reading.regions import Region
from MaterialDecompositionLib.referral.package import write_referral
from MaterialDecompositionLib.referral.reading import PhaseReading

from .dicom import write_study
from .painted import HA_AT, IODINE_AT, WATER_AT

IDENTIFIERS = {
    "PatientBirthDate": "19500102",
    "StudyDate": "20260304",
    "AccessionNumber": "A99887",
    "InstitutionName": "St Elsewhere",
}
HOSTILE_NAMES = ('<script>alert("x")</script> & co', "=HYPERLINK(A1)\\;\tx", "Опухоль 腎臓 ورم")


def wedge(name, centre, slices=(1, 3)):
    """A region that no flip or turn leaves as it is."""
    mask = np.broadcast_to(np.tri(4, 5, dtype=bool), (slices[1] - slices[0], 4, 5)).copy()
    mask[0, 3, 1:] = False
    column, row = centre
    return Region(name, np.s_[slices[0] : slices[1], row - 2 : row + 2, column - 2 : column + 3], mask)


def wedges(names=("Rod", "Water", "Mineral")):
    return list(map(wedge, names, (IODINE_AT, WATER_AT, HA_AT), ((1, 3), (0, 4), (2, 4))))


def reading_of(maps, phase="Venous", regions=None, more=()):
    """The first region is the reference."""
    regions = wedges() if regions is None else regions
    figures = figures_of_each(regions, maps.measurement, more)
    readouts = [Readout(one, figures[0], phase) for one in figures]
    return PhaseReading(phase, maps.measurement, maps.provenance, maps.pair.low.series, regions, readouts)


def painted_reading(folder, phase="Venous", regions=None, *, hu=None, method="context-net", **tags):
    return reading_of(decompose(write_study(folder, hu, **IDENTIFIERS | tags), method=method), phase, regions)


def renamed(reading, names):
    regions = [replace(region, name=name) for region, name in zip(reading.regions, names, strict=True)]
    figures = [replace(one.figures, segment=name) for one, name in zip(reading.readouts, names, strict=True)]
    return replace(reading, regions=regions, readouts=[Readout(one, figures[0], reading.phase) for one in figures])


def export(folder, readings, *chosen, format="dicom", **options):
    """`chosen` names maps, "key_images", "measurements" and "report"."""
    kinds = {kind: kind in chosen for kind in ("key_images", "measurements", "report")}
    maps = [request(name) for name in chosen if name not in kinds]
    return write_referral(folder, readings, maps=maps, format=format, **kinds, **options)


def dciodvfy_errors(path):
    """It does not know the Rescale Type MGML, which the standard defines."""
    lines = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace").stderr.splitlines()
    assert {"CTImage", "ParametricMap", "SCImage", "Segmentation", "ComprehensiveSR"} & set(lines), lines
    return [line for line in lines if line.startswith("Error") and "MGML" not in line]


def dcmqi(tool, *arguments):
    subprocess.run([Path(sys.executable).with_name(tool), *arguments], check=True, capture_output=True)


def groups_by_dcmqi(path):
    dcmqi("tid1500reader", "--inputDICOM", path, "--outputMetadata", path.with_suffix(".json"))
    return json.loads(path.with_suffix(".json").read_bytes())["Measurements"]


def dsrdump(path):
    run = subprocess.run(["dsrdump", "+Pl", "+Pu", path], check=True, capture_output=True, text=True)
    assert [line for line in run.stderr.splitlines() if "VR checker does not support" not in line] == []
    return run.stdout
