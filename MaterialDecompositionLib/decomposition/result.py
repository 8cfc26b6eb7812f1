"""The result of a decomposition."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from ..core import quantities
from ..core.grid import voxels
from ..core.quantities import RESULTS, VIRTUAL_NON_CONTRAST, Quantity
from ..export.files import write_results
from ..maps.derived_images import DerivedImages
from ..methods.table import METHODS
from ..pair.prepared import PreparedPair
from ..physics.calibration import Calibration


@dataclass(frozen=True, repr=False)
class Maps:
    """Images on the low image's grid. Densities are float32 in mg/mL, and 0 where an input has no data."""

    pair: PreparedPair
    calibration: Calibration
    provenance: dict[str, Any]
    ha: sitk.Image
    iodine: sitk.Image
    soft_tissue: sitk.Image
    mass_conservation: sitk.Image
    valid: sitk.Image
    """uint8: 0 where a voxel's numbers cannot be trusted."""
    iodine_uncertainty: sitk.Image | None = None
    """One SD in mg/mL, if the method has one."""

    @property
    def images(self) -> dict[Quantity, sitk.Image]:
        return {quantity: image for quantity in RESULTS if (image := getattr(self, quantity.key)) is not None}

    def monoenergetic(self, kev: float) -> sitk.Image:
        """In HU, from 40 to 200 keV."""
        return self._derive(kev)

    def virtual_non_contrast(self) -> sitk.Image:
        """In HU at 70 keV."""
        return self._derive(None)

    def save(
        self,
        folder: str | PathLike[str],
        *,
        format: str = "nrrd",
        vnc: bool = False,
        kev: Iterable[float] = (),
        overwrite: bool = False,
    ) -> None:
        """Write all images or none, as "nrrd", "nifti", "dicom" or "parametric-map"."""
        images = self.images | {quantities.monoenergetic(value): self.monoenergetic(value) for value in kev}
        if vnc:
            images[VIRTUAL_NON_CONTRAST] = self.virtual_non_contrast()
        write_results(Path(folder), images, self.provenance, self.pair.low.series, format=format, overwrite=overwrite)

    def _derive(self, kev: float | None) -> sitk.Image:
        linear_ha = None if METHODS[self.provenance["method"]].is_network else voxels(self.ha)
        image = self.pair.grid.new_image(sitk.sitkFloat32)
        derived = DerivedImages(self.pair, self.calibration, voxels(self.iodine), linear_ha)
        list(derived.fill(voxels(image, writable=True), kev))
        return image
