"""A water cylinder with rods of any CT numbers, as a pair or as a DICOM study."""

import numpy as np

from MaterialDecompositionLib import Calibration, decompose
from MaterialDecompositionLib.core.grid import voxels

from .dicom import save, slices_of
from .painted import as_volume, disc

SHAPE = (128, 128)
CENTRES = [(64 + round(38 * np.cos(angle)), 64 + round(38 * np.sin(angle))) for angle in np.arange(8) * np.pi / 4]


def contents(energies, iodine=(10,), ha=(300, 300, 300)):
    """Each rod's (low, high) HU, the iodine first."""
    slopes = Calibration.for_energies(*energies, diameter_mm=245)
    return [np.multiply(slopes.iodine, one) for one in iodine] + [np.multiply(slopes.ha, one) for one in ha]


def rods_hu(rods, *, noise_hu=3, slices=3):
    pair = np.where(disc((64, 64), 60, SHAPE), np.zeros((2, slices, *SHAPE)), -1000)
    for centre, values in zip(CENTRES, rods, strict=False):
        pair[:, :, disc(centre, 11, SHAPE)] = np.reshape(values, (2, 1, 1))
    return np.rint(pair + np.random.default_rng(0).normal(0, noise_hu, pair.shape)).astype(np.int16)


def write_rods(folder, energies, names, low=None, high=None, *, rods=None, **both):
    """Returns the low and the high series' folders."""
    hu = rods_hu(contents(energies) if rods is None else rods)
    for side, one, name, own in zip(("low", "high"), hu, names, (low, high), strict=True):
        save(folder / side, slices_of(one, name, **both | (own or {})))
    return folder / "low", folder / "high"


def linear(*sources, **options):
    """LS-MD's maps of files, series or arrays."""
    volumes = [as_volume(one) if isinstance(one, np.ndarray) else one for one in sources]
    return decompose(*volumes, method="ls-md", **options)


def first_rod(maps):
    """Its iodine on each slice."""
    return voxels(maps.iodine)[:, disc(CENTRES[0], 7, SHAPE)].mean(axis=1)
