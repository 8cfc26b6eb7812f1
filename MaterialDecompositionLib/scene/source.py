"""The series that a result was made of, and where the result's voxels lie in the patient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array, Floats
from ..core.grid import Grid
from ..decomposition.measurement import Measurement
from ..reading.dicom.series import Series
from ..reading.dicom.stack import layout
from ..reading.regions import NOWHERE, Region
from .result import Result
from .volumes import grid_of


@dataclass(frozen=True)
class Source:
    """Slicer loads a tilted or unevenly spaced series as a regular volume under a transform.

    The volume's own geometry is then not the patient's, whereas `grid` always is.
    """

    series: Series | None
    grid: Grid
    order: Array | slice
    """The volume's slice for each of the grid's."""

    def placed(self, measurement: Measurement) -> Measurement:
        """On the patient's grid."""
        volumes = {quantity: array[self.order] for quantity, array in measurement.volumes.items()}
        return replace(measurement, grid=self.grid, volumes=volumes)

    def placed_point(self, voxel: Sequence[float]) -> Floats:
        """A (column, row, slice) of the volume, in the patient's LPS millimetres."""
        column, row, index = voxel
        if not isinstance(self.order, slice):
            distances = np.abs(self.order - index)
            index = float(np.flatnonzero(distances == distances.min()).mean())
        return self.grid.points(np.array([column, row, index]))

    def placed_region(self, region: Region) -> Region:
        """A region of the volume, on the patient's grid."""
        if isinstance(self.order, slice):
            return region
        within = self.order - region.box[0].start
        held = np.flatnonzero((within >= 0) & (within < len(region.mask)))
        box = (slice(int(held[0]), int(held[-1]) + 1), *region.box[1:]) if held.size else NOWHERE
        return replace(region, box=box, mask=region.mask[within[held]] if held.size else region.mask[:0, :0, :0])


def source_finder(result: Result) -> Callable[[], Source]:
    """Does now what needs MRML, and leaves reading the headers to whichever thread calls the result."""
    read, own_grid, instances = result.phase.source_reader(), grid_of(result.iodine), result.phase.instances
    is_transformed = result.iodine.GetParentTransformNode() is not None

    def find() -> Source:
        series = read()
        if series and is_transformed and len(instances) == series.slice_count == own_grid.size[2]:
            frames, grid, places = layout(series)
            if grid.size[:2] == own_grid.size[:2]:
                in_volume = {uid: index for index, uid in enumerate(instances)}
                nearest = np.abs(places - np.arange(grid.size[2])[:, None]).argmin(axis=1)
                order = [in_volume[frames[index].header.text("SOPInstanceUID")] for index in nearest]
                is_as_loaded = order == list(range(len(instances)))
                return Source(series, grid, slice(None) if is_as_loaded else np.array(order))
        return Source(series, own_grid, slice(None))

    return find
