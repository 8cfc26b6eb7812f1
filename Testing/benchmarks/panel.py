"""Slicer's logic and the panel, on the harness. Drawing the views is not timed."""

import itertools
import subprocess
import sys
import tempfile
import time

import numpy as np
import slicer
from PySide6 import QtWidgets

from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.methods.loading import load_method
from MaterialDecompositionLib.methods.table import METHODS
from MaterialDecompositionLib.scene.round_rois import all_handles
from MaterialDecompositionLib.scene.segments import labelmap_from
from MaterialDecompositionLib.scene.volumes import add_volume, ijk_to_ras
from Testing.harness.application import start
from Testing.harness.user import User

from .common import ENERGIES, STUDY, seconds, table, volumes


def load(slices, phase="Venous"):
    images = zip(ENERGIES, volumes(slices), strict=True)
    return [add_volume(f"Chest {phase} {name}", voxels(image, writable=True), Grid.of(image)) for name, image in images]


def module_load():
    script = """
import importlib, sys, time
from Testing.harness.application import start
start()
del sys.modules["MaterialDecomposition"]
started = time.perf_counter()
importlib.import_module("MaterialDecomposition")
assert "torch" not in sys.modules
print(time.perf_counter() - started)
"""
    return float(subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE).stdout)


def in_view(user, view, layer):
    """Whether the middle of the viewed slice has been filled. Layer 1 is the overlay."""
    node = user.view(view) and user.shown(view)[layer]
    is_ours = node and node.GetAttribute("MaterialDecomposition.Quantity")
    return bool(is_ours) and slicer.util.arrayFromVolume(node)[STUDY // 2, 190:200, 260:270].any()


def longest_pause(user):
    """Of the event loop, until the work is done."""
    pauses = []
    while user.panel.is_busy:
        started = time.perf_counter()
        QtWidgets.QApplication.processEvents()
        pauses.append(time.perf_counter() - started)
    return max(pauses)


def method_rows(user):
    for name, method in METHODS.items():
        load_method(name)
        row = [method.label]
        for slices in (1, STUDY):
            pair = load(slices)
            row.append(seconds(lambda pair=pair, name=name: user.logic.decompose(*pair, method=name), 1))
            slicer.mrmlScene.Clear()
        load(STUDY)
        user.choose("methodBox", method.label)
        started = time.perf_counter()
        user.click("decomposeButton", wait=False)
        user.wait(until=lambda: in_view(user, "Slice4", 1))
        first = time.perf_counter() - started
        pause = longest_pause(user)
        yield *row, time.perf_counter() - started, first, pause
        slicer.mrmlScene.Clear()


def hundred_organs(volume):
    """In one layer, as other modules make them. Half are thin and oblique, so that their boxes overlap like ribs."""
    labels = np.zeros(slicer.util.arrayFromVolume(volume).shape, np.uint8)
    for number, (k, j, i) in enumerate(np.ndindex(5, 2, 5), 1):
        labels[60 * k : 60 * k + 55, 150 + 110 * j : 250 + 110 * j, 100 + 62 * i : 155 + 62 * i] = number
    for number, row in itertools.product(range(50), range(130, 380)):
        labels[5 * number + row // 8, row, [*range(80, 90), *range(420, 430)]] = 51 + number
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    node.SetIJKToRASMatrix(ijk_to_ras(volume))
    slicer.util.updateVolumeFromArray(node, labels)
    organs = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Organs")
    slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(node, organs)
    return organs


def action_rows(user):
    yield "Loading the module", module_load()
    user.choose("methodBox", "context-net")
    yield "Sample scan", seconds(lambda: user.click("sampleButton"), 1)
    slicer.mrmlScene.Clear()
    low, _ = load(STUDY)
    user.click("decomposeButton", wait=False)
    user.wait(until=lambda: in_view(user, "Slice4", 1))
    yield "Cancel", seconds(lambda: user.click("cancelButton"), 1)
    user.click("decomposeButton")

    def slide():
        user["kevSlider"].setValue(kev := user["kevSlider"].value() + 1)
        user.wait(until=lambda: str(kev) in user.view("Yellow").caption and in_view(user, "Yellow", 0))

    yield "Moving the keV slider, to the slice in view", max(seconds(slide, 1) for _ in range(8))
    yield "… to the whole volume", seconds(lambda: (slide(), user.wait()), 2)

    height = user.view().sliceLogic().GetSliceOffset()
    for button, radius_mm in (("circleButton", 10), ("sphereButton", 15), ("sphereButton", 60)):
        user.draw(button, (-6, 44 + 2 * radius_mm, height))
        handles = all_handles()[-1]
        radii = iter(radius_mm + np.arange(5) / 10)

        def resize(handles=handles, radii=radii):
            handles.SetNthControlPointPosition(1, *np.add(handles.GetNthControlPointPosition(0), (next(radii), 0, 0)))
            user.wait()

        yield (
            f"Resizing a {button[:6]} of radius {radius_mm} mm, to the table",
            max(seconds(resize, 1) for _ in range(5)),
        )

    segmentation = user.panel.settings.segmentation
    organ = segmentation.GetSegmentation().AddEmptySegment("", "organ")

    def paint(mask, first, mode):
        labelmap = labelmap_from(mask, np.array(first), ijk_to_ras(low))
        slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(labelmap, segmentation, organ, mode)

    paint(np.ones((50, 140, 145), bool), (80, 180, 20), 0)
    user.wait()
    paint(np.ones((1, 10, 10), bool), (220, 180, 20), 1)
    yield "A brush stroke on a 1.5 L segment, to the table", seconds(user.wait, 1)
    yield "Spectral curves of those four", seconds(lambda: user.click("curveButton"), 1)
    yield "logic.statistics of those four", seconds(lambda: user.logic.statistics(user.result, segmentation), 1)
    with tempfile.TemporaryDirectory() as folder:
        yield "The report of those four", seconds(lambda: user.click("reportPageButton", answer=f"{folder}/r.html"), 1)

    load(STUDY, "Arterial")
    user.choose("scanBox", "Venous")
    yield "Compare with a second phase, decomposing it too", seconds(lambda: user.choose("compareBox", "Arterial"), 1)
    yield "Resizing an ROI in both phases, to the table", seconds(lambda: resize(handles, iter([50])), 1)
    user.choose("compareBox", "None")

    organs = hundred_organs(low)
    user.wait()
    yield (
        "100 organs of 15 million voxels in all, to the table",
        seconds(lambda: user.choose("segmentationSelector", organs.GetName()), 1),
    )
    assert len(user.figures()) == 100


def run():
    start()
    user = User()
    header = ["Method", "Logic, 1 slice", f"Logic, {STUDY}", f"Panel, {STUDY}", "Click to first slice", "Longest pause"]
    table("Slicer, in seconds", header, method_rows(user))
    table(f"The panel on {STUDY} slices, in seconds", ["Action", "s"], action_rows(user))
    user.close()
