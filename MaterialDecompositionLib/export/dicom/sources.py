"""References to the images that an object was derived from (PS3.3 C.12.4, C.12.2 and C.7.6.16.2.6)."""

from collections.abc import Iterable

import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.valuerep import format_number_as_ds

from ...core.grid import Grid
from ...reading.dicom.passes import Frame
from ...reading.dicom.series import Series

_SAME_PLACE_VOXELS = 0.1
_PURPOSE = Code("121322", "DCM", "Source image for image processing operation")
_UIDS = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID")


class Sources:
    """Tells which of a series' images each slice of a grid comes from. Images without UIDs are passed over."""

    def __init__(self, series: Series, grid: Grid) -> None:
        frames = [frame for frame in series.frames if all(map(frame.header.text, _UIDS))]
        places = grid.indices(np.array([frame.position for frame in frames]).reshape(-1, 3))
        order = np.argsort(places[:, 2])
        self.frames, self._places = [frames[index] for index in order], places[order]
        self._grid = grid
        self._is_same_size = grid.size[:2] == (series.header.get("Columns"), series.header.get("Rows"))

    def of_slice(self, index: int) -> list[Frame]:
        """Return the image at the slice's place or, where the spacing was evened out, the two on either side."""
        return [self.frames[number] for number in self._around(index)]

    def images(self, index: int) -> list[Dataset]:
        """Return the items of a slice's Source Image Sequence."""
        numbers = self._around(index)
        offsets = np.abs(self._places[numbers] - (0, 0, index))
        is_preserved = self._is_same_size and bool((offsets <= _SAME_PLACE_VOXELS).all())
        items = [source_image(self.frames[number]) for number in numbers]
        for item in items:
            item.SpatialLocationsPreserved = "YES" if is_preserved else "NO"
        return items

    def groups(self, index: int, how: Code) -> Dataset:
        """Return the functional groups that give a slice's place, its source images, and `how` it came from them."""
        groups, derivation, position = Dataset(), Dataset(), Dataset()
        derivation.SourceImageSequence, derivation.DerivationCodeSequence = self.images(index), [coded(how)]
        groups.DerivationImageSequence = [derivation] if derivation.SourceImageSequence else []
        point = self._grid.points(np.array([0, 0, index])).tolist()
        position.ImagePositionPatient = [format_number_as_ds(coordinate) for coordinate in point]
        groups.PlanePositionSequence = [position]
        return groups

    def _around(self, index: int) -> list[int]:
        heights = self._places[:, 2]
        above = int(np.searchsorted(heights, index))
        numbers = [number for number in (above - 1, above) if 0 <= number < len(heights)]
        return [number for number in numbers if abs(heights[number] - index) <= _SAME_PLACE_VOXELS] or numbers


def source_image(frame: Frame) -> Dataset:
    """Return an item of a Source Image Sequence."""
    item = _instance(frame)
    if "NumberOfFrames" in frame.header.dataset and frame.header.groups:
        item.ReferencedFrameNumber = frame.index + 1
    item.PurposeOfReferenceCodeSequence = [coded(_PURPOSE)]
    return item


def refer_to_images(dataset: Dataset, items: list[Dataset], frames: Iterable[Frame]) -> None:
    """Give a single image its Source Image Sequence, which must be absent rather than empty."""
    dataset.pop("SourceImageSequence", None)
    if items:
        dataset.SourceImageSequence = items
    refer_to_series(dataset, frames)


def refer_to_series(dataset: Dataset, frames: Iterable[Frame]) -> None:
    """List the frames' instances under their series, which is where a viewer looks them up."""
    instances = {frame.header.text("SOPInstanceUID"): frame for frame in frames}
    dataset.pop("ReferencedSeriesSequence", None)
    if instances:
        series = Dataset()
        series.SeriesInstanceUID = next(iter(instances.values())).header.text("SeriesInstanceUID")
        series.ReferencedInstanceSequence = list(map(_instance, instances.values()))
        dataset.ReferencedSeriesSequence = [series]


def coded(code: Code) -> Dataset:
    """Return an item of a code sequence."""
    item = Dataset()
    item.CodeValue, item.CodingSchemeDesignator, item.CodeMeaning = code.value, code.scheme_designator, code.meaning
    return item


def _instance(frame: Frame) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID = frame.header.text("SOPClassUID")
    item.ReferencedSOPInstanceUID = frame.header.text("SOPInstanceUID")
    return item
