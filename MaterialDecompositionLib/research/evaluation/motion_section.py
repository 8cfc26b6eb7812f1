"""What motion between two scans leaves in the maps, and where carried ROIs land."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.arrays import Floats
from ...core.grid import Grid, voxels
from ...decomposition.job import decompose
from ...decomposition.result import Maps
from ...motion.carrying import Carrier, NotPlacedError
from ...motion.resampling import Spline
from ...reading.regions import Region
from ...reporting.page import Page
from .breathing import CALIBRATION, Body, Motion, still
from .real_anatomy import RealAnatomy

Figures = Iterator[tuple[str, str]]

_PATIENTS = {"abdomen-portal-hcc-048": slice(20, 84), "chest-plain-lidc-0314": slice(0, 80)}
"""Neither they nor the unenhanced abdomen were used to choose the registration's settings."""
_SEED = 100
_LESIONS, _LESION_MM, _LESION_MG_ML = 10, 10.0, 3.0
_WRONG_MG_ML = 2.0
_JOLT_SLICES, _JOLT_MM = 4, 6.0
_CARRIED, _CARRIED_IN_BONE, _ROI_MM, _CARRIED_DEPTH_MM = 30, 10, 12.0, 15.0
_SLIGHT_DEPTH_MM = 7.0
_ELSEWHERE_MM, _TURNED_DEGREES = np.array([-60.0, 35.0, 500.0]), (-3, 2, -4)
_OTHER_VOXEL_MM = np.array([1.4, 1.4, 2.0])


def motion(page: Page, data: Path | None) -> None:
    """Needs the real patients in `data`."""
    if data is None:
        return
    bodies = {"unenhanced abdomen, enhanced": Body(RealAnatomy.load(data / "anatomy", 30))}
    bodies |= {name: Body.load(data / "patients", name, slices) for name, slices in _PATIENTS.items()}
    page.heading("Motion")
    page.text("Real anatomy at 80 and 140 kV, with simulated materials, noise and motion. Iodine is in mg/mL.")
    _table(page, bodies, _aligned)
    page.text(f"ROIs carried from an enhanced scan to an unenhanced one after {_CARRIED_DEPTH_MM:g} mm of breathing.")
    _table(page, bodies, _carried)


def _table(page: Page, bodies: dict[str, Body], measure: Callable[[Body], Figures]) -> None:
    rows = defaultdict(list)
    for body in bodies.values():
        for name, figure in measure(body):
            rows[name].append(figure)
    page.table(["Figure", *bodies], ([name, *figures] for name, figures in rows.items()))


def _motions(body: Body) -> dict[str, Motion]:
    half_pixel = np.array([0.5, 0.5, 0]) * body.grid.spacing
    first = body.grid.size[2] // 2 - _JOLT_SLICES // 2

    def jolt(points: Floats) -> Floats:
        slices = np.rint(body.grid.indices(points)[..., 2:]) - first
        return points + np.array([_JOLT_MM, 0, 0]) * ((slices >= 0) & (slices < _JOLT_SLICES))

    return {
        "still": still,
        "half a pixel": lambda points: points + half_pixel,
        "6 mm of breathing": body.breathing(6, _SEED),
        "a 6 mm jolt of 4 slices": jolt,
        "10 mm of breathing": body.breathing(10, _SEED + 1),
        "10 mm of sliding": body.sliding(body.breathing(10, _SEED + 2)),
    }


def _aligned(body: Body) -> Figures:
    lesions = [body.ball(place, _LESION_MM) for place in body.places_in_organs(_LESIONS, _SEED)]
    body = body.with_lesions(lesions, _LESION_MG_ML)
    low, tissue, truth = body.scan(0, seed=_SEED), body.tissue, body.anatomy.materials["iodine"]
    bone, soft = body.anatomy.regions["skeleton"], tissue & (body.anatomy.materials["ha"] == 0)
    yield "an ideal reader of the still pair: lesions' worst error", f"{_due_to_noise(body, lesions):.2f}"
    for name, moved in _motions(body).items():
        maps = decompose(low, body.scan(1, moved, seed=_SEED))
        assert maps.iodine_uncertainty is not None
        iodine, valid = voxels(maps.iodine), voxels(maps.valid) > 0
        errors = iodine - truth
        is_covered = np.abs(errors) <= 2 * voxels(maps.iodine_uncertainty)
        misses = np.abs([lesion.values(errors).mean() for lesion in lesions if lesion.values(valid).all()])
        yield f"{name}: iodine in valid bone", f"{iodine[bone & valid].mean():.2f}"
        yield f"{name}: valid share of the body", f"{valid[tissue].mean():.1%}"
        yield f"{name}: valid soft tissue off by over 2", f"{np.mean(np.abs(errors[soft & valid]) > _WRONG_MG_ML):.2%}"
        yield f"{name}: truth within two uncertainties", f"{is_covered[soft & valid].mean():.1%}"
        yield f"{name}: valid lesions", f"{len(misses)} of {len(lesions)}"
        yield f"{name}: lesions' mean error", f"{misses.mean():.2f}"
        yield f"{name}: lesions' worst error", f"{misses.max():.2f}"
        if maps.transform:
            yield f"{name}: worst part of that due to motion", f"{_due_to_motion(body, moved, maps, lesions):.2f}"


