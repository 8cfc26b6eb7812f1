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

from . import dicom, strict_qt, widgets
from .editor import qMRMLSegmentEditorWidget
from .views import LayoutManager

PANEL_PX = (470, 760)
"""With the views, the inside of a laptop's window."""

_CACHE = tempfile.TemporaryDirectory()
_LOGICS = {
    "Colors": "vtkSlicerColorLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "SubjectHierarchy": "vtkSlicerSubjectHierarchyModuleLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Plots": "vtkSlicerPlotsLogic",
    "Sequences": "vtkSlicerSequencesLogic",
}


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass

    def onReload(self):
        """Only the module's own file is run again, and `enter` is not called."""
        module, window = sys.modules["MaterialDecomposition"], strict_qt.raw(self.parent)
        module.__spec__.loader.exec_module(module)
        for child in window.findChildren(QtWidgets.QWidget):
            child.hide()
        self.cleanup()
        window.set_up()


class ScriptedLoadableModuleLogic:
    def getParameterNode(self):
        tag = type(self).__name__.removesuffix("Logic")
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetSingletonTag(tag)
        return slicer.mrmlScene.GetSingletonNode(tag, node.GetClassName()) or slicer.mrmlScene.AddNode(node)


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        print(message)


class ModuleWindow(QtWidgets.QWidget):
    """The module's place in the main window. Slicer makes one; here the newest counts."""

    current = None
    isEntered = widgets.stored(bool, "_is_entered", False)

    def __init__(self):
        super().__init__()
        ModuleWindow.current = self
        QtWidgets.QVBoxLayout(self)
        self.set_up()
        self.resize(*PANEL_PX)
        self.show()

    def set_up(self):
        self.module_widget = sys.modules["MaterialDecomposition"].MaterialDecompositionWidget(strict_qt.wrap(self))
        self.module_widget.setup()

    def enter(self):
        if not self.isEntered:
            self.isEntered = True
            self.module_widget.enter()

    def leave(self):
        if self.isEntered:
            self.isEntered = False
            self.module_widget.exit()

    def quit(self):
        self.leave()
        self.module_widget.cleanup()
        self.close()
        ModuleWindow.current = None


class Questions:
    """Those that were asked in a dialog, and the answer that they get."""

    asked, answer = [], True

    @classmethod
    def confirm(cls, text):
        cls.asked.append(text)
        return cls.answer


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
        qMRMLSegmentEditorWidget,
    ]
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
    slicer.app = SimpleNamespace(
        applicationLogic=lambda: application,
        layoutManager=lambda: layout,
        processEvents=qt_application.processEvents,
        temporaryPath=_CACHE.name,
        majorVersion=5,
        minorVersion=12,
        applicationVersion="5.12 core, in the test harness",
    )
    slicer.util.confirmOkCancelDisplay = Questions.confirm
    slicer.util.selectModule = lambda name: (ModuleWindow.current or ModuleWindow()).enter()
    slicer.util.getModuleWidget = lambda name: ModuleWindow.current.module_widget
    slicer.dicomDatabase = dicom.DicomDatabase()
    _module("DICOMLib", DICOMUtils=dicom.DICOMUtils)
    sys.path.insert(0, str(module_folder))
    return importlib.import_module("MaterialDecomposition")
