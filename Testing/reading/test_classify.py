import csv

import pytest

from MaterialDecompositionLib.reading.dicom.classify import classify, classify_name
from MaterialDecompositionLib.reading.dicom.header import Header
from Testing.support.dicom import item


def verdict(dataset):
    found = classify(Header(dataset))
    return " or ".join(map(str, found.candidates)) or found.kind


def expected_of(name):
    """Model-labelled, by the plain signs that each kind of name in the table has."""
    energies = {"60 KEV": "60keV", "70keV": "70keV", "70_KEV": "70keV", "70KEV": "70keV", "70 keV": "70keV"}
    energies |= {"50 keV": "50keV", "120keV": "120keV", "40keV": "40keV", "80keV": "80keV", "Plus_45": "45keV"}
    energies |= {"A_100kV": "100kV", "B_Sn140kV": "Sn140kV"}
    kinds = dict.fromkeys(("IODINE", "Iodine", "VNC", "Calcium Supp"), "material")
    kinds |= dict.fromkeys(("MIP", "SCOUT", "511 keV"), "other") | dict.fromkeys(("F_0", " M_0"), "blend")
    return next((meaning for sign, meaning in (kinds | energies).items() if sign in name), "unknown")


def test_every_real_series_name_is_classified(real_data):
    with (real_data / "tables" / "series-descriptions.csv").open() as file:
        rows = list(csv.DictReader(file))
    found = {row["SeriesDescription"]: verdict(item(**row)) for row in rows}
    assert found == {name: expected_of(name) for name in found}
    assert len(found) > 90


def with_private(tag, value, vr="DS", **tags):
    dataset = item(**tags)
    dataset.add_new(tag, vr, value)
    return dataset


def acquisition(*details, **sequences):
    return [item(CTXRayDetailsSequence=list(details), **sequences)]


BINS = {
    "MultienergyCTXRayDetectorSequence": [
        item(XRayDetectorIndex=number, NominalMinEnergy=start, NominalMaxEnergy=end)
        for number, (start, end) in enumerate([(25, 65), (65, 140)], 1)
    ],
    "MultienergyCTPathSequence": [item(MultienergyCTPathIndex=n, ReferencedXRayDetectorIndex=n) for n in (1, 2)],
}


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        (item(KVP=80), "80kV"),
        (item(KVP=150), "Sn150kV or 150kV"),
        (item(KVP=150, FilterType="FLAT"), "Sn150kV or 150kV"),
        (item(KVP=140, FilterType="WEDGE_3", ManufacturerModelName="SOMATOM Definition Flash"), "140kV or Sn140kV"),
        (item(KVP=140, Manufacturer="GE MEDICAL SYSTEMS"), "140kV"),
        (item(KVP=140, FilterType="SN_DE", SeriesDescription="Abd B_140kV"), "Sn140kV or 140kV"),
        (item(KVP=100, SeriesDescription="Rods 80kV"), "100kV or 80kV"),
        (item(KVP=100, SeriesDescription="DE 100/Sn140kV"), "100kV"),
        (item(KVP=140, SeriesDescription="DE 100kV Sn140kV"), "Sn140kV"),
        (item(SeriesDescription="DE 100kV Sn140kV A_100kV"), "100kV"),
        (item(KVP=140, SeriesDescription="PCD 25-65keV"), "140kV[25-65]"),
        (item(SeriesDescription="PCD 25-65keV"), "unknown"),
        (item(SeriesDescription="Qr40 - 70 keV"), "70keV"),
        (item(KVP=120, SeriesDescription="Abd Au120kV", FilterMaterial="TIN"), "Au120kV"),
        (item(KVP=120, SeriesDescription="Abd AuSn120kV"), "blend"),
        (item(KVP=100, SeriesDescription="DE Liver VNC A_100kV"), "100kV"),
        (item(KVP=100, SeriesDescription="DE Liver A_100kV VNC"), "material"),
        (item(SeriesDescription="Rods 5 mg/ml 80kV"), "80kV"),
        (item(SeriesDescription="Rods 80kV [mg/ml]"), "material"),
        (item(KVP=100, EnergyWeightingFactor=0.5), "blend"),
        (item(KVP=100, EnergyWeightingFactor=1.0), "100kV"),
        (item(SeriesDescription="40 keV", ImageType=["DERIVED", "SECONDARY", "AXIAL", "MIP"]), "other"),
        (item(ImageType=["DERIVED", "PRIMARY", "AXIAL", "VMI", "ME70KEV"]), "70keV"),
        (item(KVP=150, FilterType="SN_DE"), "Sn150kV"),
        (item(KVP=90, FilterType="SN_DE"), "90kV"),
        (item(KVP=100, FilterMaterial="TIN"), "Sn100kV"),
        (item(KVP=80, SeriesDescription="Iodine phantom"), "80kV"),
        (item(KVP=100, SeriesDescription="Monoenergetic Plus 45", ImageComments="E = 70 keV"), "70keV or 45keV"),
        (item(KVP=140, SeriesDescription="Mono"), "unknown"),
        (item(KVP=140, ImageType=["DERIVED", "PRIMARY", "AXIAL", "VMI"]), "unknown"),
        (with_private(0x00531075, 55, KVP=140, Manufacturer="GE MEDICAL SYSTEMS"), "55keV"),
        (with_private(0x01F710CB, b"90", "UN", KVP=120, Manufacturer="Philips"), "90keV"),
        (with_private(0x01F710CB, 70, Manufacturer="Philips", SeriesDescription="Iodine no Water"), "material"),
        (item(MultienergyCTCharacteristicsSequence=[item(MonoenergeticEnergyEquivalent=65.0)]), "65keV"),
        (item(MultienergyCTAcquisitionSequence=acquisition(item(KVP=140, FilterMaterial="TIN"))), "Sn140kV"),
        (item(MultienergyCTAcquisitionSequence=acquisition(item(KVP=80), item(KVP=140))), "unknown"),
        (
            item(MultienergyCTAcquisitionSequence=acquisition(item(KVP=140, ReferencedPathIndex=2), **BINS)),
            "140kV[65-140]",
        ),
        (
            item(MultienergyCTAcquisitionSequence=acquisition(item(KVP=140, ReferencedPathIndex=[1, 2]), **BINS)),
            "unknown",
        ),
        (item(SeriesDescription="70 keV", ImageType=["DERIVED", "PRIMARY", "AXIAL", "MAT_REMOVED"]), "material"),
        (item(KVP=120, RescaleType="Z_EFF"), "material"),
        (item(KVP=120, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]), "other"),
        (item(Modality="MR"), "other"),
    ],
)
def test_headers_are_weighed_in_the_right_order(dataset, expected):
    assert verdict(dataset) == expected


def test_a_long_node_name_is_read_whole():
    assert classify_name("VNC " + "of a study with a very long name " * 3 + "70 keV").kind == "material"
