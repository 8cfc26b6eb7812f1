"""The result of a decomposition."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import SimpleITK as sitk

from ..core import quantities
from ..core.errors import DecompositionError
from ..core.grid import voxels
from ..core.limits import require_memory_for
from ..core.quantities import BONE, Quantity
from ..export.files import in_groups, write_results
from ..maps.bone import GIVEN, read_bone
from ..maps.table import Request, record_of, request, requests
from ..methods.table import method_named
from ..motion.field import Field
from ..pair.prepared import PreparedPair
from ..physics.calibration import Calibration
from .measurement import CODED, Measurement
from .stored import beside_the_maps, read_result

BoneSource: TypeAlias = sitk.Image | str | PathLike[str]
Progress: TypeAlias = Callable[[int, int], None]

_DENSITIES = (quantities.HA, quantities.IODINE, quantities.SOFT_TISSUE)
"""They come from one calculation, so asking for one gives all three."""
_SAVED_AT_ONCE_BYTES_PER_VOXEL = 8
"""Each group of maps takes a pass over the slices, so even a very long scan's are made two at a time."""


def _kept(quantity: Quantity, description: str) -> Any:
    together = _DENSITIES if quantity in _DENSITIES else (quantity,)
    return property(lambda maps: maps._keep([request(one.key) for one in together])[quantity], doc=description)


