"""Slice views on Slicer's own slice logic, displayable managers and interactor style, rendered off screen."""

from functools import cached_property

import numpy as np
import slicer
import vtk
from PIL import Image
from vtk.util import numpy_support

_MANAGERS = ("Crosshair", "Markups", "ColorLegend")
_ORIENTATIONS = {"Red": "Axial", "Yellow": "Sagittal", "Green": "Coronal", "Slice4": "Axial"}
VIEW_PX = 420


class SliceWidget:
    def __init__(self, name, application):
        self._application, self._logic = application, slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(application)
        self._logic.SetMRMLScene(slicer.mrmlScene)
        node = self._logic.AddSliceNode(name)
        node.SetDefaultOrientation(_ORIENTATIONS[name])
        node.SetOrientationToDefault()
        application.GetSliceLogics().AddItem(self._logic)
        self._logic.ResizeSliceNode(VIEW_PX, VIEW_PX)

    def sliceLogic(self):
        self._logic.ResizeSliceNode(VIEW_PX, VIEW_PX)
        return self._logic

    @cached_property
    def _window(self):
        window, renderer = vtk.vtkRenderWindow(), vtk.vtkRenderer()
        window.SetOffScreenRendering(True)
        window.SetMultiSamples(0)
        window.SetSize(VIEW_PX, VIEW_PX)
        window.AddRenderer(renderer)
        renderer.GetActiveCamera().ParallelProjectionOn()
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(window)
        self._interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self._interactor.Initialize()
        self._mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self._mapper.SetColorWindow(255)
        self._mapper.SetColorLevel(127.5)
        actor.SetMapper(self._mapper)
        actor.GetProperty().SetDisplayLocationToBackground()
        renderer.AddViewProp(actor)

        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(self._application)
        for name in (
            *(f"vtkMRML{one}DisplayableManager" for one in _MANAGERS),
            "vtkMRMLSegmentationsDisplayableManager2D",
        ):
            if not factory.IsDisplayableManagerRegistered(name):
                factory.RegisterDisplayableManager(name)
        self._managers = factory.InstantiateDisplayableManagers(renderer)
        self._managers.SetMRMLDisplayableNode(self._logic.GetSliceNode())
        self._style = slicer.vtkMRMLSliceViewInteractorStyle()
        self._style.SetSliceLogic(self._logic)
        self._style.SetDisplayableManagers(self._managers)
        self._style.SetInteractor(self._interactor)
        return window

    def picture(self):
        window = self._window
        self._mapper.SetInputConnection(self.sliceLogic().GetImageDataConnection())
        window.Render()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(window)
        grab.ReadFrontBufferOff()
        grab.Update()
        pixels = numpy_support.vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars())
        return Image.fromarray(pixels.reshape(VIEW_PX, VIEW_PX, -1)[::-1].copy())

    def drag(self, start_ras, end_ras=None):
        """With the mouse; without an end, a click."""
        self.picture()
        path = [(start_ras, "MouseMoveEvent"), (start_ras, "LeftButtonPressEvent")]
        path += [(end_ras, "MouseMoveEvent")] if end_ras else []
        to_ras = slicer.util.arrayFromVTKMatrix(self._logic.GetSliceNode().GetXYToRAS())
        for point, event in (*path, (end_ras or start_ras, "LeftButtonReleaseEvent")):
            self._interactor.SetEventInformation(
                *np.rint(np.linalg.solve(to_ras, (*point, 1))[:2]).astype(int).tolist()
            )
            getattr(self._interactor, event)()


class LayoutManager:
    def __init__(self, application):
        self._application = application
        self._widgets = {name: SliceWidget(name, application) for name in _ORIENTATIONS}
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)

    def setLayout(self, layout):
        self._logic.GetLayoutNode().SetViewArrangement(layout)

    def sliceWidget(self, name):
        return self._widgets[name]

    def mrmlSliceLogics(self):
        return self._application.GetSliceLogics()
