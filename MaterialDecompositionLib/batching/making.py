"""Makes one case's folder: the maps of each phase, and the record with their rows."""

import shutil
from pathlib import Path
from typing import Any

from ..core.atomic import new_entries, require_not_foreign
from ..decomposition.exam import CARRIED
from ..decomposition.job import decompose
from ..export.listing import listed_entries, sizes_of
from ..export.record import own_entries, record_again
from ..export.segmentation import write_segmentation
from ..measuring.across_phases import PHASE, by_segment, require_phase_for_ecv, rows_of
from ..measuring.figures import Row
from ..measuring.placed import map_parameters
from ..reading.dicom.choosing import slug
from ..referral.reading import PhaseReading
from ..referral.report import REPORT_FILE
from .case_record import CASE_FILE, CaseRecord, saved_calibration
from .case_report import CaseReport
from .cases import Case
from .fingerprint import Fingerprint
from .parts import Part, parts_of
from .reasons import full_reason, shareable_reason

ROIS_FILE = "rois.seg.nrrd"


class CaseMaker:
    """Decomposes one case's phases with `options`, which are those of `decompose`.

    The phases that an `earlier` record has finished are kept, unless there is a report, which needs them all.
    """

    def __init__(
        self, case: Case, result: Path, options: dict[str, Any], settings: dict[str, Any], earlier: CaseRecord | None
    ) -> None:
        self._case, self._result, self._options, self._settings = case, result, options, settings
        self._finished = earlier.finished_rows(result) if earlier and not settings["report"] else {}
        self._earlier_files = earlier.files if earlier else {}
        self._saved = earlier.saved_calibrations if earlier else []

    def make(self, draft: Path) -> dict[str, str]:
        """Build the case in `draft`, and move it into place. Returns why phases failed, unless all did: that raises."""
        # Taken first, so that an input that changes during the run does not pass for the one that was read.
        fingerprint = Fingerprint.of(self._case, self._result.parent)
        parts = parts_of(self._case, self._settings["phase"] or [], self._settings["drawn_on"])
        if self._settings["haematocrit"] is not None and not self._settings["phase"]:
            require_phase_for_ecv(self._settings["maps"] or [], len(parts), "--phase")
        labels = [part.label for part in parts] if len(parts) > 1 else []
        report = CaseReport(self._settings, phases=len(parts)) if self._settings["report"] else None
        if report and labels and self._result.exists():
            own = listed_entries(self._result, self._earlier_files, "result")
            require_not_foreign([self._result / REPORT_FILE], [self._result / name for name in own])
        rows: list[Row] = []
        failures: dict[str, str] = {}
        for part in parts:
            folder = draft / slug(part.label) if labels else draft
            try:
                rows += self._finished.get(part.label) or self._make_part(part, folder, report)
            except Exception as error:  # Whatever one phase holds, the others still run.
                if len(failures) == len(parts) - 1:
                    raise
                shutil.rmtree(folder, ignore_errors=True)
                failures[part.label] = full_reason(error)
                reason = shareable_reason(error, self._case, self._result.parent)
                rows.append({"Status": "failed", "Error": reason, PHASE: part.label})
        draft.mkdir(parents=True, exist_ok=True)
        if report:
            report.save(draft, failed=list(failures))
        if report and not labels:
            record_again(draft)
        files = sizes_of([draft / REPORT_FILE], draft) if report and labels else {}
        CaseRecord.of(self._settings, fingerprint, self._saved, by_segment(rows), labels, files).save(draft)
        if labels and self._result.exists():
            for folder in filter(Path.is_dir, list(draft.iterdir())):
                _put_in_place(folder, self._result / folder.name)
            for name in (*files, CASE_FILE):
                (draft / name).replace(self._result / name)
        else:
            _put_in_place(draft, self._result)
        return failures

    def _make_part(self, part: Part, folder: Path, report: CaseReport | None) -> list[Row]:
        options, settings = self._options, self._settings
        maps = decompose(*part.pair, bone=part.bone, **options)
        assert maps.pair is not None
        rois, names = part.rois(maps.pair.low.image), settings["maps"] or []
        reference, haematocrit = settings["reference"], settings["haematocrit"]
        reading = PhaseReading.of(
            maps, rois, phase=part.label, reference=reference, maps=names, haematocrit=haematocrit
        )
        readouts = reading.readouts
        parameters = map_parameters(haematocrit, readouts[0].reference if readouts else None)
        maps.save(folder, format=settings["format"], maps=names, **parameters)
        if any(roi.placement == CARRIED for roi in rois):
            write_segmentation(folder / ROIS_FILE, [roi.region for roi in rois if roi.region], maps.measurement.grid)
        if report:
            report.add(reading, folder)
        record_again(folder)
        is_given = options["calibration"] or (options["weights"] and options["weights"].calibration)
        if not is_given and (saved := saved_calibration(maps.pair.low.header, maps.calibration)):
            self._saved.append(saved)
        made_by: Row = {
            "Calibration": maps.calibration.describe(),
            **({"Bone mask": maps.provenance["bone"]} if self._case.bone else {}),
            "Weights": maps.provenance["weights"],
            "Software": maps.provenance["software"],
        }
        rows = rows_of(rois, readouts, reference) or [{"Method": maps.provenance["method"]}]
        return [{PHASE: part.label} | row | made_by for row in rows]


def _put_in_place(draft: Path, result: Path) -> None:
    """A result that has lost a map is replaced, and whatever else its folder holds is kept."""
    if not result.exists():
        draft.rename(result)
        return
    with new_entries(result, replacing=[*own_entries(result), CASE_FILE], overwrite=True) as new:
        for path in list(draft.iterdir()):
            path.rename(new / path.name)
