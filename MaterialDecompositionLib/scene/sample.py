"""A simulated exam to try the module on."""

import json

from ..core.grid import Grid, voxels
from ..simulation.sample import sample_exam
from .inputs import HEADER_ATTRIBUTE
from .steps import Steps, in_background
from .volumes import add_volume

SIZE_PX = 384
_PATIENT = {"PatientName": "Simulated abdomen", "PatientID": "SAMPLE"}


def adding_sample() -> Steps[None]:
    """Add a low and a high volume for each of its phases."""
    exam = yield from in_background(lambda: sample_exam(SIZE_PX))
    for phase, pair in exam.phases.items():
        for image, energy in zip(pair, exam.energies, strict=True):
            node = add_volume(f"Simulated abdomen {phase} {energy}", voxels(image, writable=True), Grid.of(image))
            node.SetAttribute(HEADER_ATTRIBUTE, json.dumps(_PATIENT))
