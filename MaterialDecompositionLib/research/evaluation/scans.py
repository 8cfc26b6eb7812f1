"""The test scans of the evaluation. None comes from the generators of training samples."""

import csv
from functools import cached_property
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ...core.errors import DecompositionError
from ...physics.calibration import Calibration
from ...simulation.phantom import Ellipse, Phantom, mixture
from ...simulation.phantoms import BLOOD, WATER, abdomen_phantom, chest_phantom, paper_phantom, ring
from ...simulation.scanner import HIGH_DOSE_MGY, LOW_DOSE_MGY, ROUTINE_DOSE_MGY, SCANNERS, Scanner, as_image
from . import real_anatomy
from .trial import SEED, Trial, by_quantity

DOSES_MGY = (LOW_DOSE_MGY, ROUTINE_DOSE_MGY, HIGH_DOSE_MGY)
RAMP_MG_ML = (0, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 7, 8, 10, 13, 17, 23, 30)


class Scans:
    """Each is simulated once, when first asked for."""

    def __init__(self, slices: int, data: Path | None = None) -> None:
        if data and not ((data / "anatomy").is_dir() and (data / "tables" / "ge-apex-inserts.csv").is_file()):
            raise DecompositionError(f"{data} lacks anatomy/ or tables/ge-apex-inserts.csv.")
        self.slices, self._data = slices, data

    @cached_property
    def inserts(self) -> dict[tuple[str, float], Trial]:
        return {
            (scanner, dose): Trial.of(paper_phantom(), scanner, dose_mgy=dose, slices=self.slices)
            for scanner in SCANNERS
            for dose in DOSES_MGY
        }

    @cached_property
    def abdomens(self) -> list[Trial]:
        return [Trial.of(abdomen_phantom(), scanner, slices=self.slices) for scanner in SCANNERS]

    @cached_property
    def chests(self) -> list[Trial]:
        return [Trial.of(chest_phantom(), scanner, slices=self.slices) for scanner in SCANNERS]

    @cached_property
    def ramp(self) -> Trial:
        """Blood with 0 to 30 mg/mL of iodine, in an order that keeps the dense inserts apart."""
        inserts = [(f"{amount:g}", mixture(BLOOD, iodine=amount), 18.0) for amount in RAMP_MG_ML]
        phantom = Phantom(
            (Ellipse("water", WATER, (0, 0), (150, 150)), *ring([inserts[3 * n % 16] for n in range(16)], 95)), 340
        )
        return Trial.of(phantom, "dual-source", slices=self.slices)

    @cached_property
    def look_alikes(self) -> list[Trial]:
        """Bare inserts of faint HA, which two energies cannot tell from enhanced tissue, beside some that they can."""
        inserts = [(f"HA {amount}", mixture(WATER, ha=amount), 25.0) for amount in (100, 400, 130)]
        inserts += [(f"iodine {amount}", mixture(WATER, iodine=amount), 25.0) for amount in (3, 5)]
        phantom = Phantom((Ellipse("water", WATER, (0, 0), (150, 150)), *ring(inserts, 75)), 340)
        return [Trial.of(phantom, scanner, slices=self.slices, size=384) for scanner in SCANNERS]

    @cached_property
    def real_anatomy(self) -> list[Trial]:
        if self._data is None:
            return []
        anatomy = real_anatomy.RealAnatomy.load(self._data / "anatomy")
        trials = []
        for number, energies in enumerate(SCANNERS.values()):
            pair = anatomy.scan(Scanner(energies), ROUTINE_DOSE_MGY, SEED + number)
            low, high = (anatomy.grid.place(sitk.GetImageFromArray(hu)) for hu in pair)
            calibration = Calibration.for_energies(*energies, diameter_mm=real_anatomy.DIAMETER_MM)
            trials.append(Trial((low, high), by_quantity(anatomy.truth), anatomy.regions, calibration))
        return trials

    @cached_property
    def measured_inserts(self) -> list[Trial]:
        """Discs painted with the means and SDs measured on a GE Revolution Apex, under the calibration from physics."""
        if self._data is None:
            return []
        with (self._data / "tables" / "ge-apex-inserts.csv").open(encoding="utf-8") as file:
            table = {(row["energy"], row["insert"]): row for row in csv.DictReader(file)}
        return [self._painted(table, energies) for energies in (("80kV", "140kV"), ("40keV", "70keV"))]

    def _painted(self, table: dict[tuple[str, str], dict[str, str]], energies: tuple[str, str]) -> Trial:
        names = [name for energy, name in table if energy == energies[0] and name.startswith(("I_", "Ca_"))]
        discs = [(name, {"iodine": float(name[2:]) if name[0] == "I" else 0.0}, 28.0) for name in names]
        phantom = Phantom((Ellipse("SW_ref_1", WATER, (0, 0), (165, 165)), *ring(discs, 105)), 350)
        x, y = phantom.grid(512)
        rng = np.random.default_rng(SEED)
        images = []
        for energy in energies:
            mean, sd = np.full((2, 512, 512), [[[-1000.0]], [[20.0]]])
            for disc in phantom.ellipses:
                inside, row = disc.covers(x, y), table[energy, disc.name]
                mean[inside], sd[inside] = float(row["mean_hu"]), float(row["sd_hu"])
            noise = ndimage.gaussian_filter(rng.standard_normal((self.slices, 512, 512)), (0, 0.6, 0.6))
            hu = ndimage.gaussian_filter(mean, 0.7) + sd * noise / noise.std()
            images.append(as_image(hu.astype(np.float32), phantom.field_of_view_mm, description=energy))
        return Trial(
            (images[0], images[1]), by_quantity(phantom.truth(512)), {name: phantom.region(name, 512) for name in names}
        )
