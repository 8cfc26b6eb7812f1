"""Regions as a .seg.nrrd, which Slicer opens over the maps."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.arrays import Array
from ..core.grid import Grid
from ..reading.paths import itk_path
from ..reading.regions import Region


def write_segmentation(path: Path, regions: Sequence[Region], grid: Grid) -> None:
    """Write at least one region on this grid. Regions share a layer unless they overlap."""
    layers: list[Array] = []
    fields: dict[str, str] = {}
    for number, region in enumerate(regions):
        free = next((index for index, layer in enumerate(layers) if not region.values(layer).any()), len(layers))
        if free == len(layers):
            layers.append(np.zeros(grid.size[::-1], np.min_scalar_type(len(regions))))
        layers[free][region.box][region.mask] = number + 1
        own = {"ID": f"Segment_{number + 1}", "Name": region.name, "Layer": free, "LabelValue": number + 1}
        fields |= {f"Segment{number}_{field}": str(value) for field, value in own.items()}
    is_layered = len(layers) > 1
    image = grid.place(sitk.GetImageFromArray(np.stack(layers, -1) if is_layered else layers[0], isVector=is_layered))
    for field, value in fields.items():
        image.SetMetaData(field, value)
    sitk.WriteImage(image, itk_path(path), useCompression=True, compressionLevel=1)
