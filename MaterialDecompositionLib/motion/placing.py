"""Lays one scan of a patient roughly over another, whatever their coordinates say."""

import numpy as np
import SimpleITK as sitk

from ..core.grid import Grid, voxels
from .registration import FEWEST_SLICES, around_body, blurred, edges

_SEARCH_MM, _RIGID_MM = 9.0, 6.0
_LEAST_OVERLAP = 0.3
"""Of the greatest that the two volumes can have."""
_AS_GOOD = 0.03
"""A difference in correlation that means nothing."""
_RIGID_SAMPLES = 12_000


def placed(fixed: sitk.Image, moving: sitk.Image) -> sitk.Transform:
    """The rigid motion between two `shrunk` volumes: the best of all shifts, then refined and turned."""
    shift = _best_shift(_edge_image(fixed, _SEARCH_MM), _edge_image(moving, _SEARCH_MM))
    images = _edge_image(fixed, _RIGID_MM), _edge_image(moving, _RIGID_MM)
    rigid = sitk.Euler3DTransform(Grid.of(images[0]).corners.mean(axis=0).tolist(), 0, 0, 0, shift)
    if min(*images[0].GetSize(), *images[1].GetSize()) < FEWEST_SLICES:
        return rigid
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsCorrelation()
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(_RIGID_SAMPLES / images[0].GetNumberOfPixels(), 1), seed=1)
    method.SetOptimizerAsRegularStepGradientDescent(
        learningRate=2, minStep=0.05, numberOfIterations=60, relaxationFactor=0.7, gradientMagnitudeTolerance=0
    )
    radius_mm = float(np.ptp(Grid.of(images[0]).corners, axis=0).max()) / 3
    method.SetOptimizerScales([radius_mm**2] * 3 + [1] * 3)
    method.SetInitialTransform(rigid)
    # Sums over several threads come out in any order, and so would the last digits.
    method.SetNumberOfWorkUnits(1)
    method.Execute(*images)
    return rigid


def _edge_image(image: sitk.Image, voxel_mm: float) -> sitk.Image:
    """The body's edges in cubic voxels along the patient's axes."""
    corners = around_body(image).corners
    size = (np.ptp(corners, axis=0) // voxel_mm + 1).astype(int)
    grid = Grid.from_steps(tuple(size.tolist()), corners.min(axis=0), np.eye(3) * voxel_mm)
    hu = voxels(grid.resample(blurred(image, voxel_mm), outside=np.nan))
    return grid.place(sitk.GetImageFromArray(edges(hu, ~np.isnan(hu))))


def _best_shift(fixed: sitk.Image, moving: sitk.Image) -> list[float]:
    """Of those that fit about equally well, as along a tube, the one nearest to what the coordinates say."""
    unplaced = (sitk.GetImageFromArray(voxels(image)) for image in (fixed, moving))
    scores = voxels(sitk.FFTNormalizedCorrelation(*unplaced, 0, _LEAST_OVERLAP))
    lags = np.argwhere(scores >= scores.max() - _AS_GOOD)[:, ::-1] - (np.array(moving.GetSize()) - 1)
    shifts = moving.GetOrigin() - Grid.of(fixed).points(lags)
    shortest = shifts[np.linalg.norm(shifts, axis=1).argmin()]
    return np.where(np.abs(shortest) < _SEARCH_MM, 0.0, shortest).tolist()
