"""Slice views on Slicer's own slice logic, displayable managers and interactor style, rendered off screen."""

import numpy as np
import slicer
import vtk
from PIL import Image
from PySide6 import QtCore
from vtk.util import numpy_support

_MANAGERS = ("Crosshair", "Markups", "ColorLegend")
VIEWPORT_PX = (900, 760)


class SliceWidget:
    """Also its own slice view."""

    def __init__(self, name, application):
        self._application, self._logic = application, slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(application)
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._logic.SetSliceNode(slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode"))
        application.GetSliceLogics().AddItem(self._logic)
        self._annotation = vtk.vtkCornerAnnotation()
        self._annotation.SetMaximumFontSize(14)
        self._annotation.SetMinimumFontSize(14)
        self._annotation.GetTextProperty().ShadowOn()
        self._window = self._make_window()

    def resize(self, size_px):
        self._window.SetSize(*size_px)
        self._logic.ResizeSliceNode(*size_px)

    def sliceLogic(self):
        return self._logic

    def mrmlSliceNode(self):
        return self._logic.GetSliceNode()

    def sliceView(self):
        return self

    def cornerAnnotation(self):
        return self._annotation

    def scheduleRender(self):
        pass

    def forceRender(self):
        window = self._window
        self._mapper.SetInputConnection(self._logic.GetImageDataConnection())
        self._actor.SetVisibility(self._logic.GetImageDataConnection() is not None)
        window.Render()

    def interactorStyle(self):
        return self._window.GetInteractor().GetInteractorStyle()

    @property
    def caption(self):
        return self._annotation.GetText(vtk.vtkCornerAnnotation.UpperEdge) or ""

    def _make_window(self):
        window, renderer = vtk.vtkRenderWindow(), vtk.vtkRenderer()
        window.SetOffScreenRendering(True)
        window.SetMultiSamples(0)
        window.SetSize(*self.mrmlSliceNode().GetDimensions()[:2])
        window.AddRenderer(renderer)
        renderer.GetActiveCamera().ParallelProjectionOn()
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(window)
        self._interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self._interactor.Initialize()
        self._mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self._actor = actor
        self._mapper.SetColorWindow(255)
        self._mapper.SetColorLevel(127.5)
        actor.SetMapper(self._mapper)
        actor.GetProperty().SetDisplayLocationToBackground()
        renderer.AddViewProp(actor)
        renderer.AddViewProp(self._annotation)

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
        self.forceRender()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(window)
        grab.ReadFrontBufferOff()
        grab.Update()
        pixels = numpy_support.vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars())
        return Image.fromarray(pixels.reshape(*window.GetSize()[::-1], -1)[::-1].copy())

    def drag(self, start_ras, end_ras=None):
        """With the mouse; without an end, a click."""
        self.forceRender()
        path = [(start_ras, "MouseMoveEvent"), (start_ras, "LeftButtonPressEvent")]
        path += [(end_ras, "MouseMoveEvent")] if end_ras else []
        to_ras = slicer.util.arrayFromVTKMatrix(self._logic.GetSliceNode().GetXYToRAS())
        for point, event in (*path, (end_ras or start_ras, "LeftButtonReleaseEvent")):
            self._interactor.SetEventInformation(
                *np.rint(np.linalg.solve(to_ras, (*point, 1))[:2]).astype(int).tolist()
            )
            getattr(self._interactor, event)()


class LayoutManager:
    """A layout makes its views at once, and they get their real size when the event loop next runs."""

    def __init__(self, application):
        self._application, self._widgets = application, {}
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._timer = QtCore.QTimer(singleShot=True, timeout=self._resize)
        self._logic.GetLayoutNode().AddObserver("ModifiedEvent", lambda *_: self._timer.start(0))
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndBatchProcessEvent, lambda *_: self._timer.start(0))
        self.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)

    @property
    def layout(self):
        return self._logic.GetLayoutNode().GetViewArrangement()

    def setLayout(self, layout):
        self._logic.GetLayoutNode().SetViewArrangement(layout)
        for name in self.sliceViewNames():
            self.sliceWidget(name)

    def sliceViewNames(self):
        return [node.GetLayoutName() for node in self._logic.GetViewNodes() if node.IsA("vtkMRMLSliceNode")]

    def sliceWidget(self, name):
        if name not in self._widgets and slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode"):
            self._widgets[name] = SliceWidget(name, self._application)
        return self._widgets.get(name)

    def mrmlSliceLogics(self):
        return self._application.GetSliceLogics()

    def _resize(self):
        names = self.sliceViewNames()
        for name in names:
            self.sliceWidget(name).resize((VIEWPORT_PX[0] // max(len(names) // 2, 2), VIEWPORT_PX[1] // 2))
