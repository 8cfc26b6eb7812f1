"""A site's phantom scan, painted."""

import numpy as np
import SimpleITK as sitk

from MaterialDecompositionLib import Calibration

from .painted import as_volume, disc, write_segmentation

TRUE = Calibration(iodine=(36.0, 19.5), ha=(1.7, 1.12), water=(4.0, -3.0))
INSERTS = {"water": (0, 0), "HA 200": (200, 0), "HA 400": (400, 0)} | {
    f"iodine {c}": (0, c) for c in (2, 5, 10, 15, 20)
}
SHAPE = (160, 160)
CENTRES = [(80 + round(45 * np.cos(angle)), 80 + round(45 * np.sin(angle))) for angle in np.arange(8) * np.pi / 4]


def phantom_hu():
    pair = np.zeros((2, 2, *SHAPE))
    for centre, (ha, iodine) in zip(CENTRES, INSERTS.values(), strict=True):
        pair[:, :, disc(centre, 11, SHAPE)] = (ha * np.array(TRUE.ha) + iodine * np.array(TRUE.iodine))[:, None, None]
    pair = np.where(disc((80, 80), 75, SHAPE), pair + np.array(TRUE.water)[:, None, None, None], -1000)
    return np.rint(pair + np.random.default_rng(0).normal(0, 12, pair.shape)).astype(np.int16)


def write_phantom(folder, renamed=None):
    """The segments are drawn out to the inserts' very edges."""
    names = [(renamed or {}).get(name, name) for name in INSERTS]
    masks = {name: disc(centre, 12, SHAPE) for name, centre in zip(names, CENTRES, strict=True)}
    return write_scan(folder, list(map(as_volume, phantom_hu())), masks)


def write_scan(folder, images, masks):
    """Returns the arguments LOW HIGH INSERTS."""
    for image, name in zip(images, ("low", "high"), strict=True):
        sitk.WriteImage(image, folder / f"{name}.nrrd")
    return folder / "low.nrrd", folder / "high.nrrd", write_segmentation(folder / "inserts.seg.nrrd", images[0], masks)
