from dataclasses import replace

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image

from MaterialDecompositionLib import Study, decompose
from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.core.quantities import IODINE, MIXED, UNCERTAINTY, VIRTUAL_NON_CONTRAST
from MaterialDecompositionLib.export.dicom.naming import SeriesNames
from MaterialDecompositionLib.maps.table import MAPS, request
from MaterialDecompositionLib.measuring.figures import Figures, Statistics
from MaterialDecompositionLib.measuring.readout import Readout
from MaterialDecompositionLib.reading.regions import NOWHERE, Region
from MaterialDecompositionLib.referral.key_images import KeyView
from Testing.support.archive import archived, why_unavailable
from Testing.support.dicom import PATIENT_NAME, enhanced, save, study_slices, write_study
from Testing.support.painted import IODINE_AT, ORIGIN, painted_hu, point
from Testing.support.readings import (
    HOSTILE_NAMES,
    dciodvfy_errors,
    dcmqi,
    dsrdump,
    export,
    groups_by_dcmqi,
    painted_reading,
    reading_of,
    renamed,
    wedge,
    wedges,
)

EVERYTHING = ("key_images", "measurements", "iodine", "vnc")
UNEVEN = [(*ORIGIN[:2], z) for z in (10, 12, 14, 16, 19, 22, 25, 28)]
GEOMETRIES = {
    "axial": {},
    "feet first": {"ImageOrientationPatient": [-1, 0, 0, 0, 1, 0]},
    "tilted, with frames that end within a byte": {
        "ImageOrientationPatient": [1, 0, 0, 0, 0.96, -0.28],
        "hu": painted_hu()[:, :, :55, :63],
    },
    "uneven": {"positions": UNEVEN, "hu": painted_hu(slices=8), "SliceThickness": 3},
}


def numbers(group):
    """By the map, or else by the quantity."""

    def name(item):
        modifiers = {
            one["modifier"]["CodeMeaning"]: one["modifierValue"] for one in item.get("measurementModifiers", ())
        }
        return modifiers.get("Map", item["quantity"])["CodeValue"]

    return {name(item): item for item in group["measurementItems"]}


def is_uncertain(item):
    return any(one["modifierValue"]["CodeMeaning"] == "Uncertain" for one in item.get("measurementModifiers", ()))


def referenced_images(dataset):
    classes = {pydicom.uid.CTImageStorage, pydicom.uid.EnhancedCTImageStorage}
    items = [item for element in dataset.iterall() if element.VR == "SQ" for item in element.value]
    return {item.ReferencedSOPInstanceUID for item in items if item.get("ReferencedSOPClassUID") in classes}


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_dcmqi_reads_each_mask_back_at_its_place(tmp_path, geometry):
    regions = [*wedges(), wedge("Overlapping", np.add(IODINE_AT, 1), (0, 2))]
    reading = painted_reading(tmp_path / "study", "", regions, method="ls-md", **GEOMETRIES[geometry])
    export(tmp_path / "out", [reading], "measurements")
    assert dciodvfy_errors(tmp_path / "out" / "rois.dcm") == []
    dcmqi("segimage2itkimage", "--inputDICOM", tmp_path / "out" / "rois.dcm", "--outputDirectory", tmp_path)
    grid = reading.measurement.grid
    for number, region in enumerate(regions, 1):
        back = sitk.ReadImage(tmp_path / f"{number}.nrrd")
        indices = np.argwhere(region.mask) + np.array([part.start for part in region.box])
        expected = np.rint(Grid.of(back).indices(grid.points(indices[:, ::-1])))[:, ::-1]
        assert sorted(np.argwhere(voxels(back)).tolist()) == sorted(expected.tolist())


