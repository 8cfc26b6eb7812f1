"""The few parts of desktop Slicer that `slicer-core` lacks, around its real scene and module logics."""

import importlib
import os
import sys
import tempfile
import unittest
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["QT_LOGGING_RULES"] = "default.warning=false"
os.environ["VTK_DEFAULT_OPENGL_WINDOW"] = "vtkEGLRenderWindow"

import slicer
import vtk
from PySide6 import QtWidgets

from Testing.support.paths import CHECKOUT

from . import strict_qt, widgets
from .views import LayoutManager

_CACHE = tempfile.TemporaryDirectory()
_LOGICS = {
    "Colors": "vtkSlicerColorLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "SubjectHierarchy": "vtkSlicerSubjectHierarchyModuleLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Plots": "vtkSlicerPlotsLogic",
}


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass


class ScriptedLoadableModuleLogic:
    def getParameterNode(self):
        tag = type(self).__name__.removesuffix("Logic")
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetSingletonTag(tag)
        return slicer.mrmlScene.GetSingletonNode(tag, node.GetClassName()) or slicer.mrmlScene.AddNode(node)


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        print(message)


class DicomDatabase:
    def __init__(self):
        self.files = {}

    def fileForInstance(self, uid):
        return str(self.files.get(uid, ""))


def _module(name, **members):
    sys.modules[name] = module = ModuleType(name)
    module.__dict__.update(members)
    return module


@cache
def start(module_folder=CHECKOUT / "MaterialDecomposition"):
    """Returns the module, imported the way Slicer imports it."""
    vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_WARNING)
    qt_application = QtWidgets.QApplication([])
    qt_application.setStyle("Fusion")
    strict_qt.install()
    strict_qt.CUSTOM_WIDGETS += [
        widgets.ctkCollapsibleButton,
        widgets.qMRMLNodeComboBox,
        widgets.qMRMLSegmentEditorWidget,
    ]
    slicer.i18n = _module("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text)
    bases = {name: value for name, value in globals().items() if name.startswith("ScriptedLoadableModule")}
    slicer.ScriptedLoadableModule = _module("slicer.ScriptedLoadableModule", **bases)

    slicer.mrmlScene, application = slicer.vtkMRMLScene(), slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(slicer.mrmlScene)
    application.SetHomeDirectory(_CACHE.name)
    application.SetShareDirectory("share")
    Path(_CACHE.name, "share", "ColorFiles").mkdir(parents=True)
    Path(_CACHE.name, ".slicer-cache").touch()
    remote = slicer._remote = slicer.vtkMRMLRemoteIOLogic()
    remote.GetCacheManager().SetRemoteCacheDirectory(_CACHE.name)
    application.SetMRMLSceneDataIO(slicer.mrmlScene, remote, slicer.vtkDataIOManagerLogic())
    application.SetSliceLogics(vtk.vtkCollection())
    slicer.mrmlScene.AddNewNodeByClass("vtkMRMLCrosshairNode")
    slicer.modules = SimpleNamespace()
    for name, kind in _LOGICS.items():
        logic = getattr(slicer, kind)()
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(slicer.mrmlScene)
        application.SetModuleLogic(name, logic)
        setattr(slicer.modules, name.lower(), SimpleNamespace(logic=lambda logic=logic: logic))
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(slicer.mrmlScene)
    layout = LayoutManager(application)
    slicer.app = SimpleNamespace(applicationLogic=lambda: application, layoutManager=lambda: layout, _qt=qt_application)
    slicer.dicomDatabase = DicomDatabase()
    sys.path.insert(0, str(module_folder))
    return importlib.import_module("MaterialDecomposition")
