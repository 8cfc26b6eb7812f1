"""Two series are one acquisition or are refused, whether they were found or named."""

import pytest

from MaterialDecompositionLib import DecompositionError, Study, decompose
from MaterialDecompositionLib.core.errors import DifferentObjectsError, UnpairedError
from MaterialDecompositionLib.pair.prepared import PreparedPair, read_pair
from Testing.support.dicom import item, save, slices_of
from Testing.support.painted import painted_hu
from Testing.support.rods import first_rod, linear, write_rods

KEV, KV = ("50keV", "100keV"), ("80kV", "140kV")
LATER = {"AcquisitionTime": "101545"}


def usage(administered):
    return {"ContrastBolusUsageSequence": [item(ContrastBolusAgentAdministered=administered)]}


@pytest.mark.parametrize(
    ("names", "low", "high", "cause"),
    [
        (("Native 50keV", "Portal 100keV"), {}, {}, "contrast phases"),
        (("Art 80kV", "Art 140kV"), {}, LATER, "45 s apart"),
        (KEV, {}, LATER, "45 s apart"),
        (KV, {"ContrastBolusVolume": 70}, {}, "contrast agent"),
        (KV, usage("YES"), usage("NO"), "contrast agent"),
        (KV, {"ContrastBolusRoute": "IV"}, {"ContrastBolusRoute": "IV", **LATER}, "45 s apart"),
        (KV, {"ContrastBolusStartTime": "101400"}, {"ContrastBolusStartTime": "101440"}, "injections"),
        (KEV, *({"AcquisitionTime": "000000", "AcquisitionNumber": number} for number in (3, 5)), "acquisitions"),
        (KEV, *({"NominalPercentageOfCardiacPhase": phase} for phase in (40, 75)), "cardiac"),
        (("Heart 40% 50keV", "Heart 75% 100keV"), {}, {}, "cardiac"),
        (KV, {"StudyDate": "20270101"}, {"StudyDate": "20270301"}, "days"),
        (KEV, {"ConvolutionKernel": "Qr40"}, {"ConvolutionKernel": "Br64"}, "kernels"),
        (KEV, {}, {"SliceThickness": 1}, "thicknesses"),
    ],
)
def test_two_acquisitions_are_neither_found_nor_accepted_by_name(tmp_path, names, low, high, cause):
    for side, hu, name, tags in zip(("low", "high"), painted_hu(slices=1), names, (low, high), strict=True):
        save(tmp_path / side, slices_of(hu, name, KVP=None, **tags))
    assert Study.scan(tmp_path).pairs == []
    with pytest.raises(DecompositionError, match=cause):
        linear(tmp_path / "low", tmp_path / "high")


def test_a_phantom_scanned_twice_in_a_day_runs_when_named_but_not_unasked(tmp_path):
    later = {"KVP": 140, "AcquisitionTime": "103800", "AcquisitionNumber": 2}
    write_rods(tmp_path / "one", KV, (None, None), {"KVP": 80, "AcquisitionNumber": 1}, later)
    with pytest.raises(UnpairedError):
        linear(tmp_path / "one")
    named = write_rods(tmp_path / "two", KV, (None, None), {"KVP": 80}, later | {"StudyInstanceUID": "1.2.3"})
    assert first_rod(linear(*named)) == pytest.approx(10, abs=0.6)


def test_a_phantom_under_two_patient_ids_needs_the_users_word(tmp_path, command):
    named = write_rods(tmp_path, KV, KV, {"KVP": 80}, {"KVP": 140, "PatientID": "other"})
    with pytest.raises(DifferentObjectsError):
        linear(*named)
    arguments = ("decompose", *named, "--method", "ls-md", "--out", tmp_path / "out")
    assert "--same-object" in command(*arguments, fails=True)
    command(*arguments, "--same-object")
    assert PreparedPair(*read_pair(*named, same_object=True)).record["same_object"]


def test_the_users_word_does_not_join_two_kernels(tmp_path):
    named = write_rods(tmp_path, KEV, KEV, {"ConvolutionKernel": "Qr40"}, {"ConvolutionKernel": "Br64"})
    with pytest.raises(DecompositionError, match="kernels"):
        read_pair(*named, same_object=True)


def test_saved_slices_do_not_displace_a_whole_pair(tmp_path):
    for name, slices in (("70keV", 4), ("100keV", 4), ("40keV", 1), ("140keV", 1)):
        save(tmp_path, slices_of(painted_hu(slices=slices)[0], name))
    assert [[one.name for one in pair] for pair in Study.scan(tmp_path).pairs] == [["70keV", "100keV"]]


def test_each_interface_words_a_choice_its_own_way(tmp_path, command):
    for phase in (40, 75):
        write_rods(tmp_path / "study" / str(phase), KEV, KEV, NominalPercentageOfCardiacPhase=phase)
    with pytest.raises(UnpairedError, match=r"\.phase\(name.*40 %.*75 %") as question:
        decompose(tmp_path / "study", method="ls-md")
    first, study = question.value.choices[0], Study.scan(tmp_path / "study")
    assert study.pick(first.low, first.high) == study.phase(first.phase)
    assert "--" not in str(question.value)
    options = ("--method", "ls-md", "--out", tmp_path / "out")
    assert '--phase "40 % R-R"' in command("decompose", tmp_path / "study", *options, fails=True)
    command("batch", tmp_path / "study", "--phase", "venous", *options, fails=True)
    assert "No phase in the study is labelled" in (tmp_path / "out" / "results.csv").read_text(encoding="utf-8")
