"""The series that a result was made of, and where the result's voxels lie in the patient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array, Floats
from ..core.grid import Grid
from ..decomposition.measurement import Measurement
from ..motion.field import Field
from ..reading.dicom.series import Series
from ..reading.dicom.stack import layout
from ..reading.regions import NOWHERE, Region
from .placing import nearest_among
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
        if isinstance(self.order, slice) and self.grid == measurement.grid:
            # A copy would have to find the bone mask again.
            return measurement
        volumes = {quantity: array[self.order] for quantity, array in measurement.volumes.items()}
        return replace(measurement, grid=self.grid, volumes=volumes)

    def placed_point(self, voxel: Sequence[float]) -> Floats:
        """A (column, row, slice) of the volume, in the patient's LPS millimetres."""
        column, row, index = voxel
        if not isinstance(self.order, slice):
            distances = np.abs(self.order - index)
            index = float(np.flatnonzero(distances == distances.min()).mean())
        return self.grid.points(np.array([column, row, index]))

    def placed_motion(self, field: Field, own: Grid) -> Field:
        """A motion in the coordinates of the volume's `own` grid, in the patient's."""
        if self.grid == own:
            return field
        heights = np.arange(self.grid.size[2])
        order = heights[self.order]
        size = np.maximum(field.grid.size, 2)
        spread = np.maximum(np.array(self.grid.size) - 1, 1) / (size - 1)
        coarse = Grid.from_steps(tuple(size.tolist()), np.array(self.grid.origin), self.grid.steps * spread)
        voxels = self.grid.indices(coarse.all_points())
        voxels[..., 2] = np.interp(voxels[..., 2], heights, order)
        moved = own.indices(own.points(voxels) + field.at(own.points(voxels))) - voxels
        # In the patient, a step to the volume's next slice is as long as the gap between the two.
        middles = [heights[order == index].mean() for index in range(own.size[2])]
        gaps = np.gradient(middles) if len(middles) > 1 else [1]
        moved[..., 2] *= np.interp(voxels[..., 2], range(len(gaps)), gaps)
        return Field((moved @ self.grid.steps.T).astype(np.float32), coarse)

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
                nearest = nearest_among(places, np.arange(grid.size[2]))
                order = [in_volume[frames[index].header.text("SOPInstanceUID")] for index in nearest]
                is_as_loaded = order == list(range(len(instances)))
                return Source(series, grid, slice(None) if is_as_loaded else np.array(order))
        return Source(series, own_grid, slice(None))

    return find
