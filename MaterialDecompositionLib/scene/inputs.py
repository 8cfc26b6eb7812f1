"""What the loaded volumes are, as far as their DICOM files or their names tell."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import slicer

from ..core.errors import DecompositionError
from ..core.grid import Grid, voxels
from ..reading.dicom.classify import Classification, classify_name
from ..reading.dicom.header import Header, header_of
from ..reading.dicom.pairing import find_pairs
from ..reading.dicom.series import Series, find_series
from ..reading.dicom.stack import layout
from ..reading.scan import Scan, read_scan
from .steps import Steps, in_background
from .volumes import Node, add_volume, grid_of, image_from, put_beside

QUANTITY_ATTRIBUTE = "MaterialDecomposition.Quantity"
"""Marks our own outputs."""

_INSTANCES = "DICOM.instanceUIDs"
_SPLIT_FROM = "MaterialDecomposition.SplitFrom"
_SPLIT_ENERGY = "MaterialDecomposition.Energy"


@dataclass(frozen=True)
class LoadedVolume:
    node: Node
    sampled: tuple[Series, ...]
    """What a few of its files hold. Two series mean that Slicer has interleaved them."""

    @classmethod
    def of(cls, node: Node) -> "LoadedVolume":
        uids = _instance_uids(node)
        some = uids[:3] + uids[len(uids) // 2 :][:2] + uids[-2:]
        sampled = _series_in(tuple(_files(list(dict.fromkeys(some)))))
        if energy := node.GetAttribute(_SPLIT_ENERGY):
            sampled = tuple(series for series in sampled if str(series.classification.energy) == energy)
        return cls(node, sampled)

    @property
    def name(self) -> str:
        """Without the series number that Slicer puts first."""
        return re.sub(r"^\d+: ", "", self.node.GetName())

    @property
    def header(self) -> Header:
        return self.sampled[0].header if self.sampled else header_of({"SeriesDescription": self.name})

    @property
    def headers(self) -> list[Header]:
        return self.sampled[0].headers if self.sampled else [self.header]

    @property
    def slice_count(self) -> int:
        voxel_data = self.node.GetImageData()
        return voxel_data.GetDimensions()[2] if voxel_data else 0

    @property
    def is_interleaved(self) -> bool:
        return len(self.sampled) > 1

    @property
    def classification(self) -> Classification:
        if self.node.GetAttribute(QUANTITY_ATTRIBUTE):
            return Classification("material", "it is a result of this module")
        if self.node.GetClassName() != "vtkMRMLScalarVolumeNode" or self.node.GetImageData() is None:
            return Classification("other", "it is not a scalar volume with voxels")
        if self.is_interleaved:
            return Classification("other", "it interleaves several series")
        if self.sampled:
            return self.sampled[0].classification
        return classify_name(self.node.GetAttribute(_SPLIT_ENERGY) or self.name)

    def require_usable(self) -> None:
        self.classification.require_usable(repr(self.name))

    def reader(self, seen_from: Node) -> Callable[[], Scan]:
        """Does now what needs MRML, and leaves copying the voxels to whichever thread calls the result."""
        self.require_usable()
        array, grid = slicer.util.arrayFromVolume(self.node), grid_of(self.node, seen_from=seen_from)
        classification, series = self.classification, next(iter(self.sampled), None)
        header = self.header
        return lambda: Scan(image_from(array, grid), classification, series, carried=header)


def pair_reader(low: Node, high: Node) -> Callable[[], tuple[Scan, Scan]]:
    if low is None or high is None:
        raise DecompositionError("Two volumes are needed, a low and a high energy.")
    read_low, read_high = (LoadedVolume.of(node).reader(low) for node in (low, high))
    return lambda: (read_low(), read_high())


def propose() -> tuple[Node | None, Node | None]:
    """The newest pair among the loaded volumes. An interleaved volume is both its low and its high."""
    volumes = [LoadedVolume.of(node) for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")]
    usable = [volume for volume in volumes if volume.classification.usable]
    if pairs := find_pairs(usable):
        return pairs[-1][0].node, pairs[-1][1].node
    for volume in volumes:
        if volume.is_interleaved:
            return volume.node, volume.node
    if len(usable) == 2 and not any(volume.classification.energy for volume in usable):
        low, high = sorted(usable, key=lambda volume: "high" in volume.name.lower())
        return low.node, high.node
    return None, None


def source_files(node: Node) -> list[Path]:
    """In the order of the node's slices."""
    return _files(_instance_uids(node))


def separating(low: Node, high: Node | None) -> Steps[tuple[Node, Node]]:
    """The two nodes as they are, or, for one that interleaves both energies, two new ones read from its files."""
    if low is None or high not in (None, low) or not LoadedVolume.of(low).is_interleaved:
        return low, high
    earlier = [
        node
        for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        if node.GetNodeReference(_SPLIT_FROM) is low
    ]
    if len(earlier) == 2:
        return earlier[0], earlier[1]
    files = source_files(low)

    def read() -> list[Scan]:
        pairs = find_pairs(find_series(files))
        if len(pairs) > 1:
            raise DecompositionError("The volume interleaves several phases; load the two energies of one of them.")
        if not pairs:
            raise DecompositionError(
                "The volume interleaves several series, but its headers do not state two energies."
            )
        return [read_scan(series) for series in pairs[0]]

    nodes = []
    for scan in (yield from in_background(read)):
        assert scan.series is not None
        energy = str(scan.classification.energy)
        node = add_volume(f"{low.GetName()} {energy}", voxels(scan.image, writable=True), Grid.of(scan.image))
        frames, _, _ = layout(scan.series)
        node.SetAttribute(_INSTANCES, " ".join(dict.fromkeys(frame.header.text("SOPInstanceUID") for frame in frames)))
        node.SetAttribute(_SPLIT_ENERGY, energy)
        node.SetNodeReferenceID(_SPLIT_FROM, low.GetID())
        put_beside(node, low)
        nodes.append(node)
    return nodes[0], nodes[1]


def _instance_uids(node: Node) -> list[str]:
    return (node.GetAttribute(_INSTANCES) or "").split()


def _files(uids: list[str]) -> list[Path]:
    """Empty unless Slicer's DICOM database still has them all."""
    database = slicer.dicomDatabase if uids else None
    paths = [Path(database.fileForInstance(uid)) for uid in uids] if database else []
    return paths if all(path.is_file() for path in paths) else []


@lru_cache(maxsize=256)
def _series_in(files: tuple[Path, ...]) -> tuple[Series, ...]:
    return tuple(find_series(files))
