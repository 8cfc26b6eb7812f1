import numpy as np
import pytest
import slicer

from MaterialDecompositionLib.scene.presets import PRESETS
from Testing.support.nodes import load, ras, volume_names
from Testing.support.painted import IODINE_AT, WATER_AT, disc, painted_hu

array = slicer.util.arrayFromVolume
VIEWS = ("Red", "Slice4", "Green", "Yellow")


@pytest.fixture
def a_reader(a_user):
    load(painted_hu(iodine=-1.2, noise_hu=5).clip(min=-1000), ("Venous 50keV", "Venous 100keV"))
    a_user.click("decomposeButton")
    return a_user


def window(node):
    return node.GetDisplayNode().GetWindowLevelMin(), node.GetDisplayNode().GetWindowLevelMax()


def colour_at(view, point):
    pixel = np.linalg.solve(slicer.util.arrayFromVTKMatrix(view.mrmlSliceNode().GetXYToRAS()), (*point, 1))[:2]
    return np.asarray(view.picture())[::-1][round(pixel[1]), round(pixel[0]), :3].astype(int)


def test_each_preset_sets_the_views_their_windows_and_the_columns(a_reader):
    a_reader.draw("circleButton", ras(IODINE_AT, 2))
    assert a_reader.captions() == [f"Venous · {one}" for one in ("Mixed", "Iodine", "Virtual non-contrast", "55 keV")]
    for name, preset in PRESETS.items():
        a_reader.click(f"{name}Button")
        topmost = [next(filter(None, a_reader.shown(view)[::-1])) for view in VIEWS]
        assert topmost == [a_reader.result.record.GetNodeReference(one.key) for one in preset.maps]
        assert tuple(a_reader.view(view).mrmlSliceNode().GetOrientation() for view in VIEWS) == preset.planes
        assert a_reader["roiTable"].columnCount() == len(preset.columns) + 3
        assert a_reader["roiTable"].horizontalScrollBar().maximum() == 0
    a_reader.click("headButton")
    assert [window(node) for node in a_reader.shown("Slice4")] == [(0, 80), (0, 3)]


def test_a_lesion_of_0_8_is_plain_to_see_and_water_has_no_colour(a_reader):
    assert array(a_reader.result.iodine)[2][disc(IODINE_AT, 3)].mean() == pytest.approx(0.8, abs=0.15)
    lesion, water = (colour_at(a_reader.view("Slice4"), ras(place, 2)) for place in (IODINE_AT, WATER_AT))
    assert (np.ptp(water), np.ptp(lesion) > 80, lesion.max() > water.max()) == (0, True, True)


def test_the_slider_refills_one_volume_and_leaves_the_users_own_settings(a_reader):
    result, composite = a_reader.result, a_reader.view("Green").sliceLogic().GetSliceCompositeNode()
    composite.SetBackgroundVolumeID(result.high.GetID())
    a_reader.view("Slice4").sliceLogic().GetSliceCompositeNode().SetForegroundOpacity(0.2)
    a_reader.view("Yellow").mrmlSliceNode().SetOrientation("Coronal")
    a_reader.shown("Yellow")[0].GetDisplayNode().SetWindowLevelMinMax(-5, 5)
    count = len(volume_names())
    for kev, expected in ((50, result.low), (100, result.high)):
        for passing in (kev - 2, kev - 1, kev):
            a_reader["kevSlider"].setValue(passing)
            slicer.app.processEvents()
        a_reader.wait()
        node = a_reader.shown("Yellow")[0]
        assert (a_reader.view("Yellow").caption, node.GetSaveWithScene()) == (f"Venous · {kev} keV", True)
        assert abs((array(node) - array(expected))[3, disc(IODINE_AT, 5)].mean()) < 4
    assert len(volume_names()) == count
    a_reader.choose("mapBox1", "Z-effective")
    assert (a_reader.shown("Green")[0], a_reader.view("Green").caption) == (result.high, "Venous 100keV")
    assert a_reader.view("Slice4").sliceLogic().GetSliceCompositeNode().GetForegroundOpacity() == 0.2
    assert (a_reader["planeBox4"].currentText(), window(node)) == ("Coronal", (-5, 5))
    a_reader.click("abdomenButton")
    assert (a_reader.view("Green").caption, window(node)) == ("Venous · Virtual non-contrast", (-170, 330))


def test_a_map_that_the_method_lacks_says_so_and_shows_nothing_in_its_place(a_reader):
    a_reader.choose("methodBox", "LS-MD")
    a_reader.click("decomposeButton")
    a_reader.click("boneButton")
    assert a_reader.shown("Slice4") == [None, None]
    assert "LS-MD has no map vnca" in a_reader.view("Slice4").caption


def test_views_of_one_plane_scroll_together_and_all_have_one_zoom(a_reader):
    a_reader.choose("planeBox3", "Sagittal")
    views = [a_reader.view(name).mrmlSliceNode() for name in VIEWS]
    sagittal = views[2].GetSliceOffset()
    views[1].SetSliceOffset(19)
    assert [view.GetSliceOffset() for view in views] == pytest.approx([19, 19, sagittal, 19])
    for zoom in (1, 0.5):
        views[3].SetFieldOfView(*np.multiply(views[3].GetFieldOfView(), (zoom, zoom, 1)))
        a_reader.view("Slice4").resize((300, 500))
        assert [min(view.GetFieldOfView()[:2]) for view in views] == pytest.approx([110 * zoom] * 4, rel=0.05)


def test_other_modules_get_the_views_back_as_they_were(a_reader):
    manager, four_up = slicer.app.layoutManager(), slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
    a_reader.choose("planeBox2", "Coronal")
    a_reader.window.leave()
    views = [a_reader.view(name).mrmlSliceNode() for name in ("Red", "Green", "Yellow")]
    assert (manager.layout, [view.GetOrientation() for view in views]) == (four_up, ["Axial", "Coronal", "Sagittal"])
    assert a_reader.captions() == ["", "", ""]
    views[1].SetOrientation("Axial")
    views[0].SetSliceOffset(19)
    assert views[1].GetSliceOffset() != 19
    a_reader.window.enter()
    a_reader.wait()
    assert [a_reader.view(name).mrmlSliceNode().GetOrientation()[0] for name in VIEWS] == list("ACAA")
    assert a_reader.view("Yellow").mrmlSliceNode().GetSliceOffset() == pytest.approx(19)


def test_a_colour_scale_goes_with_its_map(a_reader):
    def has_colour_scale(view):
        return np.ptp(np.asarray(a_reader.view(view).picture())[-40:, :, :3], axis=-1).max() > 150

    assert [has_colour_scale(view) for view in VIEWS] == [False, True, False, False]
    a_reader.click("materialsButton")
    assert [has_colour_scale(view) for view in VIEWS] == [True, False, False, False]


def test_a_map_that_would_not_fit_in_memory_is_refused(a_reader, monkeypatch):
    monkeypatch.setattr("MaterialDecompositionLib.core.limits.free_memory", lambda: 100)
    count = len(volume_names())
    a_reader.choose("mapBox4", "Z-effective")
    assert ("GiB is free" in a_reader.message, len(volume_names())) == (True, count)
