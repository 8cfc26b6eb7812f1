import numpy as np
import pytest
import SimpleITK as sitk

from MaterialDecompositionLib import decompose
from MaterialDecompositionLib.core.quantities import (
    ECV,
    ELECTRON_DENSITY,
    IODINE,
    MIXED,
    UNCERTAINTY,
    URATE,
    VIRTUAL_NON_CONTRAST,
)
from MaterialDecompositionLib.measuring import slabs
from MaterialDecompositionLib.measuring.figures import Figures, Statistics, figures_of, figures_of_each, with_blood
from MaterialDecompositionLib.measuring.readout import Cell, Readout
from MaterialDecompositionLib.reading.regions import NOWHERE, Region
from Testing.support.painted import CALIBRATION, HA_AT, IODINE_AT, WATER_AT, as_volume, disc, painted_hu


def figures(iodine, uncertainty=0.28, name="Mass", more=None, **fields):
    means = {IODINE: iodine, MIXED: 65.2, VIRTUAL_NON_CONTRAST: 42.6, UNCERTAINTY: uncertainty} | (more or {})
    maps = {quantity: Statistics(mean, 0.02, mean, mean, mean) for quantity, mean in means.items() if mean is not None}
    return Figures(name, "context-net", 100, 0, 0.01, maps, **fields)


def region(centre):
    return Region("ROI", np.s_[0:4, 0:56, 0:64], np.broadcast_to(disc(centre, 3), (4, 56, 64)))


AORTA = figures(4.5, name="Aorta")


@pytest.mark.parametrize(
    ("measured", "iodine", "percent"),
    [
        (figures(0.81), "0.8 ± 0.3", Cell("18")),
        (figures(0.1), "< 0.3", Cell(why_blank="its iodine cannot be told from none")),
        (figures(0.5, 0.9), "0.5 ± 0.9", Cell(why_blank="its iodine cannot be told from none")),
        (figures(0.0, 1.7, other_iodine=3.04), "0.0 or 3.0", Cell(why_blank="two readings of its iodine are possible")),
        (figures(-0.02, None), "0.0", Cell("0")),
        (figures(0.0, 0.02, is_outdated=True), "0.0", Cell("0")),
    ],
)
def test_iodine_is_never_told_as_surer_than_it_is(measured, iodine, percent):
    assert (Readout(measured, AORTA).iodine.text, Readout(measured, AORTA).percent) == (iodine, percent)


@pytest.mark.parametrize("reference", [figures(0.4), figures(0.7, 0.9), figures(3, other_iodine=0)])
def test_a_doubtful_reference_gives_no_percentage(reference):
    assert "reference" in Readout(figures(2), reference).percent.why_blank
    assert Readout(figures(2), reference).row()["Iodine / reference"] is None


def test_the_sentence_reports_the_figures_and_any_warning():
    assert Readout(figures(0.81), AORTA, "Venous").sentence == (
        "Mass, venous: 65 HU, VNC 43 HU, iodine 0.8 ± 0.3 mg/mL, 18 % of aorta"
    )
    assert Readout(AORTA, AORTA).sentence == "Aorta: 65 HU, VNC 43 HU, iodine 4.5 ± 0.3 mg/mL"
    assert "iodine 0.0 or 3.0 mg/mL (two readings are possible" in Readout(figures(0, other_iodine=3), AORTA).sentence


def test_each_map_has_its_own_decimals_and_a_blank_says_why():
    readout = Readout(figures(1, more={ELECTRON_DENSITY: 1.0421}))
    assert readout.cell(ELECTRON_DENSITY).text == "1.042"
    assert readout.cell(URATE).why_blank == "context-net has no such map"


@pytest.mark.parametrize("method", ["context-net", "ls-md"])
def test_many_regions_read_as_each_does_alone(method):
    measurement = decompose(*map(as_volume, painted_hu(noise_hu=5)), method=method, calibration=CALIBRATION).measurement
    regions = [region(IODINE_AT), region(HA_AT), Region("empty", NOWHERE, np.zeros((0, 0, 0), bool))]
    together = figures_of_each(regions, measurement, ["z-effective"])
    assert together == [figures_of(one, measurement, ["z-effective"]) for one in regions]
    assert together[0].mean(VIRTUAL_NON_CONTRAST) == pytest.approx(0, abs=8)
    assert Readout(together[2]).sentence == "empty: no reading (empty)"


@pytest.mark.parametrize(("method", "axes"), [("context-net", (0, 1, 2)), ("ls-md", (0, 1, 2)), ("ls-md", (2, 0, 1))])
def test_regions_read_the_same_a_few_slices_at_a_time(monkeypatch, method, axes):
    pair = [sitk.PermuteAxes(as_volume(hu), axes) for hu in painted_hu(noise_hu=5)]
    measurement = decompose(*pair, method=method, calibration=CALIBRATION).measurement
    order = [2 - axis for axis in axes[::-1]]
    boxes = [
        np.s_[0:4, 5:50, 9:60],
        np.s_[1:4, 20:30, 20:30],
        np.s_[3:4, 20:30, 20:30],
        np.s_[0:2, 9:40, 9:30],
        NOWHERE,
    ]
    mask = np.random.default_rng(0).random((4, 56, 64)) > 0.5
    regions = [Region("ROI", tuple(box[axis] for axis in order), mask[box].transpose(order)) for box in boxes]
    at_once = figures_of_each(regions, measurement, ["z-effective"])
    monkeypatch.setattr(slabs, "_VOXELS_AT_ONCE", 3 * 56 * 64)
    in_slabs = figures_of_each(regions, measurement, ["z-effective"])
    assert [one.row() for one in in_slabs] == [pytest.approx(one.row()) for one in at_once]
    assert [one.voxels + one.invalid_voxels for one in in_slabs] == [mask[box].sum() for box in boxes]


def test_a_linear_method_is_flagged_in_a_dense_cyst_and_not_in_a_rod():
    hu = painted_hu(noise_hu=5)
    hu[:, :, disc(WATER_AT, 7)] += np.int16([85, 78])[:, None, None]
    measurement = decompose(*map(as_volume, hu), method="ls-md", calibration=CALIBRATION).measurement
    cyst, rod = figures_of_each([region(WATER_AT), region(IODINE_AT)], measurement)
    assert cyst.mean(IODINE) < -2
    assert "biased here, where the two images show 0." in cyst.warning
    assert rod.warning == ""


def test_the_extracellular_volume_does_not_inherit_a_linear_methods_bias_in_blood():
    hu = painted_hu(noise_hu=3, iodine=3)
    hu[:, :, disc(IODINE_AT, 9)] += np.int16([58, 51])[:, None, None]
    measurement = decompose(*map(as_volume, hu), method="ls-md", calibration=CALIBRATION).measurement
    blood = figures_of(region(IODINE_AT), measurement)
    assert blood.mean(IODINE) < 3
    parameters = with_blood({"haematocrit": 0.4}, blood)
    assert figures_of(region(IODINE_AT), measurement, ["ecv"], parameters).mean(ECV) == pytest.approx(60, abs=1)
