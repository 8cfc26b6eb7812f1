"""A simulated scanner whose low-energy image saturates, which no straight line can calibrate away."""

import numpy as np
import SimpleITK as sitk

from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.research.evaluation.trial import Trial
from MaterialDecompositionLib.simulation.phantom import Ellipse, Phantom, mixture
from MaterialDecompositionLib.simulation.phantoms import WATER, abdomen_phantom, ring

from .site import write_scan

UNENHANCED = ("muscle", "visceral fat", "cyst", "haematoma", "trabecular bone")


def insert_phantom(*iodine_mg_ml):
    inserts = [(f"iodine {amount}", mixture(WATER, iodine=amount), 28) for amount in iodine_mg_ml]
    inserts += [(f"HA {amount}", mixture(WATER, ha=amount), 28) for amount in (200, 400)]
    return Phantom((Ellipse("water", WATER, (0, 0), (150, 150)), *ring(inserts, 85)), 320)


def distorted(phantom, calibration=None):
    trial = Trial.of(phantom, "dual-source", slices=3, size=384)
    low, high = map(voxels, trial.images)
    pair = (low / (1 + np.maximum(low, 0) / 2500), high)
    trial.images = [Grid.of(trial.images[0]).place(sitk.GetImageFromArray(hu)) for hu in pair]
    trial.calibration = calibration
    return trial


def write_site_scan(folder):
    trial = distorted(insert_phantom(2, 5, 8, 12, 16, 22))
    return write_scan(folder, trial.images, trial.regions)


def before_and_after(adapted):
    """The MAE on inserts of other concentrations, and the false iodine in the abdomen; both under one calibration."""
    amounts, methods = (3, 6, 10, 14, 19), (adapted.network, adapted)
    unseen, abdomen = (distorted(one, adapted.calibration) for one in (insert_phantom(*amounts), abdomen_phantom()))
    return (
        [unseen.mae(method, [f"iodine {amount}" for amount in amounts]) for method in methods],
        [abdomen.mae(method, UNENHANCED) for method in methods],
    )
