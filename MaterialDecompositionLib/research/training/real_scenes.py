"""Fills a canvas with a piece of a real patient, turned, scaled and enhanced at random."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ...core.arrays import Floats
from ...core.filters import ramp
from ...physics.materials import AIR_HU
from ...simulation.patient import materials_of
from .canvas import Canvas
from .patients import Patient
from .tissues import log_uniform

_FILLED_LUNGS_SHARE = 0.4
_BLOOD_POOL_HU = 55.0
"""In a scan with contrast, what lies above this outside the skeleton is taken for iodine."""
_ORGAN_HU = (0, 25)
"""Between these, a voxel turns from fat, which takes up no iodine, into an organ."""


def paint_patient(canvas: Canvas, patient: Patient, *, around_bone: bool) -> Floats:
    """Fill the canvas from the patient, and return a mask of where the skeleton's label is unsure."""
    rng = canvas.rng
    places = _places(canvas, patient, around_bone=around_bone)
    hu, skeleton, unsure = (
        ndimage.map_coordinates(volume, places, np.float32, order=order, mode="mirror")
        for volume, order in ((patient.hu, 1), (patient.skeleton.view(np.uint8), 1), (patient.unsure, 0))
    )
    hu = _without_noise(hu, canvas.pixel_mm, rng.uniform(0.7, 2))
    if rng.random() < 0.3:
        # A coarse or resampled scan shows no trabeculae.
        hu = ndimage.gaussian_filter(hu, rng.uniform(0.5, 1.8) / canvas.pixel_mm, axes=(1, 2), truncate=2.5)
    if around_bone and rng.random() < _FILLED_LUNGS_SHARE:
        hu = _with_lungs_filled(canvas, hu)
    # From osteoporosis to sclerosis.
    hu += skeleton * np.maximum(hu, 0) * rng.uniform(-0.45, 0.4)

    # A smaller share of bone gives a denser marrow with less mineral, at the same CT number.
    share_of_bone = np.maximum(skeleton, unsure * (hu > _BLOOD_POOL_HU)) * rng.choice([1, 1, rng.random()])
    materials = materials_of(
        hu,
        skeleton if patient.has_contrast else share_of_bone,
        iodine_above_hu=_BLOOD_POOL_HU if patient.has_contrast else None,
        added_iodine=_enhancement(canvas, hu, skeleton),
    )
    if patient.has_contrast:
        materials["iodine"] *= rng.uniform(0.2, 1.3)
    half = materials["muscle"] / 2
    canvas.components = np.stack([materials["ha"], materials["iodine"], half, half, materials["fat"]])
    canvas.skeleton = skeleton
    return unsure


def _places(canvas: Canvas, patient: Patient, *, around_bone: bool) -> Floats:
    """Where the canvas's voxels lie in the patient's. Most canvases are axial and nearly upright."""
    rng = canvas.rng
    spacing_mm = np.array(patient.spacing_mm)
    candidates = rng.integers(patient.hu.shape, size=(400, 3))
    if around_bone and rng.random() < 0.3:
        # The lowest slices of a chest are an upper abdomen.
        candidates[:, 0] //= 3
    fitting = patient.skeleton[*candidates.T] if around_bone else patient.hu[*candidates.T] > AIR_HU / 2
    centre = candidates[fitting.argmax()] + np.array([0, *rng.normal(0, canvas.width_mm / 7, 2)]) / spacing_mm

    turn = rng.normal(0, 10) if rng.random() < 0.7 else rng.uniform(0, 360)
    tilt = rng.normal(0, 6, 2)
    if rng.random() < 0.12:
        tilt[rng.integers(2)] += 90
    axes = Rotation.from_euler("xyz", [turn, *tilt], degrees=True).as_matrix()
    axes = axes * log_uniform(rng, 0.75, 1.4) * rng.uniform(0.9, 1.1, 3)
    mirrored = rng.choice([-1, 1], 3)
    mirrored[1] = 1  # Front and back are never swapped.
    axes = axes * mirrored

    size = canvas.skeleton.shape[-1]
    across = (np.arange(size, dtype=np.float32) - size / 2) * canvas.pixel_mm
    offsets_mm = (canvas.offsets * canvas.slice_mm, across[:, None], across)
    return np.stack(
        [
            at + sum(float(part / step) * offset for part, offset in zip(row, offsets_mm, strict=True))
            for at, row, step in zip(centre.tolist(), axes, spacing_mm, strict=True)
        ]
    )


def _without_noise(hu: Floats, pixel_mm: float, blur_mm: float) -> Floats:
    """Smooth where the image is even, so that the patient's own noise is not taught as anatomy. Edges stay."""
    smooth = ndimage.gaussian_filter(hu, blur_mm / pixel_mm, axes=(1, 2), truncate=2.5)
    detail = hu - smooth
    power = ndimage.uniform_filter(detail**2, max(round(4 / pixel_mm), 3), axes=(1, 2)).clip(min=0)
    return smooth + detail * (power / (power + 22.0**2))


def _with_lungs_filled(canvas: Canvas, hu: Floats) -> Floats:
    """Organs and fat in place of the lungs. The labelled patients have few ribs and vertebrae beside an abdomen."""
    rng, width = canvas.rng, round(9 / canvas.pixel_mm)
    inside = ndimage.minimum_filter(
        ndimage.uniform_filter(hu, width, axes=(1, 2)) > AIR_HU + 12, 2 * width, axes=(1, 2)
    )
    gas = inside * ramp(hu, -100, -250)
    organs = ramp(canvas.texture(canvas.everywhere(), 3) + rng.uniform(0, 1.5), 0, 0.15)
    return hu + gas * (-100 + rng.uniform(130, 160) * organs - hu)


def _enhancement(canvas: Canvas, hu: Floats, skeleton: Floats) -> Floats:
    """Iodine in the shapes of the patient's own organs, muscles and vessels, and in smooth patches."""
    rng, whole = canvas.rng, canvas.everywhere()
    if rng.random() < 0.15:
        return np.zeros_like(hu)
    organ = np.clip((hu - _ORGAN_HU[0]) / (_ORGAN_HU[1] - _ORGAN_HU[0]), 0, 1) * (1 - skeleton)
    organ += np.clip((-hu - 300) / 200, 0, 1) * rng.random()
    width = 2 * round(rng.uniform(1, 4) / canvas.pixel_mm) + 1
    parts, count = ndimage.label(ndimage.minimum_filter(organ > 0.8, (1, width, width)))
    levels = rng.choice([0, 3, 7, 16], count + 1, p=(0.3, 0.35, 0.25, 0.1)) * rng.random(count + 1)
    levels[0] = 0
    by_organ = ndimage.maximum_filter(levels.astype(np.float32)[parts], (1, width + 2, width + 2))
    patches = rng.uniform(0, 5) * np.clip(0.5 + log_uniform(rng, 0.2, 4) * (canvas.texture(whole, 3) - 0.5), 0, 1)
    has_patches = rng.random() < 0.5
    iodine = ndimage.gaussian_filter(by_organ + (patches if has_patches else np.zeros_like(patches)), 0.7, axes=(1, 2))
    return organ * iodine + skeleton * rng.uniform(0, 1)
