import pytest
import SimpleITK as sitk

from MaterialDecompositionLib import Calibration, DecompositionError, Study, decompose
from Testing.support.dicom import save, slices_of, write_study
from Testing.support.painted import IODINE_AT, painted_hu, read


def pairs_among(folder, *series):
    for name, tags in series:
        save(folder, slices_of(painted_hu(slices=1)[0], name, **tags))
    return [tuple(str(one.classification.energy) for one in pair) for pair in Study.scan(folder).pairs]


def test_of_three_monoenergetic_images_the_pair_that_separates_best_is_used(tmp_path):
    assert pairs_among(tmp_path, ("70 keV", {}), ("140 keV", {}), ("Mono 40 keV", {})) == [("40keV", "140keV")]


def test_the_real_philips_folder_gives_50_and_150_kev(real_data):
    assert decompose(real_data / "philips-iqon-monoenergetic", method="ls-md").calibration.energies == (
        "50keV",
        "150keV",
    )


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (("Arterial 50 keV", {}), ("Venous 100 keV", {})),
        (("Abd 50 keV", {}), ("Abd 100 keV", {"AcquisitionTime": "101545"})),
        (("DE A_100kV", {}), ("DE B_Sn140kV", {"AcquisitionTime": "101545"})),
        (("Abd 50 keV", {}), ("Abd 100 keV", {"PatientID": "other"})),
        (("Abd 50 keV", {}), ("Abd 100 keV", {"StudyInstanceUID": "1.2.3"})),
        (("Abd 50 keV", {}), ("Abd 100 keV", {"SliceThickness": 1})),
        (("Abd 50 keV", {"ConvolutionKernel": "B70"}), ("Abd 100 keV", {"ConvolutionKernel": "B30"})),
        (("Abd 50 keV", {}), ("Abd", {"KVP": 140})),
        (("Abd", {"KVP": 80, "ContrastBolusAgent": "Iodine"}), ("Abd", {"KVP": 140})),
        (
            ("Abd", {"KVP": 80, "ContrastBolusAgent": "I"}),
            ("Abd", {"KVP": 140, "ContrastBolusAgent": "I", "AcquisitionTime": "101600"}),
        ),
    ],
)
def test_phases_patients_and_reconstructions_are_never_mixed(tmp_path, low, high):
    assert pairs_among(tmp_path, low, high) == []


def test_sequential_scans_that_differ_only_in_kvp_are_a_pair(tmp_path):
    later = {"KVP": 140, "FrameOfReferenceUID": "1.2.3", "AcquisitionTime": "101620"}
    assert pairs_among(tmp_path, ("Stone", later), ("Stone", {"KVP": 80})) == [("80kV", "140kV")]


def test_several_phases_are_listed_for_the_user_to_pick(tmp_path, command):
    write_study(tmp_path / "study", names=("Arterial 50keV", "Arterial 100keV"), SeriesNumber=1)
    write_study(tmp_path / "study", painted_hu(iodine=3), names=("Venous 50keV", "Venous 100keV"), SeriesNumber=2)
    options = ("--method", "ls-md", "--out", tmp_path / "out")
    assert '--phase "Arterial" or --phase "Venous"' in command("decompose", tmp_path / "study", *options, fails=True)
    listing = command("inspect", tmp_path / "study")
    assert "'Venous 50keV', 4 slices: 50keV (from its name)" in listing
    assert 'Phase "Venous": series 4,3' in listing
    command("decompose", tmp_path / "study", "--series", "4,3", *options)
    assert read(sitk.ReadImage(tmp_path / "out" / "iodine.nrrd"), IODINE_AT) == pytest.approx(3, abs=0.1)


def test_named_series_may_come_from_two_studies_but_not_two_patients(tmp_path):
    low, high = painted_hu()
    save(tmp_path / "low", slices_of(low, "50keV"))
    save(tmp_path / "later", slices_of(high, "100keV", StudyInstanceUID="1.2.3"))
    save(tmp_path / "other", slices_of(high, "100keV", PatientID="other"))
    assert read(decompose(tmp_path / "low", tmp_path / "later", method="ls-md").iodine, IODINE_AT) == pytest.approx(
        10, abs=0.1
    )
    with pytest.raises(DecompositionError, match="different patients"):
        decompose(tmp_path / "low", tmp_path / "other", method="ls-md")


def test_where_anonymising_left_no_clue_the_user_is_asked(tmp_path, command):
    write_study(
        tmp_path / "study",
        painted_hu(Calibration.for_energies("80kV", "140kV", diameter_mm=100)),
        names=("1", "2"),
        KVP=None,
    )
    arguments = ("decompose", tmp_path / "study", "--method", "ls-md", "--out", tmp_path / "out")
    assert "--energies" in command(*arguments, fails=True)
    assert "80kV and 140kV" in command(*arguments, "--series", "1,2", "--energies", "80kV,140kV")
