import re

import pydicom
import pytest

from MaterialDecompositionLib import DecompositionError, Maps, PhaseReading, Study, decompose, request, write_referral
from MaterialDecompositionLib.core.quantities import ECV
from Testing.support.dicom import write_study
from Testing.support.painted import IODINE_AT, WATER_AT, disc, painted_pair, write_segmentation
from Testing.support.paths import CHECKOUT
from Testing.support.readings import dciodvfy_errors, export, painted_reading


@pytest.fixture
def a_case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_study(tmp_path / "studies" / "a", names=("venous 50keV", "venous 100keV"))
    (tmp_path / "rois").mkdir()
    masks = {"lesion": disc(IODINE_AT, 3), "water": disc(WATER_AT, 3)}
    write_segmentation(tmp_path / "rois" / "a.seg.nrrd", painted_pair()[0], masks)
    return tmp_path


def test_the_documented_examples_run(a_case, capsys):
    names = {}
    for example in re.findall(
        r"```python\n(.*?)```", (CHECKOUT / "docs" / "reporting.md").read_text("utf-8"), re.DOTALL
    ):
        exec(example, names)
    assert re.match(r"lesion, venous: \d+ HU, VNC -?\d+ HU, iodine 11\.\d ± ", capsys.readouterr().out)
    assert {path.name for path in names["dicom_files"]} >= {"venous-measurements.dcm", "venous-rois.dcm"}
    assert "Iodine, Venous, coronal" in (a_case / "report-of-a.html").read_text("utf-8")


def test_a_saved_result_gives_the_same_reading(a_case):
    maps = decompose("studies/a", method="ls-md")
    maps.save("saved")
    options = {"phase": "Late", "reference": "lesion", "maps": "ecv", "haematocrit": 0.4}
    fresh, loaded = (PhaseReading.of(one, "rois/a.seg.nrrd", **options) for one in (maps, Maps.load("saved")))
    assert fresh.readouts == loaded.readouts
    assert fresh.readouts[0].figures.mean(ECV) == pytest.approx(60, abs=2)
    with pytest.raises(DecompositionError, match="0 are named 'aorta'"):
        PhaseReading.of(maps, "rois/a.seg.nrrd", reference="aorta")


def test_one_phases_blood_is_never_used_for_another(tmp_path, a_reading, an_earlier_reading):
    with pytest.raises(DecompositionError, match="one phase at a time"):
        write_referral(
            tmp_path, [an_earlier_reading, a_reading], maps=[request("ecv", blood_iodine=4, haematocrit=0.4)]
        )


def test_an_export_within_the_study_is_never_taken_for_an_input(tmp_path):
    reading = painted_reading(tmp_path, method="ls-md", PatientIdentityRemoved="YES", LossyImageCompression="01")
    files = export(tmp_path / "export", [reading], "key_images", "measurements", "mono-40kev", "mono-140kev")
    assert [[one.name for one in pair] for pair in Study.scan(tmp_path).pairs] == [["MonoE 50keV", "MonoE 100keV"]]
    assert (pydicom.dcmread(files[0]).PatientIdentityRemoved, dciodvfy_errors(files[0])) == ("YES", [])
    (path,) = export(tmp_path / "map", [reading], "iodine", format="parametric-map")
    assert pydicom.dcmread(path).LossyImageCompression == "01"
