"""A map as a DICOM Parametric Map (PS3.3 A.75), which Slicer loads with its unit."""

from pathlib import Path
from typing import Any

import highdicom
import numpy as np
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.sr.coding import Code

from ...core.grid import Grid, voxels
from ...core.quantities import Quantity
from ..progress import Report
from .encoding import save_frames
from .geometry import orientation, pixel_spacing_mm
from .header import series_header, value_mapping
from .naming import SeriesNames
from .objects import finish, identity, template_image
from .sources import Sources, refer_to_series

_DERIVATION = Code("123108", "DCM", "Multispectral Processing")


def write_parametric_map(
    folder: Path, image: sitk.Image, quantity: Quantity, provenance: dict[str, Any], names: SeriesNames, report: Report
) -> None:
    """Write a new folder with the whole map in one float32 file, map.dcm.

    Frames ascend along their normal, because dcmqi stacks them in file order whatever their positions.
    """
    grid, volume = Grid.of(image), voxels(image)
    if np.linalg.det(grid.steps) < 0:
        grid, volume = _reversed(grid), volume[::-1]

    header, sources = series_header(names, quantity, provenance), Sources(names.source, grid)
    dataset = _without_frames(header, quantity, grid)
    refer_to_series(dataset, sources.frames)

    def groups(index: int) -> Dataset:
        own, content = sources.groups(index, _DERIVATION), Dataset()
        content.DimensionIndexValues = index + 1
        own.FrameContentSequence = [content]
        report((index + 1) / len(volume) / 2)
        return own

    def pixels(index: int) -> bytes:
        report((1 + index / len(volume)) / 2)
        return volume[index].astype("<f4", copy=False).tobytes()

    folder.mkdir()
    save_frames(folder / "map.dcm", dataset, map(groups, range(len(volume))), map(pixels, range(len(volume))))


def _reversed(grid: Grid) -> Grid:
    """The same voxels, beginning with the last slice."""
    return Grid.from_steps(grid.size, grid.points(np.array([0, 0, grid.size[2] - 1])), grid.steps * (1, 1, -1))


def _without_frames(header: Dataset, quantity: Quantity, grid: Grid) -> Dataset:
    """highdicom would hold three copies of the map, so it gets one pixel."""
    dataset = highdicom.pm.ParametricMap(
        [template_image(header, 1, 1)],
        np.zeros((1, 1, 1), np.float32),
        **identity(header),
        contains_recognizable_visual_features=True,
        real_world_value_mappings=[value_mapping(quantity, slope=1.0, value_range=(-1e6, 1e6))],
        window_center=float(np.mean(quantity.window)),
        window_width=max(float(np.ptp(quantity.window)), 1),
        pixel_measures=highdicom.PixelMeasuresSequence(pixel_spacing_mm(grid), grid.spacing[2], grid.spacing[2]),
        plane_orientation=highdicom.PlaneOrientationSequence("PATIENT", orientation(grid)),
    )
    finish(dataset, header)
    del dataset.PerFrameFunctionalGroupsSequence, dataset.FloatPixelData
    dataset.Columns, dataset.Rows, dataset.NumberOfFrames = grid.size
    # dcmqi crashes without this sequence.
    anatomy = Dataset()
    anatomy.AnatomicRegionSequence = [highdicom.sr.CodedConcept("123037004", "SCT", "Body structure")]
    anatomy.FrameLaterality = "U"
    dataset.SharedFunctionalGroupsSequence[0].FrameAnatomySequence = [anatomy]
    return dataset
