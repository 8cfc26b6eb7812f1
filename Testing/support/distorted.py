"""A simulated scanner whose low-energy image saturates, which no straight line can calibrate away."""

import numpy as np
import SimpleITK as sitk

from MaterialDecompositionLib.evaluation.trial import Trial
from MaterialDecompositionLib.grid import Grid, voxels

from .painted import write_segmentation


def distorted(phantom, size=512, slices=2):
    trial = Trial.of(phantom, "dual-source", slices=slices, size=size)
    low, high = trial.images
    bent = np.where(voxels(low) > 0, voxels(low) / (1 + np.abs(voxels(low)) / 2500), voxels(low))
    trial.images = (
        Grid.of(low).place(sitk.GetImageFromArray(bent)),
        Grid.of(high).place(sitk.GetImageFromArray(voxels(high))),
    )
    return trial


def write_scan(folder, trial, names):
    """The arguments LOW HIGH INSERTS."""
    for image, name in zip(trial.images, ("low", "high"), strict=True):
        sitk.WriteImage(image, folder / f"{name}.nrrd")
    masks = {name: trial.regions[name] for name in names}
    return (
        folder / "low.nrrd",
        folder / "high.nrrd",
        write_segmentation(folder / "inserts.seg.nrrd", trial.images[0], masks),
    )
