"""Shifts and turns, found by SimpleITK: to lay one scan roughly over another, or in place of a field."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.grid import Grid, voxels
from .field import Field
from .progress import OnShare
from .registration import FEWEST_SLICES, along_patient, at_level, edges, edges_of_both, in_tissue

_SEARCH_MM, _RIGID_MM = 9.0, 6.0
_LEAST_OVERLAP = 0.3
"""Of the greatest that the two volumes can have."""
_AS_GOOD = 0.03
"""A difference in correlation that means nothing."""
_FEWEST_LANDMARKS = 10
_ROUNDS, _ITERATIONS = 2, 60
_CLEAR_EDGE, _SMOOTHING_VOXELS = 0.2, 0.7
_LEVER_SHARE = 1 / 6
"""A turn counts as the shift that it gives at this share of the body's width from its middle."""
_RIGID_SAMPLES = 12_000


def placed(fixed: sitk.Image, moving: sitk.Image) -> sitk.Transform:
    """The rigid motion between two `shrunk` volumes: the best of all shifts, then refined and turned."""
    shift = _best_shift(_edge_image(fixed, _SEARCH_MM), _edge_image(moving, _SEARCH_MM))
    images = _edge_image(fixed, _RIGID_MM), _edge_image(moving, _RIGID_MM)
    rigid = sitk.Euler3DTransform(Grid.of(images[0]).corners.mean(axis=0).tolist(), 0, 0, 0, shift)
    return (
        rigid if min(images[0].GetDepth(), images[1].GetDepth()) < FEWEST_SLICES else _fitted(*images, rigid, _RIGID_MM)
    )


def rigid_near(fixed: sitk.Image, moving: sitk.Image, field: Field, voxel_mm: float, report: OnShare) -> Field | None:
    """The best rigid motion, starting from the one nearest to the field. None if there is hardly any tissue."""
    points = field.grid.all_points()[in_tissue(fixed, field)]
    if len(points) < _FEWEST_LANDMARKS:
        return None
    landmarks = (one.ravel().tolist() for one in (points, points + field.at(points)))
    rigid = Field.sampled(sitk.LandmarkBasedTransformInitializer(sitk.VersorRigid3DTransform(), *landmarks), field.grid)
    coarse, other = at_level(fixed, moving, voxel_mm)
    grid = Grid.of(coarse)
    for done in range(_ROUNDS):
        report(done / _ROUNDS)
        first, second, _ = edges_of_both(coarse, other, rigid)
        smooth, moved = [
            grid.place(sitk.GetImageFromArray(ndimage.gaussian_filter(one, _SMOOTHING_VOXELS)))
            for one in (first, second)
        ]
        step = _fitted(smooth, moved, sitk.Euler3DTransform(grid.corners.mean(axis=0).tolist()), voxel_mm)
        rigid = rigid.after(Field.sampled(step, field.grid))
    return rigid


def _fitted(fixed: sitk.Image, moving: sitk.Image, start: sitk.Transform, voxel_mm: float) -> sitk.Transform:
    """Of two images of edges. A thin volume is moved only within its slices."""
    at_edges = sitk.Abs(fixed) > _CLEAR_EDGE
    if not (count := np.count_nonzero(voxels(at_edges))):
        return start
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsCorrelation()
    method.SetMetricFixedMask(at_edges)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(_RIGID_SAMPLES / count, 1), seed=1)
    method.MetricUseFixedImageGradientFilterOff()
    method.MetricUseMovingImageGradientFilterOff()
    method.SetOptimizerAsRegularStepGradientDescent(
        learningRate=voxel_mm / 3,
        minStep=voxel_mm / 500,
        numberOfIterations=_ITERATIONS,
        relaxationFactor=0.8,
        # ITK divides by the gradient's length, which is 0 between equal images.
        gradientMagnitudeTolerance=np.finfo(float).tiny,
    )
    radius_mm = float(np.ptp(Grid.of(fixed).corners, axis=0).max()) * _LEVER_SHARE
    method.SetOptimizerScales([radius_mm**2] * 3 + [1] * 3)
    method.SetInitialTransform(start, inPlace=False)
    # Sums over several threads come out in any order, and so would the last digits.
    method.SetNumberOfWorkUnits(1)
    try:
        return method.Execute(fixed, moving)
    except RuntimeError:
        # ITK gives up when the volumes no longer overlap. Whoever judges the start will find it wanting.
        return start


def _edge_image(image: sitk.Image, voxel_mm: float) -> sitk.Image:
    """The body's edges in cubic voxels along the patient's axes."""
    coarse = along_patient(image, voxel_mm)
    hu = voxels(coarse)
    return Grid.of(coarse).place(sitk.GetImageFromArray(edges(hu, ~np.isnan(hu))))


def _best_shift(fixed: sitk.Image, moving: sitk.Image) -> list[float]:
    """Of those that fit about equally well, as along a tube, the one nearest to what the coordinates say."""
    unplaced = (sitk.GetImageFromArray(voxels(image)) for image in (fixed, moving))
    scores = voxels(sitk.FFTNormalizedCorrelation(*unplaced, 0, _LEAST_OVERLAP))
    lags = np.argwhere(scores >= scores.max() - _AS_GOOD)[:, ::-1] - (np.array(moving.GetSize()) - 1)
    shifts = moving.GetOrigin() - Grid.of(fixed).points(lags)
    shortest = shifts[np.linalg.norm(shifts, axis=1).argmin()]
    return np.where(np.abs(shortest) < _SEARCH_MM, 0.0, shortest).tolist()
