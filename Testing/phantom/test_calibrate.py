import csv
import re

import pytest

from MaterialDecompositionLib import Calibration, DecompositionError, calibrate, decompose
from MaterialDecompositionLib.phantom.fit import fit_inserts
from MaterialDecompositionLib.phantom.inserts import Insert, content_of
from MaterialDecompositionLib.reading.regions import NOWHERE, Region
from Testing.support.dicom import save, study_slices, write_study
from Testing.support.painted import painted_hu
from Testing.support.site import TRUE, phantom_hu, write_phantom


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *(
            ("Iodine 5", "iodine 5"),
            ("I_2.5", "iodine 2.5"),
            ("iodine 2,5 mg/mL", "iodine 2.5"),
            ("10 mgI/cc iodine", "iodine 10"),
        ),
        *(
            ("HA200 (left)", "HA 200"),
            ("iodine 5 (10 mm)", "iodine 5"),
            ("iodine 5 (mg/mL)", "iodine 5"),
            ("Water_I", "water"),
            ("Ca_50", "calcium 50"),
            ("Solid Water", "water"),
            ("iodine 0", "water"),
            ("body", "None"),
        ),
    ],
)
def test_segment_names_are_read_as_people_type_them(name, expected):
    assert str(content_of(name)) == expected


@pytest.mark.parametrize(
    "name", ["HA 1,000", "iodine 5 %", "iodine -5", "HA 200 (mg/g)", "iodine 5 (mM)", "water (iodine 5)", "water I5"]
)
def test_an_ambiguous_name_is_refused(name):
    with pytest.raises(DecompositionError, match=re.escape(name)):
        content_of(name)


def test_the_fit_finds_the_slopes_and_waters_offset(tmp_path, command):
    assert "iodine 20" in command(
        "calibrate", *write_phantom(tmp_path), "--out", tmp_path / "c.json", "--plot", tmp_path / "c.html"
    )
    fitted = Calibration.load(tmp_path / "c.json")
    assert (*fitted.iodine, *fitted.ha) == pytest.approx((*TRUE.iodine, *TRUE.ha), rel=0.01)
    assert fitted.water == pytest.approx(TRUE.water, abs=1)
    assert "Residuals: iodine" in (tmp_path / "c.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("iodine 5", "iodine 7.5"),
        ("iodine 20", "iodine 25"),
        ("HA 200", "HA 300"),
        ("HA 400", "iodine 18"),
        ("iodine 10", "HA 250"),
    ],
)
def test_a_mislabelled_insert_is_pointed_out_and_nothing_is_saved(tmp_path, command, right, wrong):
    error = command(
        "calibrate", *write_phantom(tmp_path, renamed={right: wrong}), "--out", tmp_path / "c.json", fails=True
    )
    assert error.endswith(f"concentration of '{wrong}'.")
    assert not (tmp_path / "c.json").exists()


@pytest.mark.parametrize("energies", [("80kV", "140kV"), ("40keV", "70keV")])
def test_real_measurements_with_calcium_rods_fit_without_suspects(real_data, energies):
    with (real_data / "tables" / "ge-apex-inserts.csv").open() as file:
        hu = {(row["energy"], row["insert"]): float(row["mean_hu"]) for row in csv.DictReader(file)}
    inserts = [
        Insert(
            Region(name, NOWHERE, None),
            content_of(name) or content_of("water"),
            tuple(hu[energy, name] for energy in energies),
        )
        for first, name in hu
        if first == energies[0]
    ]
    fit, physics = fit_inserts(inserts, energies, 330), Calibration.for_energies(*energies, diameter_mm=330)
    assert fit.suspects == []
    assert fit.calibration.iodine == pytest.approx(physics.iodine, rel=0.04)
    assert fit.calibration.ha == pytest.approx(physics.ha, rel=0.12)


def test_slopes_that_the_energies_cannot_give_are_refused(tmp_path):
    with pytest.raises(DecompositionError, match="contradict"):
        calibrate(*write_phantom(tmp_path), energies=("40keV", "140keV"))


def test_a_saved_calibration_is_picked_for_its_scanner_and_carried_to_the_bodys_size(tmp_path, command):
    names = ("DE A_80kV", "DE B_140kV")
    for name, series in zip(("low", "high"), study_slices(phantom_hu(), names), strict=True):
        save(tmp_path / name, series)
    command("calibrate", tmp_path / "low", tmp_path / "high", write_phantom(tmp_path)[2], "--out", tmp_path / "c.json")
    assert decompose(tmp_path / "low", tmp_path / "high", method="ls-md").calibration == Calibration.load(
        tmp_path / "c.json"
    )

    def calibration_of(name, **tags):
        return decompose(
            write_study(tmp_path / name, painted_hu(TRUE), names=names, **tags), method="ls-md"
        ).calibration

    small = calibration_of("small")
    assert small.source.startswith("phantom")
    assert small.iodine[0] > 1.1 * TRUE.iodine[0]
    assert calibration_of("other", DeviceSerialNumber="2").source.startswith("physics")
