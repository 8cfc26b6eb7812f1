"""What the loaded volumes are, as far as their DICOM files or their names tell."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import slicer
from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..reading.dicom.classify import Classification, classify_name
from ..reading.dicom.header import Header, header_of
from ..reading.dicom.series import Series, find_series
from ..reading.scan import Scan
from .volumes import Node, grid_of, image_from

QUANTITY_ATTRIBUTE = "MaterialDecomposition.Quantity"
"""Marks our own outputs."""
INSTANCES_ATTRIBUTE = "DICOM.instanceUIDs"
ENERGY_ATTRIBUTE = "MaterialDecomposition.Energy"
"""Of a volume that this module read itself, from files that may hold another energy too."""
HEADER_ATTRIBUTE = "MaterialDecomposition.Header"
"""Of a volume that this module simulated: DICOM keywords and their values, as JSON."""

Item = TypeVar("Item")


@dataclass(frozen=True)
class LoadedVolume:
    """A volume node, described like a DICOM series."""

    node: Node
    sampled: tuple[Series, ...]
    """What a few of its files hold. Two series mean that Slicer has interleaved them."""

    @classmethod
    def of(cls, node: Node) -> "LoadedVolume":
        """Reads the headers of a few of its files, if Slicer's DICOM database has them."""
        sampled = series_in(tuple(files_of(a_few(instance_uids(node)))))
        return cls(node, of_energy(sampled, node.GetAttribute(ENERGY_ATTRIBUTE)))

    @property
    def name(self) -> str:
        """Without the series number that Slicer puts first."""
        return re.sub(r"^\d+: ", "", self.node.GetName())

    @property
    def header(self) -> Header:
        """That of one of its files or, without files, one that holds its name."""
        return (
            self.sampled[0].header
            if self.sampled
            else header_of({"SeriesDescription": self.name, **self._own_attributes})
        )

    @property
    def _own_attributes(self) -> dict[str, str]:
        return json.loads(self.node.GetAttribute(HEADER_ATTRIBUTE) or "{}")

    @property
    def headers(self) -> list[Header]:
        """Those of the few files that were read."""
        return self.sampled[0].headers if self.sampled else [self.header]

    @property
    def slice_count(self) -> int:
        """0 while it has no voxels."""
        voxel_data = self.node.GetImageData()
        return voxel_data.GetDimensions()[2] if voxel_data else 0

    @property
    def holds_several(self) -> bool:
        """Whether it is no single image: it interleaves series, is a MultiVolume, or shows a sequence."""
        return len(self.sampled) > 1 or is_multivolume(self.node) or sequence_of(self.node) is not None

    @property
    def classification(self) -> Classification:
        """What kind of image it is, and at what energy."""
        if self.node.GetAttribute(QUANTITY_ATTRIBUTE):
            return Classification("material", _("it is a result of this module"))
        if self.holds_several:
            return Classification("other", _("it holds several images; choose its pair under Scan"))
        if self.node.GetClassName() != "vtkMRMLScalarVolumeNode" or self.node.GetImageData() is None:
            return Classification("other", _("it is not a scalar volume with voxels"))
        if self.sampled:
            return self.sampled[0].classification
        return classify_name(self.node.GetAttribute(ENERGY_ATTRIBUTE) or self.name)

    def require_usable(self) -> None:
        """Refuse a volume that is no energy image."""
        self.classification.require_usable(repr(self.name))

    def reader(self, seen_from: Node) -> Callable[[], Scan]:
        """Does now what needs MRML, and leaves copying the voxels to whichever thread calls the result."""
        self.require_usable()
        array, grid = slicer.util.arrayFromVolume(self.node), grid_of(self.node, seen_from=seen_from)
        classification, series = self.classification, next(iter(self.sampled), None)
        header = self.header
        return lambda: Scan(image_from(array, grid), classification, series, carried=header)


def input_volumes() -> list[Node]:
    """The scene's volumes that are not this module's results, the oldest first."""
    volumes = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    return [
        node for node in volumes if not (node.GetAttribute(QUANTITY_ATTRIBUTE) or node.IsA("vtkMRMLLabelMapVolumeNode"))
    ]


def pair_reader(low: Node, high: Node) -> Callable[[], tuple[Scan, Scan]]:
    """See `LoadedVolume.reader`."""
    if low is None or high is None:
        raise DecompositionError(_("Two volumes are needed, a low and a high energy."))
    read_low, read_high = (LoadedVolume.of(node).reader(low) for node in (low, high))
    return lambda: (read_low(), read_high())


def is_multivolume(node: Node) -> bool:
    """Whether each of its voxels holds a value for each of several frames."""
    return bool(node.GetAttribute("MultiVolume.NumberOfFrames")) and sequence_of(node) is None


def browser_of(node: Node) -> Node | None:
    """The one that makes this node show a frame of a sequence. The node's voxels and attributes change as it steps."""
    browsers = slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")
    return next((browser for browser in browsers if browser.GetSequenceNode(node)), None)


def sequence_of(node: Node) -> Node | None:
    """The one that this node shows a frame of."""
    return browser.GetSequenceNode(node) if (browser := browser_of(node)) else None


def instance_uids(node: Node) -> list[str]:
    """In the order of the node's slices."""
    return (node.GetAttribute(INSTANCES_ATTRIBUTE) or "").split()


def files_of(uids: Sequence[str]) -> list[Path]:
    """Empty unless Slicer's DICOM database still has them all."""
    database = slicer.dicomDatabase if uids else None
    paths = [Path(database.fileForInstance(uid)) for uid in uids] if database else []
    return paths if all(path.is_file() for path in paths) else []


def a_few(items: Sequence[Item]) -> list[Item]:
    """Neighbours from the start, the middle and the end, which is enough to see whether two series are mixed."""
    return list(dict.fromkeys((*items[:3], *items[len(items) // 2 :][:2], *items[-2:])))


def of_energy(series: Sequence[Series], energy: str | None) -> tuple[Series, ...]:
    """Those of this energy, or all if none is given."""
    return tuple(one for one in series if not energy or str(one.classification.energy) == energy)


@lru_cache(maxsize=256)
def series_in(files: tuple[Path, ...]) -> tuple[Series, ...]:
    """What a few files hold."""
    return tuple(find_series(files))
