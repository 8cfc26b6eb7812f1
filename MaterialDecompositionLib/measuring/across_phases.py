"""ROIs' rows in each phase of an exam, and their readings side by side."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..core.errors import DecompositionError
from ..core.quantities import ECV, IODINE
from ..decomposition.exam import Exam, PlacedRoi, Rois
from ..decomposition.job import decompose
from ..maps.table import ALL, row_named
from .figures import NORMALISED, Row, column
from .placed import readouts_of
from .readout import Readout

PHASE, PLACEMENT = "Phase", "Placement"

_USUAL_COLUMNS = (column(IODINE, "mean"), NORMALISED)
_NO_REFERENCE = "the reference could not be placed in this phase"


def measure_phases(
    exam: Exam,
    rois: Rois,
    *,
    phase: str | Iterable[str] = (),
    reference: str | None = None,
    maps: Iterable[str] = (),
    haematocrit: float | None = None,
    same_patient: bool = False,
    **options: Any,
) -> list[Row]:
    """Decompose each phase, or those named in `phase`, and give a row for each ROI in each of them.

    `rois` come from `exam.rois`, or from another exam of the same patient. `same_patient` vouches for that where the
    headers name nobody. `reference` names the ROI that iodine is divided by, in the same phase. `maps` names those to
    measure beyond the standard ones, of which "ecv" needs `haematocrit`. The other options are those of `decompose`.
    """
    rois.require_patient_of(exam, same_patient=same_patient)
    names = [maps] if isinstance(maps, str) else list(maps)
    rows: list[Row] = []
    phases = exam.study.phases_named(phase)
    if not phase and haematocrit is not None:
        require_phase_for_ecv(names, len(phases), "phase=")
    for one in phases:
        result = decompose(*one.pair, **options)
        assert result.pair is not None
        placed = rois.place(one, result.pair.low.image)
        readouts = readouts_of(
            placed, result.measurement, phase="", reference=reference, maps=names, haematocrit=haematocrit
        )
        rows += [{PHASE: one.anonymous_label} | row for row in rows_of(placed, readouts, reference)]
        del result  # Or two phases would be in memory at once.
    return by_segment(rows)


def require_phase_for_ecv(maps: Iterable[str], phases: int, option: str) -> None:
    """Before equilibrium that map is plausible and wrong, so it is never made of every phase unasked."""
    if phases > 1 and any(name == ALL or row_named(name).quantity is ECV for name in maps):
        raise DecompositionError(
            f"The map ecv holds only in a delayed phase, and this study has {phases} phases; name one with {option}."
        )


def rows_of(rois: Sequence[PlacedRoi], readouts: Sequence[Readout], reference: str | None) -> list[Row]:
    """The ROIs' rows in one phase, from a readout for each."""
    lacks_reference = any(roi.name == reference and roi.region is None for roi in rois)
    rows: list[Row] = []
    for roi, readout in zip(rois, readouts, strict=True):
        row: Row = {"Segment": roi.name, PLACEMENT: roi.placement, "Method": readout.figures.method}
        row |= {"Warning": readout.warning} if readout.not_placed else readout.row()
        if lacks_reference and not readout.not_placed:
            row["Warning"] = "; ".join(filter(None, (readout.warning, _NO_REFERENCE)))
        rows.append(row)
    return rows


def by_segment(rows: Sequence[Row]) -> list[Row]:
    """The rows with each segment's phases next to each other, and those of no segment last."""
    groups = _by_segment([row for row in rows if "Segment" in row])
    return [*(row for group in groups for row in group), *(row for row in rows if "Segment" not in row)]


def side_by_side(
    rows: Sequence[Row] | Mapping[str, Sequence[Row]], columns: Sequence[str] = _USUAL_COLUMNS
) -> list[Row]:
    """One row for each ROI, with these `columns` for each phase, under headings like "Venous: Iodine / reference".

    `rows` are those of `measure_phases` for one exam, or hold several exams' under names of your choice. Every
    phase's warning is kept.
    """
    if isinstance(rows, Mapping):
        rows = [row | {PHASE: f"{exam}, {row[PHASE]}"} for exam, its_rows in rows.items() for row in its_rows]
    shown = [heading for heading in columns if any(heading in row for row in rows)]
    if unknown := [heading for heading in columns if heading not in (*shown, *_USUAL_COLUMNS)]:
        raise DecompositionError(f"The rows have no column {unknown[0]!r}.")
    phases = list(dict.fromkeys(row[PHASE] for row in rows))
    table = []
    for group in _by_segment(rows):
        in_phase = {row[PHASE]: row for row in group}
        warning = "; ".join(f"{row[PHASE]}: {row['Warning']}" for row in group if row["Warning"])
        readings = {f"{one}: {heading}": in_phase.get(one, {}).get(heading) for heading in shown for one in phases}
        table.append({"Segment": group[0]["Segment"], "Warning": warning, **readings})
    return table


def _by_segment(rows: Sequence[Row]) -> list[list[Row]]:
    """Two segments of one name stay apart: the second in one phase goes with the second in the next."""
    seen: Counter[object] = Counter()
    groups: dict[object, list[Row]] = {}
    for row in rows:
        seen[row[PHASE], row["Segment"]] += 1
        groups.setdefault((row["Segment"], seen[row[PHASE], row["Segment"]]), []).append(row)
    return list(groups.values())
