"""Slicer's logic and the panel, on the harness. Drawing the views is not timed."""

import subprocess
import sys
import time

import numpy as np
import slicer
from PySide6 import QtWidgets

from MaterialDecompositionLib.core.grid import Grid, voxels
from MaterialDecompositionLib.methods.loading import load_method
from MaterialDecompositionLib.methods.table import METHODS
from MaterialDecompositionLib.scene.segments import labelmap_from
from MaterialDecompositionLib.scene.volumes import add_volume, ijk_to_ras
from Testing.harness.application import start
from Testing.harness.user import User

from .common import ENERGIES, STUDY, seconds, table, volumes


def load(slices):
    images = zip(ENERGIES, volumes(slices), strict=True)
    return [add_volume(f"Chest {name}", voxels(image, writable=True), Grid.of(image)) for name, image in images]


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
    """Whether the middle of the viewed slice has been filled."""
    node = getattr(user.view(view).sliceLogic(), f"Get{layer}Layer")().GetVolumeNode()
    return node is not None and slicer.util.arrayFromVolume(node)[STUDY // 2, 190:200, 260:270].any()


def longest_pause(user):
    """Of the event loop, until the work is done."""
    pauses = []
    while user.panel.runner.is_busy:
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
        user.wait(until=lambda: in_view(user, "Red", "Foreground"))
        first = time.perf_counter() - started
        pause = longest_pause(user)
        yield *row, time.perf_counter() - started, first, pause
        slicer.mrmlScene.Clear()


def action_rows(user):
    yield "Loading the module", module_load()
    yield "Sample scan", seconds(lambda: user.click("sampleButton"), 1)
    slicer.mrmlScene.Clear()
    low, _ = load(STUDY)
    user.click("decomposeButton", wait=False)
    user.wait(until=lambda: in_view(user, "Red", "Foreground"))
    yield "Cancel", seconds(lambda: user.click("cancelButton"), 1)
    user.click("decomposeButton")

    def slide():
        user["kevSlider"].setValue(user["kevSlider"].value() + 1)
        user.wait(until=lambda: in_view(user, "Slice4", "Background"))

    yield "Moving the keV slider, to the slice in view", max(seconds(slide, 1) for _ in range(8))
    yield "… to the whole volume", seconds(lambda: (slide(), user.wait()), 2)

    height = user.view().sliceLogic().GetSliceOffset()
    for button, radius_mm in (("circleButton", 10), ("sphereButton", 15), ("sphereButton", 60)):
        user.draw(button, (-6, 44 + 2 * radius_mm, height))
        handles = slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")[-1]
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


def run():
    user = User(start())
    header = ["Method", "Logic, 1 slice", f"Logic, {STUDY}", f"Panel, {STUDY}", "Click to first slice", "Longest pause"]
    table("Slicer, in seconds", header, method_rows(user))
    table(f"The panel on {STUDY} slices, in seconds", ["Action", "s"], action_rows(user))
    user.close()
