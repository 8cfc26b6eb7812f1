"""Real single-energy scans, with findings painted in, written as simulated dual-source DICOM studies."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.physics.calibration import slope
from MaterialDecompositionLib.physics.energy import parse_energy
from MaterialDecompositionLib.physics.materials import solute_volume
from MaterialDecompositionLib.physics.spectra import hu_per_mg_ml
from MaterialDecompositionLib.reading.scan import read_scan
from MaterialDecompositionLib.research.training.patients import load_patient
from MaterialDecompositionLib.simulation.patient import DENSEST_SOFT_TISSUE_HU, SOURCE_ENERGY, materials_of

from .dicom import write_images

ENERGIES = ("90kV", "Sn150kV")
TAGS = {"PatientName": "SIMULATED^Pair", "PatientID": "0001", "StudyDate": "20270101"}

# As (column, row, slice), radius in mm, CT number without iodine, and mg/mL of iodine.
ABDOMEN = {"Mass": ((263, 176, 28), 13, 42, 0.9), "Cyst": ((76, 186, 28), 11, 78, 0)}
HEAD = {"Bleed": ((170, 230, 24), 11, 66, 1.5), "Staining": ((315, 215, 24), 12, 28, 1.5)}


def write_patient(data, folder, name, phase, findings=()):
    patient = load_patient(data / "patients", name)
    grid = Grid.from_steps(patient.hu.shape[::-1], np.zeros(3), np.diag(patient.spacing_mm[::-1]))
    hu = ndimage.gaussian_filter(patient.hu.astype(np.float32), 0.7, axes=(1, 2))
    # A lung's iodine follows its blood.
    in_lung = 3.5 * ((hu < -500) & ndimage.binary_erosion([ndimage.binary_fill_holes(one) for one in hu > -500]))
    in_lung *= name.startswith("chest")
    skeleton = _without_contrast(patient)
    # Muscle may have 65 HU without iodine, and what enhances more than that has 45.
    dim, bright = (materials_of(hu, skeleton, iodine_above_hu=one, added_iodine=in_lung) for one in (65, 45))
    share = np.clip((hu - 65) / 40, 0, 1)
    materials = {name: dim[name] + share * (bright[name] - dim[name]) for name in dim}
    return _write(folder, grid, materials, dict(findings), phase, diameter_mm=290, noise_hu=12)


def _without_contrast(patient):
    """The labels come from thresholds, and so take in enhanced kidneys and bowel. Bone has a denser cortex."""
    labels, count = ndimage.label(patient.skeleton, np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0))))
    is_bone = np.append(False, ndimage.maximum(patient.hu, labels, range(1, count + 1)) > 380)
    return is_bone[labels].astype(np.float32)


def write_head(data, folder):
    image = read_scan(data / "ge-tilted-head").image
    grid, hu = Grid.of(image), np.maximum(voxels(image), -1000).astype(np.float32)
    grid = Grid.from_steps(grid.size, np.zeros(3), np.diag(grid.spacing))
    hu = ndimage.gaussian_filter(hu, 1.0, axes=(1, 2))
    # Beside the skull, what is denser than brain is bone that the thick slices have mixed in.
    beside_skull = ndimage.distance_transform_edt(hu < 150, sampling=grid.spacing[::-1]) < 6
    mineral_hu = np.maximum(hu - np.where(beside_skull, 40, DENSEST_SOFT_TISSUE_HU), 0)
    ha = (mineral_hu / slope("ha", SOURCE_ENERGY)).astype(np.float32)
    tissues = materials_of(hu - mineral_hu, np.zeros_like(hu))
    materials = {name: density * (1 - solute_volume(ha, 0)) for name, density in tissues.items()} | {"ha": ha}
    return _write(folder, grid, materials, HEAD, "Delayed", diameter_mm=180, noise_hu=5)


def _write(folder, grid, materials, findings, phase, *, diameter_mm, noise_hu):
    places = np.ogrid[tuple(map(slice, grid.size[::-1]))][::-1]
    for centre, radius_mm, hu, iodine in findings.values():
        squared = sum(((place - at) * mm) ** 2 for place, at, mm in zip(places, centre, grid.spacing, strict=True))
        share = np.clip(radius_mm - np.sqrt(squared) + 0.5, 0, 1)
        for name, density in materials_of(np.array([float(hu)]), np.zeros(1), added_iodine=iodine).items():
            materials[name] += share * (density - materials[name])
    random, images = np.random.default_rng(0), []
    for energy in map(parse_energy, ENERGIES):
        hu = sum(hu_per_mg_ml(name, energy, diameter_mm) * density for name, density in materials.items()) - 1000
        noise = ndimage.gaussian_filter(random.standard_normal(hu.shape, np.float32), 0.6, axes=(1, 2))
        images.append(grid.place(sitk.GetImageFromArray(hu + noise_hu * noise / noise.std())))
    return write_images(folder, images, [f"{phase} {energy}" for energy in ENERGIES], **TAGS)
