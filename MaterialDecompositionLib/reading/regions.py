"""Named regions on a volume's grid, and reading them from a segmentation file."""

import itertools
import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.arrays import Array, Mask
from ..core.errors import DecompositionError
from ..core.grid import Grid, voxels
from .scan import read_volume

NOWHERE = (slice(0, 0),) * 3

_MOST_SAMPLED_VOXELS = 100_000
_MOST_LABELS = 1000
"""An image with this many more values than its header could name is taken for a scan that was given by mistake."""
_LIKE_A_SCAN = "The segmentation is not a label map: it holds a range of values, like a scan."


@dataclass(frozen=True)
class Region:
    """A named set of voxels, held as a mask within a box around them."""

    name: str
    box: tuple[slice, ...]
    """By (slice, row, column). Only this part of the volume is looked at."""
    mask: Mask
    outside_share: float = 0.0
    """The share of the segment that lies beyond the volume, and so is in none of its figures."""

    @classmethod
    def empty(cls, name: str, outside_share: float = 0.0) -> "Region":
        """Return a region without voxels."""
        return cls(name, NOWHERE, np.zeros((0, 0, 0), bool), outside_share)

    def values(self, volume: Array) -> Array:
        """Return the volume's values in the region, as a flat array."""
        return volume[self.box][self.mask]


def read_regions(source: sitk.Image | str | PathLike[str], grid: Grid) -> list[Region]:
    """Return the segments as regions on `grid`.

    `source` is Slicer's .seg.nrrd, whose segments may overlap, or a plain label map. It may lie on any grid.
    """
    image = read_segmentation(source)
    own = Grid.of(image)
    layers = voxels(image).reshape(*own.size[::-1], -1)
    most_labels = _MOST_LABELS + len(image.GetMetaDataKeys())
    spans = [_slices_by_label(layer, most_labels) for layer in np.moveaxis(layers, -1, 0)]
    regions = []
    for name, layer, label in _segments(image, spans):
        if span := spans[layer].get(label):
            part = own.part(np.array([0, 0, span.start]), (*own.size[:2], span.stop - span.start))
            regions.append(_region(name, layers[span, :, :, layer] == label, part, grid))
        else:
            regions.append(Region.empty(name))
    return regions


def read_segmentation(source: sitk.Image | str | PathLike[str]) -> sitk.Image:
    """Return a segmentation as a three-dimensional image on its own grid, reading it if `source` is a path."""
    if not isinstance(source, sitk.Image):
        if not Path(source).is_file():
            raise DecompositionError(f"{source} does not exist.")
        source = read_volume(Path(source))
    if source.GetDimension() == 2:
        source = sitk.JoinSeries(source)
    if source.GetDimension() != 3:
        raise DecompositionError("The segmentation is not a volume.")
    return source


def _slices_by_label(layer: Array, most_labels: int) -> dict[float, slice]:
    """The slices from each label's first to its last, so that no segment costs a search of the whole volume."""
    spans: dict[float, slice] = {}
    for index, one in enumerate(layer):
        pixels = one.ravel()
        labels = np.unique(np.append(pixels[1:][pixels[1:] != pixels[:-1]], pixels[0]))
        for label in labels.tolist():
            spans[label] = slice(spans[label].start if label in spans else index, index + 1)
        if len(spans) > most_labels:
            raise DecompositionError(_LIKE_A_SCAN)
    return spans


def _segments(image: sitk.Image, spans: list[dict[float, slice]]) -> list[tuple[str, int, int]]:
    """Each segment's name, layer and label value."""
    fields = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    numbers = sorted(int(match[1]) for key in fields if (match := re.fullmatch(r"Segment(\d+)_Name", key)))
    if not numbers:
        labels = sorted(set().union(*spans))
        if any(label < 0 or label % 1 for label in labels):
            raise DecompositionError(_LIKE_A_SCAN)
        return [(f"label {int(label)}", 0, int(label)) for label in labels if label]
    # Files from before Slicer 4.11 have a layer for each segment, and state neither layer nor label.
    return [
        (
            fields[f"Segment{n}_Name"],
            int(fields.get(f"Segment{n}_Layer", n if len(spans) > 1 else 0)),
            int(fields.get(f"Segment{n}_LabelValue", 1)),
        )
        for n in numbers
    ]


def outside_share(mask: Mask, own: Grid, grid: Grid) -> float:
    """Return the share of a mask on the grid `own` that lies beyond `grid`."""

    def beyond(indices: Array) -> Mask:
        places = grid.indices(own.points(indices))
        return ((places < -0.5) | (places >= np.array(grid.size) - 0.5)).any(axis=1)

    if not beyond(own.indices(own.corners)).any() or not (inside := np.flatnonzero(mask)).size:
        return 0.0
    sample = inside[:: max(len(inside) // _MOST_SAMPLED_VOXELS, 1)]
    return float(beyond(np.column_stack(np.unravel_index(sample, mask.shape)[::-1])).mean())


def _region(name: str, mask: Mask, own: Grid, grid: Grid) -> Region:
    outside = outside_share(mask, own, grid)
    for box in ndimage.find_objects(mask.view(np.uint8)):
        ends = [(part.start - 0.5, part.stop - 0.5) for part in box[::-1]]
        corners = grid.indices(own.points(np.array(list(itertools.product(*ends)))))
        first = np.maximum(np.floor(corners.min(axis=0)), 0).astype(int)
        end = np.minimum(np.ceil(corners.max(axis=0)) + 1, grid.size).astype(int)
        if (end > first).all():
            cropped = sitk.GetImageFromArray(mask[box].astype(np.uint8))
            own.part(np.array([part.start for part in box[::-1]]), cropped.GetSize()).place(cropped)
            resampled = grid.part(first, tuple((end - first).tolist())).resample(
                cropped, interpolator=sitk.sitkNearestNeighbor
            )
            place = tuple(map(slice, first[::-1].tolist(), end[::-1].tolist()))
            return Region(name, place, voxels(resampled) > 0, outside)
    return Region.empty(name, outside)