class Maps:
    """Images on the low image's grid. Each is computed when first asked for, and is 0 where there is no data."""

    ha: sitk.Image = _kept(quantities.HA, "float32, in mg/mL.")
    iodine: sitk.Image = _kept(quantities.IODINE, "float32, in mg/mL.")
    soft_tissue: sitk.Image = _kept(quantities.SOFT_TISSUE, "float32, in mg/mL.")
    mass_conservation: sitk.Image = _kept(quantities.MASS_CONSERVATION, "1 where the three materials fill the voxel.")
    valid: sitk.Image = _kept(quantities.VALID, "uint8: 0 where a voxel's numbers cannot be trusted.")
    bone: sitk.Image = _kept(BONE, "uint8: 1 in the skeleton.")

    def __init__(
        self,
        measurement: Measurement,
        provenance: dict[str, Any],
        images: dict[Quantity, sitk.Image],
        pair: PreparedPair | None = None,
        motion: Field | None = None,
    ) -> None:
        """`images` own the measurement's volumes, where those are maps. A result that was loaded has no `pair`."""
        self.measurement, self.provenance, self.pair = measurement, provenance, pair
        self._images, self._motion = dict(images), motion

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Maps":
        """Open a saved result, to derive other maps from it or to give it another bone mask. No input is needed."""
        provenance, grid, volumes, motion = read_result(Path(folder))
        method, calibration = method_named(provenance["method"]), Calibration.from_dict(provenance["calibration"])
        images = {}
        for quantity in volumes.keys() - CODED:
            images[quantity] = grid.place(sitk.GetImageFromArray(volumes[quantity]))
            volumes[quantity] = voxels(images[quantity])
        return cls(Measurement(method, calibration, grid, volumes), provenance, images, motion=motion)

    @property
    def transform(self) -> sitk.Transform | None:
        """The motion that was corrected, from points of the low image to those of the high one. None without any."""
        return self._motion.to_transform() if self._motion else None

    @property
    def calibration(self) -> Calibration:
        """The one that was used. Where it follows the body's size, this is it at the median size."""
        return self.measurement.calibration

    @property
    def iodine_uncertainty(self) -> sitk.Image | None:
        """One SD in mg/mL, if the method has one."""
        if not self.measurement.method.only_measures:
            return None
        return self._keep([request(quantities.UNCERTAINTY.key)])[quantities.UNCERTAINTY]

    @property
    def images(self) -> dict[Quantity, sitk.Image]:
        """The method's standard maps."""
        return self._keep(requests(self.measurement.method))

    def with_standard_maps(self) -> Measurement:
        """The measurement with the standard maps at hand, for reading many regions."""
        volumes = {quantity: voxels(image) for quantity, image in self.images.items()}
        return dataclasses.replace(self.measurement, volumes={**self.measurement.volumes, **volumes})

    def derived(self, name: str, **parameters: float) -> sitk.Image:
        """Any row of the table of maps, with its parameters, as a float32 image."""
        (image,) = self._images_of([request(name, **parameters)]).values()
        return sitk.Cast(image, sitk.sitkFloat32) if image.GetPixelID() != sitk.sitkFloat32 else image

    def monoenergetic(self, kev: float) -> sitk.Image:
        """In HU, from 40 to 200 keV."""
        return self.derived(quantities.MONOENERGETIC.key, kev=kev)

    def virtual_non_contrast(self) -> sitk.Image:
        """In HU at 70 keV."""
        return self.derived(quantities.VIRTUAL_NON_CONTRAST.key)

    def with_bone(self, mask: BoneSource) -> "Maps":
        """The same measurement, interpreted with this label map, or the one at this path, as its bone mask."""
        if self.measurement.is_outdated:
            raise DecompositionError("An earlier release made this result without a bone mask; decompose it again.")
        images = {quantity: image for quantity, image in self._images.items() if quantity in self.measurement.volumes}
        images[BONE] = read_bone(mask, self.measurement.grid)
        measurement = dataclasses.replace(
            self.measurement, volumes={**self.measurement.volumes, BONE: voxels(images[BONE])}
        )
        return Maps(measurement, self.provenance | {"bone": GIVEN}, images, self.pair, self._motion)

    def save(
        self,
        folder: str | PathLike[str],
        *,
        format: str = "nrrd",
        maps: Iterable[str] = (),
        vnc: bool = False,
        kev: Iterable[float] = (),
        overwrite: bool = False,
        **parameters: float,
    ) -> None:
        """Write the standard maps and those named in `maps`, all or none of them.

        `format` is "nrrd", "nifti", "dicom" or "parametric-map". `vnc` and each of `kev` add that image. `parameters`
        go to the maps that take them.
        """
        asked = requests(self.measurement.method, named(maps, vnc=vnc, kev=kev), parameters)
        self.measurement.require_computable(one for one in asked if one.quantity not in self._images)
        by_quantity = {one.quantity: one for one in asked}
        groups = in_groups(
            by_quantity,
            lambda group: self._images_of([by_quantity[quantity] for quantity in group]),
            self.measurement.grid.size,
            at_hand=self._images,
            least_bytes_per_voxel=_SAVED_AT_ONCE_BYTES_PER_VOXEL,
        )
        write_results(
            Path(folder),
            groups,
            self.provenance | record_of(asked),
            self.pair.low.series if self.pair else None,
            format=format,
            overwrite=overwrite,
            inputs=self.pair.files if self.pair else (),
            others=beside_the_maps(self.measurement, self._motion),
        )

    def _keep(self, asked: Sequence[Request]) -> dict[Quantity, sitk.Image]:
        images = self._images_of(asked)
        self._images |= images
        return images

    def _images_of(self, asked: Sequence[Request]) -> dict[Quantity, sitk.Image]:
        """Those that are not at hand share one pass over the slices."""
        missing = [one for one in asked if one.quantity not in self._images]
        images = self._images | (self._computed(missing) if missing else {})
        return {one.quantity: images[one.quantity] for one in asked}

    def _computed(self, asked: Sequence[Request]) -> dict[Quantity, sitk.Image]:
        grid, wanted = self.measurement.grid, [one.quantity for one in asked]
        require_memory_for(wanted, grid.size)
        images = grid.blank_images(wanted)
        list(self.measurement.fill([(one, voxels(images[one.quantity], writable=True)) for one in asked]))
        return images


def named(maps: Iterable[str], *, vnc: bool, kev: Iterable[float]) -> list[str]:
    """The names of the maps that these options ask for."""
    names = [maps] if isinstance(maps, str) else list(maps)
    names += [request(quantities.MONOENERGETIC.key, kev=value).quantity.file_stem for value in kev]
    return [*names, quantities.VIRTUAL_NON_CONTRAST.file_stem] if vnc else names