def test_dcmqi_dsrdump_and_highdicom_read_the_same_numbers(tmp_path, a_reading):
    export(tmp_path, [a_reading], "measurements")
    path = tmp_path / "venous-measurements.dcm"
    groups, dump, rod = groups_by_dcmqi(path), dsrdump(path), a_reading.readouts[0]
    assert [(one["TrackingIdentifier"], one["ReferencedSegment"], one["timePoint"]) for one in groups] == [
        (name, number, "Venous") for number, name in enumerate(("Rod", "Water", "Mineral"), 1)
    ]
    masks = pydicom.dcmread(tmp_path / "venous-rois.dcm")
    assert {one["segmentationSOPInstanceUID"] for one in groups} == {masks.SOPInstanceUID}
    assert [one["TrackingUniqueIdentifier"] for one in groups] == [one.TrackingUID for one in masks.SegmentSequence]

    iodine = numbers(groups[0])["iodine"]
    assert float(iodine["value"]) == pytest.approx(11.7, abs=0.5)
    assert f"{iodine['value']} ± {iodine['measurementNumProperties'][0]['numPropertyValue']}" == rod.iodine.text
    assert (iodine["quantity"]["CodeValue"], iodine["units"]["CodeValue"]) == ("118539007", "mg/ml")
    assert f'"Mass concentration")="{iodine["value"]}" (mg/ml,UCUM' in dump
    for quantity in (MIXED, VIRTUAL_NON_CONTRAST):
        assert numbers(groups[0])[quantity.key]["value"] == rod.cell(quantity).text
        assert f'"Attenuation Coefficient")="{rod.cell(quantity).text}" ([hnsf\'U],UCUM' in dump
    assert all(readout.sentence in dump for readout in a_reading.readouts)

    unrounded = highdicom.sr.srread(path).content.get_volumetric_roi_measurement_groups()[0].get_measurements()
    assert rod.figures.mean(IODINE) in [one.value for one in unrounded]


def test_no_doubtful_figure_is_stated_as_certain(tmp_path, a_reading):
    def figures(name, iodine, *, invalid=0, **fields):
        means = {IODINE: iodine, MIXED: 65.0, VIRTUAL_NON_CONTRAST: 43.0, UNCERTAINTY: 0.28}
        maps = {one: None if iodine is None else Statistics(mean, 0, mean, mean, mean) for one, mean in means.items()}
        return Figures(name, "context-net", 0 if iodine is None else 50, invalid, 0.01, maps, **fields)

    aorta = figures("aorta", 4.5)
    readouts = [
        *(Readout(one, aorta) for one in (figures("sure", 0.81), figures("faint", 0.1))),
        *(Readout(one, aorta) for one in (figures("two", 0.0, other_iodine=3.0), figures("moved", 2.0, invalid=50))),
        *(
            Readout(one, aorta)
            for one in (figures("biased", 2.0, unbiased_iodine=0.1), figures("old", 1, is_outdated=True))
        ),
        Readout(figures("metal", None, invalid=50), aorta),
        Readout(figures("of a poor reference", 2.0), figures("aorta", 4.5, invalid=50)),
        Readout(figures("lost", 2.0), aorta, not_placed="it lies outside the other scan"),
    ]
    regions = [wedge(one.figures.segment, IODINE_AT) for one in readouts]
    export(tmp_path, [replace(a_reading, regions=regions, readouts=readouts)], "measurements")
    path = tmp_path / "venous-measurements.dcm"
    assert dciodvfy_errors(path) == []
    groups = {one["TrackingIdentifier"]: one for one in groups_by_dcmqi(path)}
    found = {name: numbers(group) for name, group in groups.items()}
    values = {name: {key: item["value"] for key, item in items.items()} for name, items in found.items()}

    assert values["sure"] == {"mixed": "65", "vnc": "43", "iodine": "0.8", "118565006": "0.5", "of_reference": "18"}
    assert not any(map(is_uncertain, found["sure"].values()))
    assert (values["faint"]["detection_limit"], values["two"]["if_calcium"], values["two"]["if_enhancing"]) == (
        *("0.3", "0.0", "3.0"),
    )
    reasons = {"faint": "out of range", "metal": "unknown", "lost": "unknown"}
    for name, reason in (reasons | dict.fromkeys(("two", "biased", "old"), "indeterminate")).items():
        assert not {"iodine", "of_reference"} & values[name].keys()
        assert groups[name]["qualitativeEvaluations"][0]["conceptValue"]["CodeMeaning"] == f"Value {reason}"
    assert all(is_uncertain(item) for name in ("two", "moved", "biased", "old") for item in found[name].values())
    assert [key for key, item in found["of a poor reference"].items() if is_uncertain(item)] == ["of_reference"]
    assert values["metal"] == values["lost"] == {}
    assert "ReferencedSegment" not in groups["lost"]
    assert "lost, venous: no reading (it lies outside the other scan)" in dsrdump(path)
    assert len(highdicom.sr.srread(path).content.get_volumetric_roi_measurement_groups()) == len(readouts) - 1


