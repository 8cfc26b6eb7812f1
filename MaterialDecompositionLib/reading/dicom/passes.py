"""Splits a series that covers the same anatomy more than once, and joins the slabs of a single pass."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from .header import Header
from .timing import seconds

_SAME_PLACE_MM = 0.05
"""Two slices that lie nearer than this show one place twice."""
_PAUSE_S = 3.0
"""Within one pass, slices follow each other faster than this."""


@dataclass(frozen=True)
class Frame:
    """One slice: its file, its index within that file, and its attributes."""

    path: Path
    index: int
    header: Header

    @cached_property
    def position(self) -> tuple[float, ...]:
        """The centre of its first pixel in LPS mm. It is empty if the header does not say."""
        return tuple(float(value) for value in self.header.get("ImagePositionPatient", ()))

    @cached_property
    def orientation(self) -> tuple[float, ...]:
        """The six direction cosines of its rows and columns. It is empty if the header does not say."""
        return tuple(float(value) for value in self.header.get("ImageOrientationPatient", ()))

    @cached_property
    def time_s(self) -> float:
        """The seconds from midnight to its acquisition, or 0 if that is unknown."""
        return seconds(self.header) or 0


def split_passes(frames: list[Frame]) -> list[list[Frame]]:
    """Return each pass's frames. Frames that repeat positions stay together if no tag tells them apart."""
    if any(len(frame.position) != 3 or len(frame.orientation) != 6 for frame in frames):
        return [frames]
    normal = np.cross(frames[0].orientation[:3], frames[0].orientation[3:])
    heights = {id(frame): float(normal @ frame.position) for frame in frames}

    def height(frame: Frame) -> float:
        return heights[id(frame)]

    def repeats(some: list[Frame]) -> bool:
        return bool((np.diff(sorted(map(height, some))) < _SAME_PLACE_MM).any())

    passes = [frames]
    # A phase is one whatever its slices' positions. Axial scans, though, number and time each rotation anew.
    for keyword in ("NominalPercentageOfCardiacPhase", "TemporalPositionIndex"):
        passes = [part for one in passes for part in (_by_tag(one, keyword) if repeats(one) else [one])]
    for keyword in ("AcquisitionNumber", "FrameAcquisitionNumber"):
        passes = [part for one in passes for part in _chained(_by_tag(one, keyword), height)]
    passes = [part for one in passes for part in _chained(_by_pauses(one), height)]
    for keyword in ("ImageType", "AcquisitionTime"):
        for one in [one for one in passes if repeats(one)]:
            parts = _by_tag(one, keyword)
            if not any(map(repeats, parts)):
                passes = [other for other in passes if other is not one] + _chained(parts, height)
    return passes


def _by_tag(frames: list[Frame], keyword: str) -> list[list[Frame]]:
    groups = defaultdict(list)
    for frame in frames:
        groups[frame.header.text(keyword)].append(frame)
    if "" in groups:
        return [frames]
    return [groups[name] for name in sorted(groups, key=lambda name: (len(name), name))]


def _by_pauses(frames: list[Frame]) -> list[list[Frame]]:
    if not all(frame.time_s for frame in frames):
        return [frames]
    groups: list[list[Frame]] = []
    for frame in sorted(frames, key=lambda frame: frame.time_s):
        if not groups or frame.time_s - groups[-1][-1].time_s > _PAUSE_S:
            groups.append([])
        groups[-1].append(frame)
    return groups


def _chained(slabs: list[list[Frame]], height: Callable[[Frame], float]) -> list[list[Frame]]:
    """A slab that carries on from the slabs before it joins their pass, less an end slice that they share."""
    passes: list[list[Frame]] = []
    reach = (0.0, 0.0)
    for slab in slabs:
        start, end = min(map(height, slab)), max(map(height, slab))
        overlap_mm = min(end, reach[1]) - max(start, reach[0])
        shares_end = abs(overlap_mm) < _SAME_PLACE_MM and min(end - start, reach[1] - reach[0]) > _SAME_PLACE_MM
        if passes and (overlap_mm <= -_SAME_PLACE_MM or shares_end):
            passes[-1] += [frame for frame in slab if min(abs(height(frame) - one) for one in reach) >= _SAME_PLACE_MM]
            reach = (min(start, reach[0]), max(end, reach[1]))
        else:
            passes.append(list(slab))
            reach = (start, end)
    return passes
