"""Each method's test on a site's phantom. No insert vouches for a calibration that may have been fitted to it."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from os import PathLike

from ..core.quantities import Quantity
from ..decomposition.job import Job
from ..decomposition.result import Progress
from ..methods.loading import load_method
from ..methods.table import METHODS, missing_torch
from ..physics.calibration import Calibration
from .calibrate import PhantomScan
from .inserts import Insert
from .readings import InsertReader, Reading, Readings, refits_of
from .tolerances import CHECKS, Outcome, Verdict, judge, worst


class Basis(Enum):
    """Where the calibration in use comes from, which decides what a fair reading is."""

    PHYSICS = auto()
    """It has seen no insert's label, so its own readings are fair."""
    FITTED = auto()
    """It may have been fitted to this scan, which no file can rule out. The fair readings are those left out."""
    WEIGHTS = auto()
    """Weights may have been fitted to this scan too, and cannot be fitted again here. No reading is fair."""


@dataclass(frozen=True)
class Trial:
    """One method's readings under the calibration in use, and with each insert left out of the phantom's fit."""

    label: str
    calibration: Calibration
    basis: Basis
    inserts: list[Insert]
    in_use: Readings
    left_out: dict[int, Reading]

    @property
    def fair(self) -> dict[int, Reading]:
        """The readings whose calibration has not seen that insert, by the insert's place."""
        return self.in_use.inserts if self.basis is Basis.PHYSICS else self.left_out

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """How each of `CHECKS` came out, in their order."""
        return [judge(check, self.inserts, self.in_use.inserts, self.fair) for check in CHECKS]

    def verdict(self, quantity: Quantity | None = None) -> Verdict:
        """Return the worst verdict of one map's checks or, without `quantity`, of all."""
        return worst(one.verdict for one in self.outcomes if quantity in (None, one.check.tolerance.quantity))


def run_trials(
    scan: PhantomScan,
    *,
    method: str | None = None,
    calibration: Calibration | str | PathLike[str] | None = None,
    weights: str | PathLike[str] | None = None,
    progress: Progress = lambda done, total: None,
) -> list[Trial]:
    """Return a trial of every method that can run.

    The first is of `weights`, or else of `method`, or else of the best method there is.
    """
    if calibration is None and scan.energies is None:
        fit = scan.fit()
        fit.require_no_suspects()
        calibration = fit.calibration
    energies = None if calibration else scan.energies
    reader, refits, places = InsertReader(scan), refits_of(scan), range(len(scan.inserts))

    trials = []
    names = [name for name, one in METHODS.items() if not missing_torch(one)]
    if weights:
        loaded = load_method(method, weights)
        assert loaded.weights is not None
        if loaded.weights.calibration:
            job = Job(scan.pair, weights=loaded.weights, energies=energies)
        else:
            job = Job(scan.pair, weights=loaded.weights, calibration=calibration, energies=energies)
        label = f"{loaded.method.label}, your weights"
        trials.append(Trial(label, job.calibration, Basis.WEIGHTS, scan.inserts, reader.read(job, places), {}))
    elif method:
        names = list(dict.fromkeys([method, *names]))
    for done, name in enumerate(names):
        progress(done, len(names))
        job = Job(scan.pair, method=name, calibration=calibration, energies=energies)
        basis = Basis.PHYSICS if job.calibration.is_from_physics else Basis.FITTED
        # Beside physics, the first method's readings show what a fit to this phantom would gain.
        left_out = reader.read_left_out(name, refits) if basis is Basis.FITTED or not trials else {}
        label = job.loaded.method.label
        trials.append(Trial(label, job.calibration, basis, scan.inserts, reader.read(job, places), left_out))
    progress(len(names), len(names))
    return trials
