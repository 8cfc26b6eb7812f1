"""From a phantom's scan and its insert segments to a calibration."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Self, TypeAlias

import SimpleITK as sitk

from ..pair.calibrating import require_near, resolve_energies
from ..pair.calibration_store import scanner_name
from ..pair.prepared import PreparedPair, read_pair
from ..physics.calibration import Calibration
from ..reading.regions import Region, read_regions
from ..reading.scan import Source
from .fit import PhantomFit, fit_inserts
from .hardened import without_hardening
from .inserts import Insert, measure_inserts

Segmentation: TypeAlias = list[Region] | sitk.Image | str | PathLike[str]


@dataclass(frozen=True)
class PhantomScan:
    """A phantom's checked pair, its measured inserts, and its energies if they are known."""

    pair: PreparedPair
    inserts: list[Insert]
    energies: tuple[str, str] | None
    ignored: list[str]
    """The segments whose names are no insert's."""

    @classmethod
    def read(
        cls,
        low: Source,
        high: Source,
        segmentation: Segmentation,
        energies: Sequence[str] | None = None,
        *,
        same_object: bool = False,
    ) -> Self:
        """Return the scan with each insert measured and, if the energies are known, freed of the rods' hardening."""
        scans = read_pair(low, high, same_object=same_object)
        pair = PreparedPair(*scans)
        known = resolve_energies(*scans, energies, lambda: pair)
        regions = segmentation if isinstance(segmentation, list) else read_regions(segmentation, pair.grid)
        inserts = measure_inserts(pair, regions)
        used = {insert.region.name for insert in inserts}
        names = (str(known[0]), str(known[1])) if known else None
        if names:
            inserts = without_hardening(inserts, pair, names)
        return cls(pair, inserts, names, [region.name for region in regions if region.name not in used])

    def fit(self) -> PhantomFit:
        """Return the fit to the inserts. Unless it has suspects, one that is far from physics is refused."""
        fit = fit_inserts(self.inserts, self.energies, self.pair.sizes.median_mm)
        if not fit.suspects:
            if self.energies:
                require_near(fit.calibration, Calibration.for_energies(*self.energies))
            fit.calibration.require_separable()
        scanner = scanner_name(self.pair.low.header)
        return dataclasses.replace(fit, calibration=dataclasses.replace(fit.calibration, scanner=scanner))


def calibrate(
    low: Source,
    high: Source,
    inserts: Segmentation,
    *,
    energies: Sequence[str] | None = None,
    same_object: bool = False,
) -> Calibration:
    """Return the calibration that fits a phantom's inserts.

    `low` and `high` are its two images or their paths. `inserts` is a segmentation whose segments are named like
    "iodine 5", "HA 200", "calcium 100" and "water". `energies`, like ("80kV", "140kV"), are by default those in the
    headers. `same_object` accepts two scans whose patient IDs or dates differ.

    Refuses if an insert seems mislabelled.
    """
    fit = PhantomScan.read(low, high, inserts, energies, same_object=same_object).fit()
    fit.require_no_suspects()
    return fit.calibration
