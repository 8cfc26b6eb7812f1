"""The public scans that the networks learn real anatomy from, and those that are kept from them."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...core.arrays import Array, Mask
from ...core.errors import DecompositionError
from ...core.grid import voxels
from .bone_labels import label_skeleton

TRAINING = (
    *("chest-arterial-lidc-0001", "chest-plain-acrin-042", "chest-plain-lidc-0314"),
    *(f"limb-plain-sts-{number:03d}" for number in (1, 7, 8, 15, 18, 19, 29, 31, 35, 40, 46, 49)),
)
VALIDATION = ("limb-plain-sts-012", "limb-plain-sts-037")
"""For the loss curves."""
TEST = tuple(f"limb-plain-sts-{number:03d}" for number in (10, 21, 36))
"""Number 25 is left out because its label takes in the table."""

_BONE_NAMES = ("vertebrae", "sacrum", "rib", "sternum", "scapula", "humerus", "clavicula", "hip", "femur")


@dataclass(frozen=True)
class Patient:
    """One single-energy scan, by (slice, row, column), with its model-labelled skeleton."""

    name: str
    hu: Array
    spacing_mm: tuple[float, ...]
    skeleton: Mask
    unsure: Mask
    """Where the label may be wrong, so that neither training nor a test holds a network to it."""

    @property
    def has_contrast(self) -> bool:
        """Whether the patient was given iodine."""
        return "plain" not in self.name


def load_patient(folder: Path, name: str) -> Patient:
    """Read `folder`/`name`.nii.gz, and label its skeleton, with the help of its labels if it has any."""
    path, labels = folder / f"{name}.nii.gz", folder / f"{name}-labels.nii.gz"
    if not path.is_file():
        raise DecompositionError(f"{folder} lacks {path.name}.")
    image = sitk.DICOMOrient(sitk.ReadImage(path, sitk.sitkInt16), "LPS")
    hu, spacing_mm = voxels(image), image.GetSpacing()[::-1]
    known = None
    if labels.is_file():
        with (folder / "labels.csv").open(encoding="utf-8") as file:
            bones = [int(row["label"]) for row in csv.DictReader(file) if row["structure"].startswith(_BONE_NAMES)]
        known = np.isin(voxels(sitk.DICOMOrient(sitk.ReadImage(labels), "LPS")), bones)
    return Patient(name, hu, spacing_mm, *label_skeleton(hu, spacing_mm, known=known))
