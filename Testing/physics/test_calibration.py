import csv
import json

import numpy as np
import pytest

from MaterialDecompositionLib import Calibration, DecompositionError
from MaterialDecompositionLib.physics.energy import Monoenergetic, Tube, parse_energy
from Testing.support.paths import STORED


@pytest.mark.parametrize(
    ("text", "energy"),
    [
        ("70keV", Monoenergetic(70)),
        (" 62.5 KEV ", Monoenergetic(62.5)),
        ("sn 140 kVp", Tube(140, tin=True)),
        ("150kV Sn", Tube(150, tin=True)),
        ("140kV[25\u201365]", Tube(140, bin_kev=(25, 65))),
    ],
)
def test_energies_are_read_as_people_type_them(text, energy):
    assert parse_energy(text) == energy == parse_energy(str(energy))


@pytest.mark.parametrize("text", ["80", "39keV", "201keV", "60kV", "160kV", "140kV[65-25]", "100kV[100-140]", ""])
def test_impossible_energies_are_refused(text):
    with pytest.raises(DecompositionError):
        parse_energy(text)


@pytest.mark.parametrize("energies", [("80kV", "140kV"), ("40keV", "70keV")])
def test_physics_gives_the_iodine_slopes_measured_on_a_real_scanner(real_data, energies):
    with (real_data / "tables" / "ge-apex-inserts.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["element"] == "I"]
    points = [[(float(r["nominal_mg_ml"]), float(r["mean_hu"])) for r in rows if r["energy"] == e] for e in energies]
    measured = [np.polyfit(*np.transpose(line), 1)[0] for line in points]
    assert Calibration.for_energies(*energies, diameter_mm=330).iodine == pytest.approx(measured, rel=0.03)


def test_a_larger_body_and_tin_both_harden_the_beam():
    small, large = (Calibration.for_energies("80kV", "140kV", diameter_mm=size) for size in (200, 330))
    assert 0.87 < large.iodine[0] / small.iodine[0] < 0.94
    assert Calibration.for_energies("80kV", "Sn140kV", diameter_mm=330).iodine[1] < 0.75 * large.iodine[1]


def test_voltages_between_those_tabulated_lie_between_them():
    slopes = [Calibration.for_energies("80kV", f"{kv}kV").iodine[1] for kv in (130, 133, 135)]
    assert slopes[0] > slopes[1] > slopes[2]


def test_water_and_air_have_fixed_places_in_the_equivalent_basis():
    calibration = Calibration(iodine=(34, 16), ha=(1.6, 1), water=(26, -5))
    pairs = np.array([[26, -1000, 26 + 34], [-5, -1000, -5 + 16]], np.float32)
    assert calibration.equivalents(pairs) == pytest.approx(np.array([[0, 0, 1], [0, -1000, 0]]), abs=1e-3)


@pytest.mark.parametrize("iodine", [(34,), (34, float("nan")), ("34", "16"), (-3, 2), None])
def test_bad_numbers_are_refused(iodine):
    with pytest.raises(DecompositionError):
        Calibration(iodine=iodine, ha=(1.6, 1))


def test_a_saved_calibration_is_not_overwritten_unasked_and_loads_whole(tmp_path):
    calibration = Calibration.for_energies("100kV", "Sn140kV")
    calibration.save(tmp_path / "c.json")
    with pytest.raises(DecompositionError, match="already exists"):
        Calibration.for_energies("40keV", "70keV").save(tmp_path / "c.json")
    assert Calibration.load(tmp_path / "c.json") == calibration


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_file_opens_however_an_editor_saved_it(tmp_path, encoding):
    (tmp_path / "c.json").write_text((STORED / "calibration-1.json").read_text(), encoding=encoding)
    expected = {"iodine": (34, 15.9), "ha": (1.58, 1.01), "water": (1.4, -5.5), "energies": ("80kV", "140kV")}
    assert Calibration.load(tmp_path / "c.json") == Calibration(**expected, diameter_mm=330, scanner="Test scanner")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version is 2"),
        ({"watr": [0, 0]}, "watr"),
        ({"ha": 3}, "ha must be two"),
        ({"diameter_mm": float("nan")}, "diameter_mm of nan"),
        ({"diameter_mm": -330}, "outside 10 to 700"),
        ({"energies": ["80kV"]}, "not a list of two"),
        ({"source": None}, "not a text"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(tmp_path, change, cause):
    (tmp_path / "c.json").write_text(json.dumps(json.loads((STORED / "calibration-1.json").read_text()) | change))
    with pytest.raises(DecompositionError, match=cause):
        Calibration.load(tmp_path / "c.json")


def test_a_calibration_of_release_0_2_0_opens():
    calibration = Calibration.load(STORED / "calibration-0.2.0.json")
    assert (calibration.energies, calibration.source) == (("90kV", "Sn150kV"), "phantom")
