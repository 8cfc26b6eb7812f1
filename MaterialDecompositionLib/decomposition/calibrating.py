"""Fits the chosen calibration to one scan, and records how."""

from dataclasses import dataclass
from typing import Any

from ..core.arrays import Floats, Mask
from ..core.grid import probe_indices
from ..core.parallel import in_parallel
from ..maps.bone import log_odds_of_bone
from ..methods.loading import LoadedMethod
from ..networks.inputs import BONE_OFFSETS_MM
from ..pair.calibrated import CalibratedPair
from ..pair.calibrating import for_body
from ..pair.hardening import Hardening
from ..pair.prepared import PreparedPair
from ..pair.scan_ratio import corrected_by_scan
from ..physics.calibration import Calibration


@dataclass(frozen=True)
class CalibratedScan:
    """Without `hardening`, the channels stay as the calibration gives them."""

    pair: CalibratedPair
    hardening: Hardening | None

    def without_hardening(self, channels: Floats, index: int) -> Floats:
        """Of a slice, at any resolution."""
        return self.hardening.removed_from(channels, index) if self.hardening else channels


def calibrated(
    pair: PreparedPair, calibration: Calibration, loaded: LoadedMethod, *, is_fixed: bool
) -> tuple[CalibratedScan, dict[str, Any]]:
    """The scan, and the entries of the provenance that say how it was calibrated.

    A calibration that `is_fixed` keeps its slopes. Any other follows the body's size from slice to slice. For a method
    that only measures, beam hardening is removed, and the scan may correct a calibration from physics.
    """
    response = loaded.weights.response if loaded.weights else None
    if response:
        calibration = response.calibration
    sizes = pair.sizes if calibration.depends_on_size and not is_fixed else None
    channels = CalibratedPair(pair, for_body(calibration, pair) if sizes else calibration, sizes, response)
    calibration = channels.calibration

    hardening = Hardening(channels) if loaded.leaves_hardening and sizes and pair.layout.is_axial else None
    scan, correction = CalibratedScan(channels, hardening), None

    if loaded.method.only_measures and calibration.is_from_physics and not is_fixed:
        correction = corrected_by_scan(
            calibration, in_parallel(lambda index: _probe(scan, index), probe_indices(pair.layout.count))
        )
    if correction:
        channels = CalibratedPair(pair, correction.calibration, sizes, response)
        scan = CalibratedScan(channels, hardening and Hardening(channels, hardening.share))

    return scan, {
        "calibration": channels.calibration.to_dict(),
        "body_diameters_mm": sizes and [round(float(end(sizes.diameters_mm))) for end in (min, max)],
        "hardening_removed": hardening and hardening.share,
        "scan_correction": correction and correction.record,
    }


def _probe(scan: CalibratedScan, index: int) -> tuple[Floats, Mask]:
    """A coarse slice, and the skeleton that it shows by itself."""
    index -= index % scan.pair.key_step
    channels = scan.pair.coarse(index)
    return scan.without_hardening(channels, index), log_odds_of_bone([channels] * len(BONE_OFFSETS_MM)) > 0
