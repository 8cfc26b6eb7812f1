import csv
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from MaterialDecompositionLib.reading.dicom.classify import classify
from MaterialDecompositionLib.reading.dicom.header import header_of
from MaterialDecompositionLib.reading.dicom.phases import exam_key, in_time_order, patient_key, phase_labels
from Testing.support.dicom import item


def volume(name, **tags):
    header = header_of({"SeriesDescription": name, **tags})
    return SimpleNamespace(name=name, header=header, headers=[header], classification=classify(header), slice_count=9)


def pair(name, time="", **tags):
    return tuple(volume(f"{name} {energy}", AcquisitionTime=time, **tags) for energy in ("50keV", "100keV"))


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("Abdomen venous", "Venous"),
        ("ABD_AX_ARTERIAL", "Arterial"),
        ("COR_PV_3X3", "Venous"),
        ("Liver pre 1.5 Qr40", "Unenhanced"),
        ("Abdomen nativ", "Unenhanced"),
        ("Liver late arterial", "Late arterial"),
        ("Adrenal delay 15 min", "Delayed"),
        ("NEPHRO 4.0 B40f", "Nephrographic"),
        ("CorCTA BestDiast 75 %", "75 % R-R"),
        ("MonoE", "10:15:00"),
    ],
)
def test_a_pair_is_called_after_the_phase_in_its_name(name, label):
    assert phase_labels([pair(name, "101500")]) == [label]


@pytest.mark.parametrize(
    "name",
    [
        *("Abdomen", "65S IMR", "Liver art+ven", "Abd W WO", "Liver pre/post", "Pre-op aorta", "Pre TAVI"),
        *("Nephrolithiasis", "CT Urogram", "Pulmonary arterial", "Left atrium PV", "Hip metal art", "Abd wo oral"),
        *("Abdomen 40%", "Cardiac ASiR-V 50%"),
    ],
)
def test_a_name_that_only_looks_like_a_phase_gives_the_time_and_the_name(name):
    assert phase_labels([pair(name, "101500")]) == [f"10:15:00 {name}"]


def test_the_scanners_own_record_names_a_phase_unless_the_name_contradicts_it():
    assert phase_labels([pair("Abd", ContrastBolusAgentPhase="PORTAL_VENOUS")]) == ["Venous"]
    assert phase_labels([pair("Abd art", ContrastBolusAgentPhase="PORTAL_VENOUS")]) == ["Abd art"]
    for answer, name, label in (("NO", "Abd", "Unenhanced"), ("YES", "Abd native", "Abd native")):
        low, high = pair(name)
        low.header.dataset.ContrastBolusUsageSequence = [item(ContrastBolusAgentAdministered=answer)]
        assert phase_labels([(low, high)]) == [label]


def test_one_name_on_two_scans_is_the_protocols_and_names_no_phase():
    pairs = [pair("Liver arterial", "101540"), pair("Liver arterial", "101500")]
    assert phase_labels(pairs) == ["10:15:40 Liver arterial", "10:15:00 Liver arterial"]
    assert phase_labels(pairs, anonymous=True) == ["Scan 2", "Scan 1"]


def test_a_scan_after_the_injection_is_not_called_unenhanced():
    assert phase_labels([pair("Neck art", "101500"), pair("Head plain", "101900")]) == [
        "Arterial",
        "10:19:00 Head plain",
    ]


@pytest.mark.parametrize(
    ("pairs", "labels"),
    [
        ([pair("Ven", "101500", ConvolutionKernel=k) for k in ("Br40", "Br60")], ["Venous, Br40", "Venous, Br60"]),
        ([pair("Ven", SliceThickness=mm) for mm in ("1.0", "5")], ["Venous, 1 mm", "Venous, 5 mm"]),
        ([pair("Delay 3 min"), pair("Delay 15 min")], ["Delayed, 3 min", "Delayed, 15 min"]),
        ([pair("Chest art", "101500"), pair("Legs art", "101530")], ["Arterial, 10:15:00", "Arterial, 10:15:30"]),
        ([pair("Heart", NominalPercentageOfCardiacPhase=n) for n in ("40", "75")], ["40 % R-R", "75 % R-R"]),
        ([pair("Ven"), pair("Ven")], ["Venous (1)", "Venous (2)"]),
    ],
)
def test_two_pairs_of_one_phase_say_what_sets_them_apart(pairs, labels):
    assert phase_labels(pairs) == labels


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Ven", "ven", "Doe art", "Doe", "DOE", "Doe (1)", "İ Doe", ""]),
            st.sampled_from(["", "101500", "101600"]),
            st.sampled_from(["", "Doe40", "Doe60"]),
        ),
        max_size=8,
    )
)
def test_no_two_labels_read_alike_and_anonymous_ones_quote_no_header(scans):
    pairs = [pair(name, time, ConvolutionKernel=kernel) for name, time, kernel in scans]
    for anonymous in (False, True):
        labels = {label.casefold() for label in phase_labels(pairs, anonymous=anonymous)}
        assert len(labels - {""}) == len(pairs)
    assert not any("doe" in label or ":" in label for label in labels)


def test_of_the_real_series_names_only_those_that_state_a_phase_get_one(real_data):
    with (real_data / "tables" / "series-descriptions.csv").open() as file:
        names = [row["SeriesDescription"] for row in csv.DictReader(file)]
    labels = {name: phase_labels([pair(name, "101500")])[0] for name in names}
    assert {name: label for name, label in labels.items() if not label.startswith("10:15:00")} == {
        "ABD_AX_ARTERIAL_70_KEV": "Arterial",
        "ABD_AX_ARTERIAL_THIN_70KEV": "Arterial",
        "COR_PV_3X3_iDose_3_": "Venous",
        "SAG_PV_3X3_iDose_3_": "Venous",
        "NEPHRO  4.0  B40f  M_0.4": "Nephrographic",
        "DE_Abd_Pel_2_0_Qr40_3_Liver_VNC_Noncontrast_0_Auto_": "Unenhanced",
    }


@pytest.mark.parametrize(
    "pairs",
    [
        [pair("b", "101500"), pair("a", "101600"), pair("c", "102000")],
        [pair("b", "235930"), pair("a", "000030"), pair("c", "000500")],
        [pair("b", "235930", AcquisitionDate="20270101"), pair("a", "000030", AcquisitionDate="20270102")],
        [pair("b", AcquisitionNumber="2"), pair("a", AcquisitionNumber="10")],
        [pair("Native"), pair("Arterial"), pair("Venous"), pair("Delayed")],
    ],
)
def test_pairs_are_put_in_the_order_in_which_they_were_scanned(pairs):
    assert in_time_order(pairs[::-1]) == pairs


def test_an_exam_is_one_patients_study():
    first = volume("a", PatientID="1", PatientName="Doe^Jo", StudyInstanceUID="1.2")
    same = volume("b", PatientID="1", PatientName="DOE^JO^^", StudyInstanceUID="1.2")
    later = volume("a", PatientID="1", PatientName="Doe^Jo", StudyInstanceUID="1.3")
    other = volume("a", PatientID="2", PatientName="Doe^Jo", StudyInstanceUID="1.2")
    assert [exam_key(one) == exam_key(first) for one in (same, later, other)] == [True, False, False]
    assert [patient_key(one) == patient_key(first) for one in (same, later, other)] == [True, True, False]


@pytest.mark.parametrize("tags", [{}, {"PatientID": "0000", "PatientName": "Anonymous^Patient"}])
def test_a_placeholder_is_nobody(tags):
    assert patient_key(volume("a", **tags)) == ""