def test_only_the_iodine_has_the_standards_codes_for_iodine(tmp_path):
    maps = decompose(write_study(tmp_path / "study"), method="ls-md")
    export(tmp_path, [reading_of(maps, "", more=["iodine-with-bone"])], "measurements")
    found = numbers(groups_by_dcmqi(tmp_path / "measurements.dcm")[0])
    assert "iodine_with_bone" in found
    assert [name for name, item in found.items() if "44588005" in str(item)] == ["iodine"]


def test_rois_without_a_voxel_give_a_report_and_no_segmentation(tmp_path):
    empty = Region("", NOWHERE, np.zeros((0, 0, 0), bool), outside_share=1)
    (path,) = export(tmp_path, [painted_reading(tmp_path / "study", "", [empty], method="ls-md")], "measurements")
    assert dciodvfy_errors(path) == []
    assert "100% of it lies outside the scan" in dsrdump(path)


@pytest.mark.parametrize("format", ["dicom", "parametric-map"])
def test_any_names_stay_text_in_objects_that_dciodvfy_accepts(tmp_path, format):
    name = "Yamada^Tarou=山田^太郎"
    reading = painted_reading(tmp_path / "study", SpecificCharacterSet="ISO_IR 192", PatientName=name, method="ls-md")
    phase = "10:15:00 <b>静脈相</b> \\ " + "very long " * 9 + "Br60"
    reading = replace(renamed(reading, [*HOSTILE_NAMES[1:], "腎" * 80 + "\nleft"]), phase=phase)
    files = export(tmp_path / "out", [reading], *EVERYTHING, format=format)
    assert {"measurements.dcm", "rois.dcm"} <= {path.name.rpartition("-")[2] for path in files}
    for path in (path for path in files if not path.stem.isdecimal() or int(path.stem) == 1):
        dataset = pydicom.dcmread(path)
        assert dciodvfy_errors(path) == []
        assert dataset.PatientName == name
        assert ", 10:15:00 <b>" in dataset.SeriesDescription
        assert dataset.SeriesDescription.endswith("Br60")
    labels = [one.SegmentLabel for one in pydicom.dcmread(tmp_path / "out" / "rois.dcm").SegmentSequence]
    assert labels[:2] == ["=HYPERLINK(A1)/; x", HOSTILE_NAMES[2]]
    assert labels[2].endswith("腎 left")
    assert groups_by_dcmqi(tmp_path / "out" / "measurements.dcm")[1]["TrackingIdentifier"] == HOSTILE_NAMES[2]


def test_a_capture_holds_the_key_image_and_its_orientation(tmp_path, a_reading):
    views = [KeyView(0, request("iodine"), point(IODINE_AT, 2), plane) for plane in ("Axial", "Sagittal")]
    axial, sagittal = map(pydicom.dcmread, export(tmp_path, [a_reading], "key_images", views=views))
    assert np.array_equal(axial.pixel_array, Image.open(tmp_path / "venous-key-image-1.png"))
    assert (axial.PatientOrientation, sagittal.PatientOrientation) == (["L", "P"], ["P", "F"])
    assert referenced_images(axial) == {a_reading.source.frames[2].header.text("SOPInstanceUID")}
    assert (axial.SeriesInstanceUID, axial.InstanceNumber + 1) == (sagittal.SeriesInstanceUID, sagittal.InstanceNumber)
    assert axial.SOPInstanceUID != sagittal.SOPInstanceUID


@pytest.mark.parametrize("format", ["dicom", "parametric-map"])
def test_every_object_refers_to_real_images_and_to_no_others(tmp_path, a_reading, format):
    real = {header.text("SOPInstanceUID") for header in a_reading.source.headers}
    files = export(tmp_path, [a_reading], *EVERYTHING, format=format)
    assert len(files) >= len(EVERYTHING)
    for path in files:
        assert set() < referenced_images(pydicom.dcmread(path)) <= real


