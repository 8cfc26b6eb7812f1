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
    if np.linalg.det(Grid.of(image).steps) < 0:
        image = image[:, :, ::-1]
    grid, volume = Grid.of(image), voxels(image).astype(np.float32, copy=False)
    positions = [grid.points(np.array([0, 0, index])).tolist() for index in range(len(volume))]

    header = series_header(names, quantity, provenance)
    template = template_image(header, *volume.shape[1:])
    # Where the template lies at the map's own positions, highdicom would look there for further frames.
    template.ImagePositionPatient = [round(coordinate) + 1 for coordinate in np.max(positions, axis=0).tolist()]
    dataset = highdicom.pm.ParametricMap(
        [template],
        volume,
        **identity(header),
        contains_recognizable_visual_features=True,
        real_world_value_mappings=[value_mapping(quantity, slope=1.0, value_range=(-1e6, 1e6))],
        window_center=float(np.mean(quantity.window)),
        window_width=max(float(np.ptp(quantity.window)), 1),
        pixel_measures=highdicom.PixelMeasuresSequence(pixel_spacing_mm(grid), grid.spacing[2], grid.spacing[2]),
        plane_orientation=highdicom.PlaneOrientationSequence("PATIENT", orientation(grid)),
        plane_positions=[highdicom.PlanePositionSequence("PATIENT", position) for position in positions],
    )
    report(0.5)
    finish(dataset, header)
    sources = Sources(names.source, grid)
    for index, groups in enumerate(dataset.PerFrameFunctionalGroupsSequence):
        groups.DerivationImageSequence = sources.derivation(index, _DERIVATION)
    refer_to_series(dataset, sources.frames)
    # dcmqi crashes without this sequence.
    anatomy = Dataset()
    anatomy.AnatomicRegionSequence = [highdicom.sr.CodedConcept("123037004", "SCT", "Body structure")]
    anatomy.FrameLaterality = "U"
    dataset.SharedFunctionalGroupsSequence[0].FrameAnatomySequence = [anatomy]
    folder.mkdir()
    dataset.save_as(folder / "map.dcm", enforce_file_format=True)