def _due_to_noise(body: Body, lesions: list[Region]) -> float:
    """The worst error of a reader who averages the pair over each lesion, and knows the tissue and the calibration."""
    low_hu, high_hu = (voxels(body.scan(side, seed=_SEED)) - voxels(body.scan(side, seed=None)) for side in (0, 1))
    return _worst_mg_ml(low_hu - high_hu, lesions)


def _due_to_motion(body: Body, moved: Motion, maps: Maps, lesions: list[Region]) -> float:
    """The motion that was found in the noisy pair, applied to a high image without noise."""
    assert maps.pair is not None
    corrected = Spline(body.scan(1, moved, seed=None)).on(body.grid, maps.pair.alignment.field)
    change_hu = voxels(corrected) - voxels(body.scan(1, seed=None))
    valid = [lesion for lesion in lesions if lesion.values(voxels(maps.valid)).all()]
    return _worst_mg_ml(change_hu, valid)


def _worst_mg_ml(change_hu: Floats, lesions: list[Region]) -> float:
    """The most iodine that this change in the difference of the two images adds to a lesion, or takes from it."""
    return max(abs(lesion.values(change_hu).mean()) for lesion in lesions) / abs(np.diff(CALIBRATION.iodine)[0])


def _carried(body: Body) -> Figures:
    places = body.places_in_organs(_CARRIED, _SEED)
    enhanced = body.with_lesions([body.ball(place, _LESION_MM) for place in places[::2]], _LESION_MG_ML)
    source, unenhanced = enhanced.scan(0, seed=_SEED), body.with_iodine(np.zeros(1))
    size = np.array(body.grid.size) * body.grid.spacing // _OTHER_VOXEL_MM
    grid = Grid.from_steps(tuple(size.astype(int).tolist()), _ELSEWHERE_MM + body.grid.origin, np.diag(_OTHER_VOXEL_MM))
    breath = body.breathing(_CARRIED_DEPTH_MM, _SEED + 3)
    slight = body.sliding(body.breathing(_SLIGHT_DEPTH_MM, _SEED + 4))
    motions = {"smooth": breath, "sliding": body.sliding(breath), f"only {_SLIGHT_DEPTH_MM:g} mm of sliding": slight}
    for name, moved in motions.items():
        repositioned = _repositioned(body, moved)
        carrier, points = Carrier(source, unenhanced.scan(1, repositioned, grid, seed=_SEED)), grid.all_points()
        at_rest = repositioned(points)
        yield from _landings(f"{name}, soft tissue", carrier, body, places, at_rest)
        yield from _landings(f"{name}, bone", carrier, body, body.places_in_bone(_CARRIED_IN_BONE, _SEED), at_rest)


def _landings(name: str, carrier: Carrier, body: Body, places: Floats, at_rest: Floats) -> Figures:
    """`at_rest` is where the tissue in each of the target's voxels lies in the source."""
    misses_mm = []
    for place in places:
        with suppress(NotPlacedError):
            region = carrier.carry(body.ball(place, _ROI_MM))
            misses_mm.append(np.linalg.norm(region.values(at_rest).mean(axis=0) - place))
    yield f"{name}: placed", f"{len(misses_mm)} of {len(places)}"
    yield f"{name}: placed more than 3 mm off", str(np.count_nonzero(np.array(misses_mm) > 3))
    yield f"{name}: median miss, mm", f"{np.median(misses_mm):.1f}" if misses_mm else ""
    yield f"{name}: worst miss, mm", f"{max(misses_mm):.1f}" if misses_mm else ""


def _repositioned(body: Body, moved: Motion) -> Motion:
    """The patient also lies a little turned, and in another frame of reference."""
    middle, turn = body.grid.corners.mean(axis=0), Rotation.from_euler("xyz", _TURNED_DEGREES, degrees=True).as_matrix()
    return lambda points: moved((points - _ELSEWHERE_MM - middle) @ turn + middle)