def test_a_slice_refers_to_its_frame_of_a_multi_frame_source(tmp_path):
    save(tmp_path / "study", [enhanced(slices[::-1]) for slices in study_slices()])
    reading = reading_of(decompose(tmp_path / "study", method="ls-md"), "", [wedge("Rod", IODINE_AT, (0, 1))])
    export(tmp_path / "out", [reading], "measurements", "iodine")
    (frame,) = pydicom.dcmread(tmp_path / "out" / "rois.dcm").PerFrameFunctionalGroupsSequence
    for item in (frame.DerivationImageSequence[0], pydicom.dcmread(tmp_path / "out" / "iodine" / "00001.dcm")):
        (image,) = item.SourceImageSequence
        assert (image.ReferencedFrameNumber, image.SpatialLocationsPreserved) == (4, "YES")


def test_a_slice_between_two_images_refers_to_both(tmp_path):
    reading = painted_reading(tmp_path / "study", "", [], method="ls-md", **GEOMETRIES["uneven"])
    heights = {one.header.text("SOPInstanceUID"): one.position[2] for one in reading.source.frames}
    slices = map(pydicom.dcmread, export(tmp_path / "out", [reading], "iodine"))
    found = {one.ImagePositionPatient[2]: [heights[uid] for uid in referenced_images(one)] for one in slices}
    assert (found[16], sorted(found[18]), found[22]) == ([16], [16, 19], [22])


def test_each_kind_of_series_has_its_own_number_whoever_exports_it(tmp_path, a_reading):
    quantities = [*(row.quantity for row in MAPS.values()), *(request(f"mono-{kev}kev").quantity for kev in (40, 41))]
    kinds = ["Key images", "ROIs", "Measurements", *quantities]
    assert len({SeriesNames(a_reading.source, "ls-md").of(kind).number for kind in kinds}) == len(kinds)
    assert SeriesNames(a_reading.source, "ls-md").of(IODINE).number // 1_000_000 == 5


def test_two_phases_within_one_series_get_different_numbers_in_separate_exports(tmp_path):
    for phase, time in enumerate(("101500", "101600")):
        for energy, slices in enumerate(study_slices(AcquisitionTime=time, SeriesNumber=2)):
            for index, one in enumerate(slices):
                one.SeriesInstanceUID, one.SOPInstanceUID = f"2.25.{energy + 1}", f"2.25.1{energy}{phase}{index}"
            save(tmp_path, slices)
    first, second = (SeriesNames(low, "ls-md").of(IODINE) for low, _ in Study.scan(tmp_path).pairs)
    assert first.number != second.number


def test_orthanc_takes_everything_and_files_it_under_the_source_study(tmp_path, a_reading, an_earlier_reading):
    if reason := why_unavailable():
        pytest.skip(reason)
    readings = [an_earlier_reading, a_reading]
    files = export(tmp_path / "both", readings, *EVERYTHING)
    files += export(tmp_path / "later", [a_reading], "z-effective", format="parametric-map")
    sources = [frame.path for reading in readings for frame in reading.source.frames]
    archive = archived([*sources, *files], tmp_path / "orthanc")

    (patient,), (study,) = archive["patients"], archive["studies"]
    assert patient["MainDicomTags"]["PatientName"] == PATIENT_NAME
    assert study["MainDicomTags"]["StudyInstanceUID"] == a_reading.source.header.text("StudyInstanceUID")
    assert len(archive["instances"]) == len(sources) + len(files)
    tags = sorted((one["MainDicomTags"] for one in archive["series"]), key=lambda one: int(one["SeriesNumber"]))
    assert len({one["SeriesNumber"] for one in tags}) == len(tags)
    assert [one["SeriesDescription"].partition(", ")[2] for one in tags[2:]] == ["Arterial"] * 5 + ["Venous"] * 6
    assert [one["Modality"] for one in tags[2:7]] == ["OT", "SEG", "SR", "CT", "CT"]
