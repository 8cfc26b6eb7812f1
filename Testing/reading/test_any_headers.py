"""Whatever is done to a sound study's headers, the outcome is the right iodine or a refusal."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydicom.uid import generate_uid

from MaterialDecompositionLib import DecompositionError
from Testing.support.dicom import save, slices_of
from Testing.support.rods import contents, first_rod, linear, rods_hu

# The true energies, the two names, the two KVPs, and a blend's name.
SCANS = [
    (("50keV", "100keV"), ("Abd 50keV", "Abd 100keV"), (120, 120), "Abd mixed"),
    (("100kV", "Sn140kV"), ("Abd A_100kV", "Abd B_Sn140kV"), (100, 140), "Abd F_0.5"),
    (("90kV", "Sn150kV"), ("Abd A_90kV", "Abd B_Sn150kV"), (90, 150), "Abd M_0.5"),
    (("80kV", "140kV"), ("Abd 80kV", "Abd 140kV"), (80, 140), "Abd blend"),
]
BLANKED = (
    *("SeriesDescription", "KVP", "AcquisitionTime", "AcquisitionNumber", "Manufacturer", "ImageType"),
    *("SeriesInstanceUID", "StudyInstanceUID", "InstanceNumber", "ContrastBolusAgent", "SliceThickness"),
)
NAMES = ("Abd", "CTA", "Liver VNC", "Abd 100kV", "Abd 140kV", "DE 80kV 140kV", "Abd Mono", "Abd 25-65keV")


def blank(keyword):
    return lambda datasets: [one.pop(keyword, None) for one in datasets]


def put(keyword, value):
    return lambda datasets: [setattr(one, keyword, value) for one in datasets]


def split(datasets):
    put("SeriesInstanceUID", generate_uid())(datasets[:1])


def reorder(datasets):
    for number, one in enumerate(reversed(datasets)):
        one.InstanceNumber = number


merge = put("SeriesInstanceUID", "1.2.3")
CHANGES = [
    *map(blank, BLANKED),
    *(put("SeriesDescription", name) for name in NAMES),
    *(split, merge, reorder, put("AcquisitionTime", "000000"), put("FilterType", "FLAT")),
]


def study(scan, others):
    """The pair, and the series beside it: its blend, and the low image of an unenhanced scan made earlier."""
    energies, names, kvps, blend_name = scan
    hu = rods_hu(contents(energies))
    enhanced = {"AcquisitionNumber": 2, "ContrastBolusAgent": "Iodine"}
    series = {
        side: slices_of(one, name, KVP=kvp, **enhanced)
        for side, one, name, kvp in zip(("low", "high"), hu, names, kvps, strict=True)
    }
    if "blend" in others:
        series["blend"] = slices_of(hu.mean(axis=0), blend_name, KVP=kvps[0], **enhanced)
    if "earlier" in others:
        native = rods_hu(contents(energies, [0]))[0]
        series["earlier"] = slices_of(native, names[0], KVP=kvps[0], AcquisitionNumber=1, AcquisitionTime="101000")
    return series


@settings(max_examples=60)
@example(scan=SCANS[1], others=set(), changes=[("all", blank("SeriesDescription"))])
@example(
    scan=SCANS[0],
    others={"earlier"},
    changes=[("high", blank(keyword)) for keyword in ("AcquisitionNumber", "AcquisitionTime", "ContrastBolusAgent")],
)
@example(scan=SCANS[1], others=set(), changes=[("all", put("SeriesDescription", "DE 80kV 140kV"))])
@example(scan=SCANS[2], others=set(), changes=[("low", put("SeriesDescription", "Abd 25-65keV"))])
@example(scan=SCANS[1], others={"blend"}, changes=[("all", blank("SeriesDescription")), ("low", blank("KVP"))])
@given(
    scan=st.sampled_from(SCANS),
    others=st.sets(st.sampled_from(["blend", "earlier"])),
    changes=st.lists(st.tuples(st.sampled_from(["low", "high", "all"]), st.sampled_from(CHANGES)), max_size=4),
)
def test_the_iodine_is_right_or_the_study_is_refused(tmp_path_factory, scan, others, changes):
    folder, series = tmp_path_factory.mktemp("study"), study(scan, others)
    for target, change in changes:
        for side, datasets in series.items():
            if target in (side, "all"):
                change(datasets)
    save(folder, [one for datasets in series.values() for one in datasets])
    try:
        maps = linear(folder)
    except DecompositionError:
        assert changes, "A sound study must not be refused."
    else:
        covered = [index for index in range(maps.valid.GetDepth()) if maps.valid[64, 64, index]]
        assert first_rod(maps)[covered] == pytest.approx([10] * max(len(covered), 1), abs=0.6)
