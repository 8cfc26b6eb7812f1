"""Series that cover anatomy twice, in slabs or with gaps, and files in unusual forms."""

import numpy as np
import pydicom
import pytest
from pydicom.uid import DeflatedExplicitVRLittleEndian

from MaterialDecompositionLib import DecompositionError, Study
from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.reading.regions import read_regions
from MaterialDecompositionLib.reading.scan import read_scan
from Testing.support.dicom import save, slices_of, write_study
from Testing.support.painted import ORIGIN, as_volume, painted_hu
from Testing.support.rods import linear

LOW = painted_hu(slices=1)[0][0]


def write_pass(folder, heights, name="50keV", hu=LOW, **tags):
    positions = [(*ORIGIN[:2], height) for height in heights]
    save(
        folder, slices_of([hu] * len(positions), name, positions=positions, SeriesInstanceUID=f"1.{len(name)}", **tags)
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"AcquisitionNumber": 1}, {"AcquisitionNumber": 2}),
        ({}, {"AcquisitionTime": "101540"}),
    ],
)
@pytest.mark.parametrize("offset", [0, 1, 1.25])
def test_two_passes_in_one_series_are_kept_apart(tmp_path, first, second, offset):
    write_pass(tmp_path, np.arange(5) * 2.5, **first)
    write_pass(tmp_path, np.arange(5) * 2.5 + offset, **second)
    assert [series.slice_count for series in Study.scan(tmp_path).series] == [5, 5]


def test_two_passes_that_no_tag_tells_apart_are_refused(tmp_path):
    write_pass(tmp_path, [0, 1, 2.5, 3.5, 5, 6, 7.5])
    with pytest.raises(DecompositionError, match="two passes"):
        read_scan(tmp_path)


@pytest.mark.parametrize("starts", [(0, 6, 12), (12, 6, 0), (0, 9)])
def test_slabs_are_one_pass_even_if_they_share_end_slices(tmp_path, starts):
    for number, start in enumerate(starts):
        write_pass(tmp_path, start + np.arange(3) * 3, AcquisitionNumber=number, AcquisitionTime=f"1015{number}0")
    assert read_scan(tmp_path).image.GetDepth() == max(starts) // 3 + 3


@pytest.mark.parametrize("heights", [(0, 3, 6, 12, 18, 24, 27, 30), (0, 6, 12, 18, 21, 24), (0, 3, 6, 18, 21, 24)])
def test_three_lost_slices_are_not_uneven_spacing(tmp_path, heights):
    write_pass(tmp_path, heights)
    with pytest.raises(DecompositionError, match="slice missing"):
        read_scan(tmp_path)


def test_thicker_slices_further_apart_are(tmp_path):
    write_pass(tmp_path, (0, 3, 6))
    write_pass(tmp_path, (12, 18, 24), SliceThickness=6, InstanceNumber=None)
    assert read_scan(tmp_path).image.GetDepth() == 9


def test_one_energy_over_a_shorter_range_is_compared_where_both_have_slices(tmp_path):
    for hu, name, first in zip(painted_hu(slices=1)[:, 0], ("50keV", "100keV"), (0, 4), strict=True):
        for index in range(first, 8):
            write_pass(tmp_path, [3 * index], name, hu, AcquisitionTime=f"10150{index}")
    assert voxels(linear(tmp_path).valid).any(axis=(1, 2)).tolist() == [False] * 4 + [True] * 4


def deflated(dataset, path):
    dataset.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    dataset.save_as(path, enforce_file_format=True)


def bare(dataset, path):
    del dataset.file_meta
    pydicom.dcmwrite(path, dataset, implicit_vr=True, little_endian=True)


def wobbling(dataset, path):
    sine = 0.00045 + 0.0001 * (dataset.InstanceNumber % 2)
    dataset.ImageOrientationPatient = [1, 0, 0, 0, 1, round(sine, 5)]
    dataset.save_as(path, enforce_file_format=True)


@pytest.mark.parametrize("write", [deflated, bare, wobbling])
def test_an_unusual_file_gives_the_same_ct_numbers(tmp_path, write):
    hu = np.tile(painted_hu()[0], (1, 4, 4))
    for number, dataset in enumerate(slices_of(hu, "50keV")):
        write(dataset, tmp_path / str(number))
    assert np.array_equal(voxels(read_scan(tmp_path).image), hu)


def test_linked_folders_are_entered_once_and_never_upwards(tmp_path):
    (tmp_path / "study").mkdir()
    write_study(tmp_path / "neighbour", PatientID="other")
    (tmp_path / "study" / "series").symlink_to(write_study(tmp_path / "archive"))
    (tmp_path / "study" / "loop").symlink_to(tmp_path / "study")
    (tmp_path / "study" / "up").symlink_to(tmp_path)
    assert [series.slice_count for series in Study.scan(tmp_path / "study").series] == [4, 4]


def test_a_segment_knows_how_much_of_it_lies_outside_the_scan():
    grid, mask = Grid.of(as_volume(painted_hu()[0])), np.ones((16, 56, 64), np.uint8)
    assert [read_regions(as_volume(one), grid)[0].outside_share for one in (mask, mask[:4])] == [0.75, 0]


def test_each_label_is_found_whole_however_its_slices_lie():
    labels = np.zeros((4, 56, 64), np.uint32)
    labels[0], labels[1, 0, 0], labels[3, -1, -1], labels[2, 9:20, 5] = 3, 7, 7, 2**31
    regions = read_regions(as_volume(labels), Grid.of(as_volume(labels)))
    assert [(one.name, one.values(labels).tolist()) for one in regions] == [
        (f"label {label}", labels[labels == label].tolist()) for label in (3, 7, 2**31)
    ]
