from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from MaterialDecompositionLib import DecompositionError, decompose
from MaterialDecompositionLib.core.quantities import VALID
from MaterialDecompositionLib.maps.table import request
from MaterialDecompositionLib.referral.canvas import VIEW_PX, without_legend
from MaterialDecompositionLib.referral.key_images import MOST_DEFAULT_VIEWS, KeyView, default_key_views, key_image
from MaterialDecompositionLib.reporting import fonts
from Testing.support.painted import CALIBRATION, HA_AT, IODINE_AT, WATER_AT, disc, painted_pair, point
from Testing.support.readings import painted_reading, reading_of, renamed, wedge

IODINE = request("iodine")
HEIGHT_MM = 132.0
PIXELS_PER_MM = VIEW_PX[1] / HEIGHT_MM


def view_of(readings, view):
    return np.asarray(without_legend(key_image(readings, view)), int)[-VIEW_PX[1] :, : VIEW_PX[0]]


def offset_mm(mask):
    """From the middle of the view, as (right, down)."""
    return (np.array(ndimage.center_of_mass(mask))[::-1] - (np.array(VIEW_PX) - 1) / 2) / PIXELS_PER_MM


def is_warm(pixels):
    return pixels[..., 0] - pixels[..., 2] > 30


@pytest.mark.parametrize("stored", ["LPS", "RAI", "SLA"])
@pytest.mark.parametrize(
    ("plane", "expected"), [("Axial", (-6, -4)), ("Coronal", (-6, -1.5)), ("Sagittal", (-4, -1.5))]
)
def test_iodine_and_its_roi_lie_where_a_radiologist_expects_them(stored, plane, expected):
    maps = decompose(
        *(sitk.DICOMOrient(one, stored) for one in painted_pair()), method="ls-md", calibration=CALIBRATION
    )
    near = np.linalg.norm(maps.measurement.grid.all_points() - np.add(point(IODINE_AT, 1), (0, 0, 1.5)), axis=-1) < 9
    region = replace(wedge("Rod", IODINE_AT), box=tuple(slice(0, length) for length in near.shape), mask=near)
    reading = replace(reading_of(maps, regions=[region]), colours=[(0, 0, 1)])
    view = KeyView(
        0, IODINE, tuple(np.add(point(IODINE_AT, 1), (6, 4, 0))), plane, (5, 6), opacity=1, height_mm=HEIGHT_MM
    )
    assert offset_mm(is_warm(view_of([replace(reading, regions=[], readouts=[], colours=[])], view))) == pytest.approx(
        expected, abs=0.3
    )
    outline = (view_of([reading], view) == (0, 0, 255)).all(axis=-1)
    assert offset_mm(outline) == pytest.approx(expected, abs=0.3)


def test_the_ruler_and_the_anatomy_share_one_scale(a_reading):
    plain = replace(a_reading, regions=[], readouts=[])
    pixels = view_of([plain], KeyView(0, request("vnc"), point((32, 28), 1), window=(-501, -500), height_mm=HEIGHT_MM))
    is_white = (pixels == 255).all(axis=-1)
    assert is_white[VIEW_PX[1] // 2 - 15, 60:-60].sum() / PIXELS_PER_MM == pytest.approx(100, abs=2)
    assert is_white[-17, :300].sum() / PIXELS_PER_MM == pytest.approx(20, abs=0.3)


def test_a_tilted_scan_shows_its_own_slices_and_its_true_sagittal_shape(tmp_path):
    reading = painted_reading(tmp_path, regions=[], method="ls-md", ImageOrientationPatient=[1, 0, 0, 0, 0.96, -0.28])
    grid = reading.measurement.grid
    centre = tuple(grid.points(np.array([IODINE_AT[0], 34, 1.5])))
    assert "Axial, tilted 16°" in key_image([reading], KeyView(0, IODINE, centre)).info["Description"]
    pixels = view_of([reading], KeyView(0, IODINE, centre, "Sagittal", (0, 1), opacity=1, height_mm=HEIGHT_MM))
    assert offset_mm(is_warm(pixels)) == pytest.approx((-20 * 0.96, -20 * 0.28), abs=0.4)


def test_voxels_that_cannot_be_trusted_are_hatched(an_earlier_reading):
    measurement, view = an_earlier_reading.measurement, KeyView(0, IODINE, point(WATER_AT, 1), height_mm=HEIGHT_MM)
    valid = measurement.volumes[VALID] * ~disc(WATER_AT, 5)
    doubted = replace(
        an_earlier_reading, measurement=replace(measurement, volumes={**measurement.volumes, VALID: valid})
    )
    changed = (view_of([doubted], view) != view_of([an_earlier_reading], view)).any(axis=-1)
    assert offset_mm(changed) == pytest.approx((0, 0), abs=0.5)
    notes = [" ".join(key_image([one], view).info["Notes"]) for one in (doubted, an_earlier_reading)]
    assert ["Hatched" in one for one in notes] == [True, False]


def test_a_key_image_is_the_same_whatever_names_the_patient(a_reading):
    view = KeyView(0, IODINE, point(IODINE_AT, 2))
    telling = replace(renamed(a_reading, ["Rod of MÜLLER_4711", "Water", "Mineral"]), phase="Venous, 10:15:00, Müller")
    first, second = (
        key_image([telling], view),
        key_image([renamed(a_reading, ["Rod of ***_***", "Water", "Mineral"])], view),
    )
    assert (first.tobytes(), first.info) == (second.tobytes(), second.info)


def test_a_name_that_no_font_can_write_gives_way_to_the_number(a_reading, monkeypatch):
    def drawn(name):
        return key_image([renamed(a_reading, [name, "Water", "Mineral"])], KeyView(0, IODINE, point(IODINE_AT, 2)))

    assert drawn("Опухоль").tobytes() not in (drawn("ROI 1").tobytes(), drawn("Опухоли").tobytes())
    monkeypatch.setattr(fonts, "INSTALLED_FONTS", ("absent.ttf",))
    picture = drawn("Опухоль")
    assert picture.tobytes() == drawn("ROI 1").tobytes()
    assert "1 Опухоль, venous" in picture.info["Description"]


def test_default_views_cut_every_roi_and_share_slices(a_reading):
    def heights(*slices):
        regions = [wedge("ROI", HA_AT, one) for one in slices]
        reading = replace(a_reading, regions=regions, readouts=[a_reading.readouts[1]] * len(regions))
        return [view.centre_lps[2] for view in default_key_views([reading])]

    assert heights((0, 1), (0, 4), (3, 4)) == [10, 19]
    assert heights() == [16]
    apart = replace(a_reading, regions=[wedge("ROI", HA_AT, (index, index + 1)) for index in range(3)])
    assert [view.reading for view in default_key_views([apart] * 3)] == [0, 0, 1, 1, 2, 2]
    assert len(default_key_views([apart] * (MOST_DEFAULT_VIEWS + 1))) == MOST_DEFAULT_VIEWS + 1


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"centre_lps": (0, 0, 500)}, "outside the scan"),
        ({"plane": "Oblique"}, "no plane"),
        ({"reading": 1}, "names reading 1"),
        ({"window": (5, 5)}, "window"),
        ({"height_mm": 0}, "field of view"),
        ({"request": request("urate")}, "no map urate"),
    ],
)
def test_a_view_that_cannot_be_is_refused(an_earlier_reading, changes, reason):
    with pytest.raises(DecompositionError, match=reason):
        key_image([an_earlier_reading], replace(KeyView(0, IODINE, point(IODINE_AT)), **changes))
