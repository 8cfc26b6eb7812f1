"""One simulated scan with its truth, decomposed the way a user would."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import SimpleITK as sitk

from ...core.arrays import Array, Floats, Mask
from ...core.grid import voxels
from ...core.quantities import HA, IODINE, SOFT_TISSUE, VIRTUAL_NON_CONTRAST, Quantity
from ...decomposition.job import decompose
from ...decomposition.result import Maps
from ...methods.table import METHODS
from ...networks.stored import Weights
from ...phantom.calibrate import calibrate
from ...physics.calibration import Calibration
from ...reading.regions import Region
from ...simulation.phantom import Phantom
from ...simulation.scanner import ROUTINE_DOSE_MGY, SCANNERS, Scanner, as_image

SEED = 2020
_APART_MM = 20
ENERGIES = SCANNERS | {"monoenergetic": ("50keV", "100keV")}


@dataclass
class Trial:
    """A simulated pair with its true maps and named regions, on which the methods are measured."""

    images: tuple[sitk.Image, sitk.Image]
    truth: dict[Quantity, Floats]
    regions: dict[str, Mask]
    """Truth and regions are volumes, or slices that hold for every slice."""
    calibration: Calibration | None = None
    """By default the product's own choice, from the energies in the images' names and the measured size."""
    materials: dict[str, Floats] = field(default_factory=dict)
    """The mg/mL of each, in painted anatomy."""
    _maps: dict[str, Maps] = field(default_factory=dict)

    @classmethod
    def of(
        cls, phantom: Phantom, scanner: str, *, dose_mgy: float = ROUTINE_DOSE_MGY, slices: int = 1, size: int = 512
    ) -> Self:
        """Each slice has its own noise."""
        energies = ENERGIES[scanner]
        seed = SEED + round(dose_mgy) + 100 * list(ENERGIES).index(scanner)
        pair = Scanner(energies, size=size).scan(
            phantom, phantom.field_of_view_mm, doses_mgy=[dose_mgy] * slices, seed=seed
        )
        low, high = (
            as_image(hu, phantom.field_of_view_mm, description=name) for hu, name in zip(pair, energies, strict=True)
        )
        regions = {ellipse.name: phantom.region(ellipse.name, size) for ellipse in phantom.ellipses}
        return cls(
            (low, high), by_quantity(phantom.truth(size)), {name: mask for name, mask in regions.items() if mask.any()}
        )

    def apart(self) -> "Trial":
        """The same scan with its slices too far apart to be neighbours."""
        low, high = (sitk.Image(image) for image in self.images)
        for image, source in zip((low, high), self.images, strict=True):
            image.SetSpacing((*image.GetSpacing()[:2], _APART_MM))
            for key in source.GetMetaDataKeys():
                image.SetMetaData(key, source.GetMetaData(key))
        return Trial((low, high), self.truth, self.regions, self.calibration, self.materials)

    def calibrating(self, other: "Trial", names: Iterable[str] | None = None) -> "Trial":
        """The other scan, under the calibration from this one's regions, or from the named ones."""
        shape = self.images[0].GetSize()[::-1]
        box = tuple(map(slice, (0, 0, 0), shape))
        inserts = [Region(name, box, np.broadcast_to(self.regions[name], shape)) for name in names or self.regions]
        return Trial(other.images, other.truth, other.regions, calibrate(*self.images, inserts))

    def maps(self, method: str | Weights) -> Maps:
        """Return the maps by the named method or by these weights. Each is computed once."""
        name, weights = (method, None) if isinstance(method, str) else (None, method)
        key = name or (weights.fingerprint if weights else "")
        if key not in self._maps:
            self._maps[key] = decompose(*self.images, method=name, weights=weights, calibration=self.calibration)
        return self._maps[key]

    def volume(self, method: str | Weights, quantity: Quantity = IODINE) -> Array:
        """Return the voxels of one of a method's maps."""
        return voxels(self.maps(method).images[quantity])

    def within(self, region: str | Mask, volume: Array) -> Array:
        """Return the volume's values in a region, which is a name or a mask, as a flat array."""
        shape = self.images[0].GetSize()[::-1]
        mask = self.regions[region] if isinstance(region, str) else region
        return np.broadcast_to(volume, shape)[np.broadcast_to(mask, shape)]

    def mean(self, method: str | Weights, region: str, quantity: Quantity = IODINE) -> float:
        """Return the mean of a method's map in the region."""
        return float(self.within(region, self.volume(method, quantity)).mean())

    def sd(self, method: str | Weights, region: str, quantity: Quantity = IODINE) -> float:
        """Return the standard deviation of a method's map in the region."""
        return float(self.within(region, self.volume(method, quantity)).std())

    def nominal(self, region: str, quantity: Quantity = IODINE) -> float:
        """Return the true mean in the region."""
        return float(self.within(region, self.truth[quantity]).mean())

    def bias(self, method: str | Weights, region: str, quantity: Quantity = IODINE) -> float:
        """Return how far a method's mean in the region lies above the truth."""
        return self.mean(method, region, quantity) - self.nominal(region, quantity)

    def mae(self, method: str | Weights, regions: Iterable[str]) -> float:
        """The paper's: the mean, over regions, of the error of each region's mean."""
        return float(np.mean([abs(self.bias(method, region)) for region in regions]))

    def noise_removed(self, method: str | Weights, regions: Iterable[str], quantity: Quantity = IODINE) -> float:
        """Return the share of LS-MD's standard deviation that a method removes, averaged over the regions."""
        return float(
            np.mean([1 - self.sd(method, name, quantity) / self.sd("ls-md", name, quantity) for name in regions])
        )

    @property
    def body(self) -> Mask:
        """Return where the truth holds soft tissue."""
        return self.truth[SOFT_TISSUE] > 100

    def middle_slices(self, methods: Iterable[str]) -> dict[str, dict[Quantity, Array]]:
        """By label, with the truth first."""
        results = {"truth": self.truth} | {
            METHODS[method].label: {quantity: voxels(image) for quantity, image in self.maps(method).images.items()}
            for method in methods
        }
        return {
            label: {quantity: middle(volume) for quantity, volume in maps.items()} for label, maps in results.items()
        }


def by_quantity(truth: dict[str, Floats]) -> dict[Quantity, Floats]:
    """Return the true maps by their quantities in place of their keys."""
    return {quantity: truth[quantity.key] for quantity in (HA, IODINE, SOFT_TISSUE, VIRTUAL_NON_CONTRAST)}


def middle(volume: Array) -> Array:
    """Return a volume's middle slice, or a slice as it is."""
    return volume if volume.ndim == 2 else volume[len(volume) // 2]
