"""Where each ROI lies in a volume."""

import itertools
import zlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.arrays import Floats
from ..reading.regions import Region
from .rois import Roi
from .segments import segment_regions, segment_state
from .steps import Steps
from .volumes import Node

_SEGMENTS_PER_STEP = 10


@dataclass(frozen=True)
class Outline:
    """An ROI's region in one volume."""

    region: Region

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal voxels, whatever the box around them."""
        if not (held := self._held):
            return f"none {self.region.outside_share}"
        corner = [span.start + part.start for span, part in zip(self.region.box, held, strict=True)]
        mask = self.region.mask[held]
        return f"{corner} {mask.shape} {zlib.crc32(np.packbits(mask).tobytes())} {self.region.outside_share:.2f}"

    @cached_property
    def centre_and_top(self) -> tuple[Floats, Floats] | None:
        """As (column, row, slice): the middle of its largest slice, and the first row's middle there."""
        if not self._held:
            return None
        mask, first = self.region.mask, np.array([span.start for span in self.region.box[::-1]])
        areas = np.count_nonzero(mask, axis=(1, 2))
        largest = np.flatnonzero(areas == areas.max())
        index = largest[len(largest) // 2]
        rows, columns = np.nonzero(mask[index])
        top = (columns[rows == rows.min()].mean(), rows.min() - 0.5, index)
        return np.add(first, (columns.mean(), rows.mean(), index)), np.add(first, top)

    @cached_property
    def _held(self) -> tuple[slice, ...]:
        held = [np.flatnonzero(self.region.mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
        return tuple(slice(int(one[0]), int(one[-1]) + 1) for one in held if one.size)


class Outlines:
    """Remembers each ROI's outline until the ROI changes."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str], tuple[Hashable, Outline]] = {}

    def finding(self, rois: Sequence[Roi], volume: Node) -> Steps[list[Outline]]:
        """On this volume's grid. The scene must not change between the steps."""
        states = {roi: segment_state(roi.segmentation, roi.segment_id, volume) for roi in rois}
        changed = [roi for roi in rois if self._known.get(_place(roi), (None,))[0] != states[roi]]
        for segmentation, group in itertools.groupby(changed, lambda roi: roi.segmentation):
            own = list(group)
            regions = segment_regions(segmentation, [roi.segment_id for roi in own], volume)
            for count, (roi, region) in enumerate(zip(own, regions, strict=True), 1):
                self._known[_place(roi)] = states[roi], Outline(region)
                if count % _SEGMENTS_PER_STEP == 0:
                    yield None
        return [self._known[_place(roi)][1] for roi in rois]

    def forget(self) -> None:
        """Free them all."""
        self._known.clear()


def named(outline: Outline, roi: Roi) -> Region:
    """The outline's region under the name that the ROI has now."""
    return replace(outline.region, name=roi.name)


def _place(roi: Roi) -> tuple[str, str]:
    return roi.segmentation.GetID(), roi.segment_id
