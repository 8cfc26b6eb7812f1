"""A small painted scan with known contents, and no symmetry that could hide a flip."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from MaterialDecompositionLib import Calibration
from MaterialDecompositionLib.core.grid import voxels

ENERGIES = ("50keV", "100keV")
CALIBRATION = Calibration.for_energies(*ENERGIES)
SPACING, ORIGIN = (2.0, 2.0, 3.0), (-60.0, -50.0, 10.0)

# As (column, row): the middles of 10 mg/mL of iodine, of 400 mg/mL of HA, and of plain water.
IODINE_AT, HA_AT, WATER_AT = (20, 24), (42, 34), (36, 16)


def disc(centre, radius, shape=(56, 64)):
    rows, columns = np.indices(shape)
    return np.hypot(columns - centre[0], rows - centre[1]) <= radius


def painted_hu(calibration=CALIBRATION, *, slices=4, noise_hu=0, iodine=10.0):
    """(low, high) in whole HU. Iodine rises by 1 mg/mL from each slice to the next."""
    rising = (iodine + np.arange(slices))[:, None, None] * disc(IODINE_AT, 7)
    pair = [
        np.where(disc((32, 28), 25), water + rising * per_iodine + 400 * per_ha * disc(HA_AT, 6), -1000)
        for per_iodine, per_ha, water in zip(calibration.iodine, calibration.ha, calibration.water, strict=True)
    ]
    pair = ndimage.gaussian_filter(pair, 0.6, axes=(2, 3))
    return np.rint(pair + np.random.default_rng(0).normal(0, noise_hu, pair.shape)).astype(np.int16)


def as_volume(array, spacing=SPACING, origin=ORIGIN):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    return image


def painted_pair(calibration=CALIBRATION, **options):
    return tuple(map(as_volume, painted_hu(calibration, **options)))


def point(place, index=0):
    return tuple((np.array(ORIGIN) + np.multiply(SPACING, (*place, index))).tolist())


def read(image, place, index=0):
    """At the patient coordinates where the painted scan has that pixel."""
    return image[image.TransformPhysicalPointToIndex(point(place, index))]


def mean(image, place, radius=3, index=0):
    return float(voxels(image)[index][disc(place, radius, voxels(image).shape[1:])].mean())


def write_segmentation(path, like, masks):
    """A .seg.nrrd with a layer for each named mask."""
    shape = like.GetSize()[::-1]
    layers = np.stack([np.broadcast_to(mask, shape) for mask in masks.values()], axis=-1).astype(np.uint8)
    image = sitk.GetImageFromArray(layers, isVector=True)
    image.CopyInformation(like)
    for number, name in enumerate(masks):
        for field, value in (("Name", name), ("Layer", str(number)), ("LabelValue", "1")):
            image.SetMetaData(f"Segment{number}_{field}", value)
    sitk.WriteImage(image, path)
    return path
