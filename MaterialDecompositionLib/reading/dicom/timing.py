"""When a frame was acquired."""

import re
from collections.abc import Sequence

import numpy as np

from .header import Header

DAY_S = 24 * 3600
DATE_DIGITS = len("YYYYMMDD")
_MOST_SAMPLES = 32
_COMPARED_PLACES = 9


def seconds(header: Header) -> float | None:
    """Return the seconds since midnight, or None if the time is missing or is the midnight that anonymisers write."""
    stamp = (
        header.text("FrameAcquisitionDateTime")[DATE_DIGITS:]
        or header.text("AcquisitionTime")
        or header.text("AcquisitionDateTime")[DATE_DIGITS:]
    )
    match = re.match(r"(?P<hours>\d\d):?(?P<minutes>\d\d):?(?P<seconds>\d\d(?:\.\d+)?)?", stamp)
    if not match:
        return None
    since_midnight = int(match["hours"]) * 3600 + int(match["minutes"]) * 60 + float(match["seconds"] or 0)
    return since_midnight or None


def seconds_apart(first: Sequence[Header], second: Sequence[Header]) -> float | None:
    """Return the median time between two series' passing the same place, which may be far from their starts."""
    across, down = np.resize(np.array(first[0].get("ImageOrientationPatient", (1, 0, 0, 0, 1, 0)), float), (2, 3))
    normal = np.cross(across, down)
    timelines = [
        sorted(
            (float(normal @ np.resize(np.array(header.get("ImagePositionPatient", 0), float), 3)), time)
            for header in (*headers[:: len(headers) // _MOST_SAMPLES + 1], headers[-1])
            if (time := seconds(header)) is not None
        )
        for headers in (first, second)
    ]
    if not all(timelines):
        return None
    (heights, times), (other_heights, other_times) = (np.array(timeline).T for timeline in timelines)
    ends = max(heights[0], other_heights[0]), min(heights[-1], other_heights[-1])
    places = np.linspace(*ends, _COMPARED_PLACES)
    apart = np.abs(np.interp(places, heights, times) - np.interp(places, other_heights, other_times))
    return float(np.median(np.minimum(apart, DAY_S - apart)))
