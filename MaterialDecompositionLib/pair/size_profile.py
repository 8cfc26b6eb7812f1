"""The body's size all along the patient, measured in axial planes however the volume is sliced."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats
from ..core.grid import voxels
from ..reading.coverage import marked
from ..reading.scan import Scan
from .body_size import BODY_HU, body_size
from .layout import Layout

_EVERY_MM = 6.0
_SMOOTHING_MM = 4.0
_PIXELS_ACROSS = 96


@dataclass(frozen=True)
class SizeProfile:
    """Water-equivalent diameters, for each slice or, if the slices are coronal or sagittal, for each of their rows."""

    diameters_mm: Floats
    basis: str
    """How most of them were found."""

    @property
    def median_mm(self) -> float:
        """The median diameter, to a whole millimetre."""
        return float(round(np.median(self.diameters_mm)))


def size_profile(scan: Scan, layout: Layout) -> SizeProfile:
    """The scan's diameters, measured every few millimetres and smoothed along the patient."""
    volume = layout.slices(voxels(scan.image))
    along_mm, pixel_mm = layout.slice_mm, layout.pixel_mm
    if not layout.is_axial:
        volume, along_mm, pixel_mm = volume.swapaxes(0, 1), pixel_mm[0], (layout.slice_mm, pixel_mm[1])
    rows, columns = (max(length // _PIXELS_ACROSS, 1) for length in volume.shape[1:])
    every = max(round(_EVERY_MM / along_mm), 1)
    stated_mm = _stated_diameters_mm(scan, layout, len(volume))

    places, sizes = [], []
    for place in sorted({*range(0, len(volume), every), len(volume) - 1}):
        plane = marked(volume[place, ::rows, ::columns])
        if (plane > BODY_HU).any():
            places.append(place)
            sizes.append(
                body_size(plane[None], (pixel_mm[0] * rows, pixel_mm[1] * columns), stated_mm=stated_mm[place])
            )
    if not sizes:
        places, sizes = [0], [body_size(plane[None], pixel_mm)]
    # The median takes out a plane whose outline was misread, and leaves a step such as the shoulders where it is.
    diameters_mm = ndimage.median_filter([size.diameter_mm for size in sizes], 3, mode="nearest")
    profile = ndimage.gaussian_filter1d(
        np.interp(range(len(volume)), places, diameters_mm), _SMOOTHING_MM / along_mm, mode="nearest"
    )
    bases = [size.basis for size in sizes]
    return SizeProfile(profile, max(dict.fromkeys(bases), key=bases.count))


def _stated_diameters_mm(scan: Scan, layout: Layout, count: int) -> list[float | None]:
    """The headers' (0018,1271) for each axial plane, which serves where the body is cropped."""
    frames = scan.series.frames if scan.series else ()
    stated = sorted(
        (frame.position[2], float(value))
        for frame in frames
        if frame.position and (value := frame.header.get("WaterEquivalentDiameter"))
    )
    if not stated:
        return [None] * count
    heights, diameters = zip(*stated, strict=True)
    if not layout.is_axial or len(frames) < count / 2:
        return [float(np.median(diameters))] * count
    return list(np.interp(np.linspace(heights[0], heights[-1], count), heights, diameters).tolist())
