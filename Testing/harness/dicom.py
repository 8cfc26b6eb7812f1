"""Slicer's DICOM database and loader, with the habits of the real ones that matter to us."""

import shutil
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pydicom
import slicer
import vtk
from vtk.util import numpy_support

_TO_RAS = np.array([-1, -1, 1])


class DicomDatabase:
    def __init__(self):
        self.files, self._series, self._studies = {}, defaultdict(list), defaultdict(dict)

    def add(self, path):
        header = pydicom.dcmread(path, stop_before_pixels=True)
        self.files[header.SOPInstanceUID] = path
        self._series[header.SeriesInstanceUID].append(header.SOPInstanceUID)
        self._studies[header.StudyInstanceUID][header.SeriesInstanceUID] = None

    def fileForInstance(self, uid):
        return str(self.files.get(uid, ""))

    def seriesForStudy(self, uid):
        return tuple(self._studies[uid])

    def instancesForSeries(self, uid):
        return tuple(self._series[uid])

    def filesForSeries(self, uid):
        return tuple(map(self.fileForInstance, self._series[uid]))


class DICOMUtils:
    @staticmethod
    @contextmanager
    def TemporaryDICOMDatabase(directory):
        own, slicer.dicomDatabase = slicer.dicomDatabase, DicomDatabase()
        try:
            yield slicer.dicomDatabase
        finally:
            slicer.dicomDatabase = own

    @staticmethod
    def importDicom(folder, copyFiles=False):
        if copyFiles:
            folder = shutil.copytree(folder, tempfile.mkdtemp(dir=slicer.app.temporaryPath), dirs_exist_ok=True)
        for path in sorted(Path(folder).rglob("*.dcm")):
            slicer.dicomDatabase.add(path)
        return True

    @staticmethod
    def loadSeriesByUID(uids):
        """Series that differ in Series Time arrive as one volume sequence."""
        series = [list(map(pydicom.dcmread, slicer.dicomDatabase.filesForSeries(uid))) for uid in uids]
        series = [sorted(one, key=lambda dataset: dataset.ImagePositionPatient[2]) for one in series]
        if len(series) > 1 and len({one[0].get("SeriesTime") for one in series}) == len(series):
            return [load_sequence(series).GetID()]
        return [load_volume(one).GetID() for one in series]


def load_volume(datasets):
    """Slices in the order given, on a regular grid. A grid transform moves them if they lie otherwise."""
    first = datasets[0]
    name = f"{first.get('SeriesNumber', 7)}: {first.get('SeriesDescription', 'Unnamed Series')}"
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", slicer.mrmlScene.GenerateUniqueName(name))
    slicer.util.updateVolumeFromArray(node, _hounsfield(datasets))
    positions = np.array([one.ImagePositionPatient for one in datasets], float) * _TO_RAS
    across, down = np.reshape(first.ImageOrientationPatient, (2, 3)).astype(float) * _TO_RAS
    normal, matrix = np.cross(across, down), np.eye(4)
    step = normal * ((normal @ (positions[1] - positions[0]) if len(positions) > 1 else 0) or first.SliceThickness)
    matrix[:3] = np.column_stack([across * first.PixelSpacing[1], down * first.PixelSpacing[0], step, positions[0]])
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(matrix))
    node.CreateDefaultDisplayNodes()
    node.SetAttribute("DICOM.instanceUIDs", " ".join(one.SOPInstanceUID for one in datasets))
    errors = positions - positions[0] - np.arange(len(positions))[:, None] * step
    if np.abs(errors).max() > 1e-3:
        node.SetAndObserveTransformNodeID(_acquisition_transform(node, errors).GetID())
    return node


def load_sequence(frames):
    """Returns the proxy node, whose voxels and attributes are those of the frame that the browser is at."""
    scene = slicer.mrmlScene
    sequence = scene.AddNewNodeByClass("vtkMRMLSequenceNode", f"{len(frames)} frames Volume Sequence by SeriesTime")
    for index, frame in enumerate(frames):
        node = load_volume(frame) if isinstance(frame, list) else frame
        sequence.SetDataNodeAtValue(node, str(index))
        for one in filter(None, (node.GetDisplayNode(), node.GetParentTransformNode(), node)):
            scene.RemoveNode(one)
    browser = scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
    browser.SetSaveChanges(sequence, True)
    browser.SetOverwriteProxyName(sequence, True)
    slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(browser)
    return browser.GetProxyNode(sequence)


def load_multivolume(frames):
    """Its class is an extension's, so a scalar volume with a component for each frame stands in."""
    node = load_volume(frames[0])
    values = np.stack([_hounsfield(frame) for frame in frames], axis=-1).reshape(-1, len(frames))
    node.GetImageData().GetPointData().SetScalars(numpy_support.numpy_to_vtk(values, deep=True))
    node.SetAttribute("MultiVolume.NumberOfFrames", str(len(frames)))
    node.SetAttribute("DICOM.instanceUIDs", " ".join(one.SOPInstanceUID for frame in frames for one in frame))
    return node


def _hounsfield(datasets):
    return np.stack([pydicom.pixels.apply_rescale(one.pixel_array, one) for one in datasets]).astype(np.int16)


def _acquisition_transform(volume, errors):
    columns, rows, count = volume.GetImageData().GetDimensions()
    field, directions = vtk.vtkImageData(), vtk.vtkMatrix4x4()
    field.SetOrigin(volume.GetOrigin())
    field.SetDimensions(2, 2, count)
    field.SetSpacing(np.multiply(volume.GetSpacing(), (columns, rows, 1)))
    field.GetPointData().SetScalars(numpy_support.numpy_to_vtk(np.repeat(errors, 4, axis=0), deep=True))
    volume.GetIJKToRASDirectionMatrix(directions)
    transform = slicer.vtkOrientedGridTransform()
    transform.SetGridDirectionMatrix(directions)
    transform.SetDisplacementGridData(field)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode", f"{volume.GetName()} acquisition transform")
    node.SetAndObserveTransformToParent(transform)
    return node
