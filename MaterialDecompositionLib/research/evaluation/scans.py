"""The test scans of the evaluation. None comes from the generators of training samples."""

from functools import cached_property
from pathlib import Path

import numpy as np

from ...core.errors import DecompositionError
from ...core.grid import voxels
from ...simulation.phantom import Ellipse, Phantom, mixture
from ...simulation.phantoms import (
    BLOOD,
    MUSCLE,
    WATER,
    abdomen_phantom,
    chest_phantom,
    head_phantom,
    paper_phantom,
    ring,
    rods_phantom,
)
from ...simulation.scanner import HIGH_DOSE_MGY, LOW_DOSE_MGY, ROUTINE_DOSE_MGY, SCANNERS, as_image
from ..training.patients import TEST, load_patient
from .findings import with_findings
from .map_findings import chest_with_a_defect, with_map_findings
from .real_anatomy import RealAnatomy
from .real_rods import real_rods
from .trial import ENERGIES, Trial

KV_AND_KEV = ("dual-source", "monoenergetic")
DOSES_MGY = (LOW_DOSE_MGY, ROUTINE_DOSE_MGY, HIGH_DOSE_MGY)
RAMP_MG_ML = (0, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 7, 8, 10, 13, 17, 23, 30)


class Scans:
    """Each is simulated once, when first asked for."""

    def __init__(self, slices: int, data: Path | None = None) -> None:
        if data and not all((data / name).is_dir() for name in ("anatomy", "patients", "tables")):
            raise DecompositionError(f"{data} lacks anatomy/, patients/ or tables/.")
        self.slices, self._data = slices, data

    @cached_property
    def inserts(self) -> dict[tuple[str, float], Trial]:
        """Return the paper's insert phantom, by scanner and dose in mGy."""
        return {
            (scanner, dose): Trial.of(paper_phantom(), scanner, dose_mgy=dose, slices=self.slices)
            for scanner in SCANNERS
            for dose in DOSES_MGY
        }

    @cached_property
    def inserts_at_kev(self) -> Trial:
        """Return the paper's insert phantom as two monoenergetic images."""
        return Trial.of(paper_phantom(), "monoenergetic", slices=self.slices)

    @cached_property
    def abdomens(self) -> list[Trial]:
        """Return the abdomen phantom on each scanner, and as monoenergetic images."""
        return [Trial.of(abdomen_phantom(), scanner, slices=self.slices) for scanner in ENERGIES]

    @cached_property
    def chests(self) -> list[Trial]:
        """Return the chest phantom on each scanner."""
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
    def heads(self) -> list[Trial]:
        """With the region "brain by the skull", from 2 to 6 mm inside it."""
        phantom = head_phantom()
        trials = [Trial.of(phantom, scanner, slices=self.slices, size=384) for scanner in KV_AND_KEV]
        brain, grid = phantom["brain"], phantom.grid(384)
        rim = brain.covers(*grid, margin_mm=-2) & ~brain.covers(*grid, margin_mm=-6)
        for trial in trials:
            trial.regions["brain by the skull"] = rim & ~phantom["tumour"].covers(*grid, margin_mm=3)
        return trials

    @cached_property
    def neck_and_shoulders(self) -> Trial:
        """One volume, with the same 8 mg/mL in the regions "neck" and "shoulders"."""
        vessel, slices = Ellipse("vessel", mixture(BLOOD, iodine=8), (20, 0), (8, 8)), 8
        bodies = [Phantom((Ellipse("body", MUSCLE, (0, 0), radii), vessel), 480) for radii in ((60, 60), (220, 115))]
        parts = [Trial.of(body, "dual-source", slices=slices, size=384) for body in bodies]
        low, high = (
            as_image(np.concatenate([voxels(part.images[side]) for part in parts]), 480, description=energy)
            for side, energy in enumerate(SCANNERS["dual-source"])
        )
        place = np.arange(2 * slices)[:, None, None]
        regions = {"neck": place < slices / 2, "shoulders": place >= 1.5 * slices}
        return Trial(
            (low, high), parts[0].truth, {name: parts[0].regions["vessel"] & some for name, some in regions.items()}
        )

    @cached_property
    def sparse_rods(self) -> Trial:
        """A few faint rods, under the calibration from a phantom with nine dense ones."""
        dense = [(f"iodine {amount}", mixture(WATER, iodine=amount)) for amount in (5, 20, 10, 25, 15, 30)]
        dense += [(f"HA {amount}", mixture(WATER, ha=amount)) for amount in (400, 800, 600)]
        faint = [(f"iodine {amount}", mixture(WATER, iodine=amount)) for amount in (4, 8)]
        phantom, trial = (Trial.of(rods_phantom(rods), "dual-source", slices=3, size=384) for rods in (dense, faint))
        return phantom.calibrating(trial)

    @cached_property
    def real_anatomy(self) -> list[Trial]:
        """Return the real abdomen painted at two kV and at two keV, or nothing without the data."""
        return [self._abdomen.trial(ENERGIES[name], seed) for seed, name in enumerate(KV_AND_KEV)] if self._data else []

    @cached_property
    def findings(self) -> list[Trial]:
        """Return the real abdomen with added findings, at two kV and at two keV, or nothing without the data."""
        versions = with_findings(self._abdomen) if self._data else []
        return [one.trial(ENERGIES[name], seed) for seed, one in enumerate(versions, 3) for name in KV_AND_KEV]

    @cached_property
    def map_findings(self) -> list[Trial]:
        """At kV, and at keV."""
        anatomy = with_map_findings(self._abdomen) if self._data else None
        return [anatomy.trial(ENERGIES[name], seed=7) for name in KV_AND_KEV] if anatomy else []

    @cached_property
    def lung_defects(self) -> list[Trial]:
        """Return the chest phantom with a perfusion defect, at two kV and at two keV."""
        return [Trial.of(chest_with_a_defect(), scanner, slices=self.slices, size=384) for scanner in KV_AND_KEV]

    @cached_property
    def skeletons(self) -> list[Trial]:
        """The abdomen, and hips and legs that were kept out of training."""
        if self._data is None:
            return []
        limbs = [RealAnatomy.of_patient(load_patient(self._data / "patients", name)) for name in TEST]
        return self.real_anatomy + [one.trial(ENERGIES[KV_AND_KEV[seed % 2]], seed) for seed, one in enumerate(limbs)]

    @cached_property
    def real_rods(self) -> dict[str, Trial]:
        """Return rods painted with real scanners' readings, by name, or nothing without the data."""
        return real_rods(self._data / "tables") if self._data else {}

    @cached_property
    def _abdomen(self) -> RealAnatomy:
        assert self._data is not None
        return RealAnatomy.load(self._data / "anatomy")
