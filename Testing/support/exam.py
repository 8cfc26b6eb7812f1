"""The simulated two-phase abdomen as a DICOM study, with ROIs on its findings."""

from functools import cache

import numpy as np

from MaterialDecompositionLib.core.grid import Grid
from MaterialDecompositionLib.simulation.sample import sample_exam

from .dicom import write_images
from .painted import write_segmentation

SHIFT_MM = {"Arterial": (0, 0, 0), "Venous": (0, 20, 15)}
"""Far enough that an ROI which is not carried misses its finding."""
FINDINGS = ("Aorta", "Renal mass", "Hyperdense cyst")


@cache
def sample():
    return sample_exam(128)


def write_exam(folder, phases=("Arterial", "Venous"), **tags):
    for phase in phases:
        names = [f"Doe {phase} {energy}" for energy in sample().energies]
        time = {"Arterial": "101500", "Venous": "101540"}[phase]
        write_images(folder, sample().phases[phase], names, shift_mm=SHIFT_MM[phase], AcquisitionTime=time, **tags)
    return folder


def write_rois(path, phase="Arterial", names=FINDINGS):
    """A ball in the middle of each named finding."""
    like = sample().phases[phase][0][:, :, :]
    points, masks = Grid.of(like).all_points(), {}
    for finding in map(sample().finding, names):
        masks[finding.name] = np.linalg.norm(points - finding.centre_mm[phase], axis=-1) < 0.3 * finding.diameter_mm
    like.SetOrigin(np.add(like.GetOrigin(), SHIFT_MM[phase]).tolist())
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_segmentation(path, like, masks)


def true_iodine(name, phase):
    return sample().finding(name).iodine[phase]
