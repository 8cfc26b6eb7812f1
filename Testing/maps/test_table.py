"""A map is a function and a row, and every interface takes it from there."""

import csv

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import slicer

from MaterialDecompositionLib import DecompositionError, batch, decompose
from MaterialDecompositionLib.core.grid import voxels
from MaterialDecompositionLib.core.quantities import Quantity
from MaterialDecompositionLib.maps.table import MAPS, Map, register, request
from MaterialDecompositionLib.methods.table import METHODS
from MaterialDecompositionLib.reading.regions import read_regions
from Testing.support.dicom import write_study
from Testing.support.nodes import load, rows_of, segment, use
from Testing.support.painted import (
    CALIBRATION,
    HA_AT,
    IODINE_AT,
    as_volume,
    disc,
    mean,
    painted_pair,
    write_segmentation,
)


@pytest.fixture
def a_new_map():
    """Iodine in mmol/L. Returns the slices that it was computed for."""
    computed = []

    def compute(measured, *, per_mg):
        computed.append(measured.index)
        return measured.densities.iodine * np.float32(per_mg)

    register(Map(Quantity("molar", "Molar iodine", "mmol/L", (0, 100), 0.01), compute, {"per_mg": 8.0}))
    yield computed
    del MAPS["molar"]


def test_a_map_is_computed_only_when_it_is_asked_for(a_new_map):
    maps = decompose(*painted_pair(), calibration=CALIBRATION)
    assert maps.iodine and not a_new_map
    assert mean(maps.derived("molar", per_mg=2), IODINE_AT) == pytest.approx(20, rel=0.01)


@pytest.mark.parametrize("format", ["nrrd", "dicom", "parametric-map"])
def test_a_new_map_is_in_the_command_line_and_the_export(a_new_map, tmp_path, command, format):
    out = command(
        "decompose", write_study(tmp_path / "study"), "--out", tmp_path / "out", "--maps", "molar", "--format", format
    )
    assert "molar" in out
    if format == "nrrd":
        assert mean(sitk.ReadImage(tmp_path / "out" / "molar.nrrd"), IODINE_AT) == pytest.approx(80, rel=0.01)
    else:
        assert "Molar iodine [mmol/L]" in pydicom.dcmread(min((tmp_path / "out" / "molar").iterdir())).SeriesDescription


def test_a_new_map_is_in_a_batch_with_the_panels_figures(a_new_map, a_logic, tmp_path):
    (tmp_path / "rois").mkdir()
    write_segmentation(tmp_path / "rois" / "a.seg.nrrd", painted_pair()[0], {"rod": disc(IODINE_AT, 3)})
    batch([write_study(tmp_path / "a")], tmp_path / "out", segmentations=tmp_path / "rois", maps=["molar"])
    (row,) = csv.DictReader((tmp_path / "out" / "results.csv").read_text(encoding="utf-8-sig").splitlines())
    assert float(row["Molar iodine mean [mmol/L]"]) == pytest.approx(8 * 11.5, rel=0.01)
    assert (tmp_path / "out" / "a" / "molar.nrrd").exists()

    nodes = a_logic.decompose(*load(np.array([voxels(image) for image in painted_pair()])))
    (ours,) = rows_of(a_logic.statistics(nodes, segment(nodes.low, {"rod": disc(IODINE_AT, 3)}), maps=["molar"]))
    figures = [name for name in ours if name.endswith(("/mL]", "/L]")) and row[name]]
    assert len(figures) > 20
    assert [ours[name] for name in figures] == pytest.approx([float(row[name]) for name in figures], rel=1e-5, abs=1e-5)


def test_a_new_map_is_in_the_panels_views_and_table(a_new_map, a_user):
    load()
    use(a_user, {"rod": disc(IODINE_AT, 3)})
    a_user.click("decomposeButton")
    a_user.choose("columnsBox", "Molar iodine")
    assert float(a_user.table()[0]["Molar iodine"]) == pytest.approx(8 * 11.5, rel=0.02)
    a_user.choose("mapBox4", "Molar iodine")
    shown = a_user.shown("Yellow")[0]
    assert slicer.util.arrayFromVolume(shown)[0][IODINE_AT[::-1]] == pytest.approx(80, rel=0.02)


@pytest.mark.parametrize("method", METHODS)
def test_all_maps_are_finite_for_every_method(method, tmp_path, command):
    command(
        "decompose", write_study(tmp_path / "study"), "--method", method, "--maps", "all", "--out", tmp_path / "out"
    )
    written = {path.stem: voxels(sitk.ReadImage(path)) for path in (tmp_path / "out").glob("*.nrrd")}
    assert {"vnc", "mono-70kev", "bone", "water-equivalent"} <= written.keys()
    assert ("other-iodine" in written) == (method == "context-net")
    assert all(np.isfinite(values).all() for values in written.values())


@pytest.mark.parametrize(
    ("name", "parameters", "cause"),
    [
        ("zeff", {}, "no map 'zeff'"),
        ("vnc", {"kev": 50}, "no parameter kev"),
        ("mono-20kev", {}, "20 keV"),
        ("iodine-uncertainty", {}, "LS-MD has no map"),
        ("urate", {}, "LS-MD has no map"),
    ],
)
def test_a_map_that_cannot_be_made_is_refused(name, parameters, cause):
    with pytest.raises(DecompositionError, match=cause):
        decompose(*painted_pair(), method="ls-md", calibration=CALIBRATION).derived(name, **parameters)


@pytest.mark.parametrize("centre", [HA_AT, (2, 3), (62, 54)])
def test_a_pointwise_map_is_the_same_in_an_roi_as_in_the_whole_image(centre):
    maps = decompose(*painted_pair(noise_hu=10), calibration=CALIBRATION)
    (region,) = read_regions(as_volume(np.uint8(np.broadcast_to(disc(centre, 5), (4, 56, 64)))), maps.measurement.grid)
    pointwise = [name for name, row in MAPS.items() if row.is_pointwise]
    assert "vnc" in pointwise
    for name in pointwise:
        (values,) = maps.measurement.values([request(name)], region)
        assert values == pytest.approx(region.values(voxels(maps.derived(name))), abs=1e-4)
