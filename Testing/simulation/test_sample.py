import numpy as np
import pytest
import SimpleITK as sitk

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.simulation.sample import sample_exam


@pytest.fixture(scope="module")
def an_exam():
    return sample_exam(128)


def distances_mm(image, point):
    x, y, z = (
        origin + step * np.arange(size) - place
        for origin, step, size, place in zip(image.GetOrigin(), image.GetSpacing(), image.GetSize(), point, strict=True)
    )
    return np.sqrt(x**2 + y[:, None] ** 2 + z[:, None, None] ** 2)


def mean_in(image, finding, phase):
    return sitk.GetArrayFromImage(image)[
        distances_mm(image, finding.centre_mm[phase]) < 0.3 * finding.diameter_mm
    ].mean()


@pytest.mark.parametrize("phase", ["Arterial", "Venous"])
def test_the_default_method_reads_each_finding(an_exam, phase):
    maps = decompose(*an_exam.phases[phase])
    assert maps.calibration.energies == an_exam.energies
    for finding in an_exam.findings:
        assert mean_in(maps.iodine, finding, phase) == pytest.approx(finding.iodine[phase], abs=0.3), finding.name
    assert mean_in(maps.virtual_non_contrast(), an_exam.finding("Hyperdense cyst"), phase) == pytest.approx(80, abs=5)
    assert mean_in(maps.ha, an_exam.finding("Stone"), phase) > 400


def test_the_stone_is_a_ball_that_moves_with_the_breath(an_exam):
    stone = an_exam.finding("Stone")
    assert 3 < np.linalg.norm(np.subtract(*stone.centre_mm.values())) < 6
    for phase, (_, high) in an_exam.phases.items():
        near = distances_mm(high, stone.centre_mm[phase]) < stone.diameter_mm
        dense = np.argwhere(near & (sitk.GetArrayFromImage(high) > 250))[:, ::-1]
        centre = high.TransformContinuousIndexToPhysicalPoint(dense.mean(axis=0).tolist())
        assert centre == pytest.approx(stone.centre_mm[phase], abs=1)
        assert len(dense) * np.prod(high.GetSpacing()) == pytest.approx(np.pi / 6 * stone.diameter_mm**3, rel=0.35)
