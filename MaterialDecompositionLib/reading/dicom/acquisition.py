"""Whether two series show one patient at one moment, reconstructed alike. Every interface applies these rules."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from ...core.errors import DecompositionError, DifferentObjectsError
from ...physics.energy import shares_exposure
from .classify import Classification
from .header import Header
from .names import Name
from .timing import seconds, seconds_apart

SIMULTANEOUS_S = 2.0
"""The most by which the times of two images from one exposure may differ."""
_ONE_PHASE_S = 10.0
"""Contrast moves visibly in more than this."""
_BACK_TO_BACK_S = 90.0
"""Two sequential scans with a breath between them. Any longer leaves room for an injection and its delay."""
_THICKNESS_TOLERANCE_MM = 0.02

PATIENT_KEYWORDS = ("PatientID", "PatientName", "PatientBirthDate")

_BOLUS = (
    *("ContrastBolusAgent", "ContrastBolusRoute", "ContrastBolusVolume", "ContrastBolusStartTime"),
    *("ContrastBolusStopTime", "ContrastBolusTotalDose", "ContrastFlowRate", "ContrastFlowDuration"),
    *("ContrastBolusIngredient", "ContrastBolusIngredientConcentration", "ContrastBolusAgentPhase"),
)
_NO_AGENT = re.compile(r"NONE|NO|N/?A|NATIVE?|[0.:\\]*")


class Described(Protocol):
    """A series, or a volume that was loaded from one."""

    @property
    def name(self) -> str:
        """The series' description, as a viewer lists it."""

    @property
    def header(self) -> Header:
        """The attributes of its first frame."""

    @property
    def headers(self) -> Sequence[Header]:
        """The attributes of every frame."""

    @property
    def classification(self) -> Classification:
        """What kind of image it is, and at what energy."""


def require_one_acquisition(low: Described, high: Described, *, same_object: bool = False) -> None:
    """Refuse two series whose difference would not be that of their energies alone.

    `same_object` says that they show one phantom, so that patient IDs and dates do not count.
    """
    comparison = Comparison(low, high)
    if not same_object and (difference := comparison.other_occasion):
        raise DifferentObjectsError(f"The two series {difference}")
    if difference := comparison.other_reconstruction or comparison.other_phase:
        raise DecompositionError(f"The two series {difference}, which would read as iodine; choose two of one scan.")


class Comparison:
    """Two series side by side. An attribute that only one of them has is no difference."""

    def __init__(self, low: Described, high: Described) -> None:
        self._series = low, high
        self._names = [Name(one.header.text("SeriesDescription")) for one in self._series]

    @property
    def named_alike(self) -> bool:
        """Whether the two names are the same once their energies are taken out."""
        return self._names[0].without_energy == self._names[1].without_energy

    @property
    def other_occasion(self) -> str | None:
        """How they differ in patient or day, in words that follow "The two series", or None if they do not."""
        if any(map(self._differs, PATIENT_KEYWORDS)):
            return "belong to different patients"
        if self._differs("StudyDate") or (self._differs("AcquisitionDate") and not self._within(_ONE_PHASE_S)):
            return "were scanned on different days"
        return None

    @property
    def other_reconstruction(self) -> str | None:
        """How they differ in kernel or slice thickness, worded as `other_occasion` is, or None."""
        if self._differs("ConvolutionKernel"):
            return "have different kernels ({} and {})".format(*self._texts("ConvolutionKernel"))
        first, second = (abs(float(one.header.get("SliceThickness", 0))) for one in self._series)
        if first and second and abs(first - second) > _THICKNESS_TOLERANCE_MM:
            return f"have different slice thicknesses ({first:g} and {second:g} mm)"
        return None

    @property
    def other_phase(self) -> str | None:
        """How they differ in cardiac phase, contrast or moment, worded as `other_occasion` is, or None."""
        first, second = (one.header.get("NominalPercentageOfCardiacPhase") for one in self._series)
        if first is not None and second is not None and float(first) != float(second):
            return f"show different cardiac phases ({float(first):g} and {float(second):g} %)"
        percents = [name.percent for name in self._names]
        if all(percents) and percents[0] != percents[1]:
            return f"are named after different cardiac phases ({percents[0]} and {percents[1]} %)"
        phases = [name.phases for name in self._names]
        if all(phases) and not (phases[0] <= phases[1] or phases[1] <= phases[0]):
            return "are named after different contrast phases"
        if any(map(self._differs, (*_BOLUS, "TemporalPositionIndex"))):
            return "record different injections or phases of contrast"
        enhanced = [_is_enhanced(one.header, name) for one, name in zip(self._series, self._names, strict=True)]
        if (
            any(enhanced)
            and not all(enhanced)
            and (False in enhanced or not self._lost_its_record(enhanced.index(None)))
        ):
            return "differ in contrast agent, which only one of them records"
        if self._shares_exposure or any(enhanced):
            limit_s = SIMULTANEOUS_S if self._shares_exposure else _ONE_PHASE_S
            if self._apart_s is not None and self._apart_s > limit_s:
                return f"were acquired {self._apart_s:.0f} s apart, in which contrast moves"
            # Equal times may be an anonymiser's, and are believed only where the names agree too.
            if self._numbers_differ and (self._apart_s is None or not self.named_alike):
                return "come from different acquisitions, between which contrast moves"
        return None

    @property
    def pairs_unasked(self) -> bool:
        """Whether the headers show one scan, which is more than not contradicting it."""
        for keyword in ("StudyInstanceUID", "ConvolutionKernel", "NominalPercentageOfCardiacPhase"):
            if len(set(self._texts(keyword))) > 1:
                return False
        if len({bool(text) for text in self._texts("SliceThickness")}) > 1:
            return False
        if self._names[0].phases != self._names[1].phases:
            return False
        if self.other_occasion or self.other_reconstruction or self.other_phase:
            return False
        if self._apart_s is None:
            # An anonymiser takes times and numbers from both images of a scan, or from neither.
            both_untimed = not any(seconds(one.header) or one.header.text("AcquisitionNumber") for one in self._series)
            return self.named_alike and not self._numbers_differ and (both_untimed or self.is_placed_in_time)
        if self._shares_exposure:
            return True
        unenhanced = all(
            _is_enhanced(one.header, name) is False for one, name in zip(self._series, self._names, strict=True)
        )
        return self.named_alike and (unenhanced or self._within(_BACK_TO_BACK_S))

    @property
    def is_placed_in_time(self) -> bool:
        """Whether both have times or both have acquisition numbers, so that more than names can tie them."""
        return self._apart_s is not None or all(self._texts("AcquisitionNumber"))

    @property
    def are_repeats(self) -> bool:
        """Whether they are one image by name, energy and reconstruction, and so can differ in time alone."""
        first, second = (one.classification for one in self._series)
        differs = self.other_occasion or self.other_reconstruction or self._differs("NominalPercentageOfCardiacPhase")
        return first == second and self.named_alike and not (differs or self._differs("StudyInstanceUID"))

    @cached_property
    def _apart_s(self) -> float | None:
        return seconds_apart(*(one.headers for one in self._series))

    def _within(self, limit_s: float) -> bool:
        return self._apart_s is not None and self._apart_s <= limit_s

    def _lost_its_record(self, side: int) -> bool:
        """Whether the series that says nothing of contrast is the other's twin, renamed or derived on a workstation."""
        if self._numbers_differ:
            return False
        if not all(self._texts("SOPClassUID")):
            return self._apart_s is None or self._within(SIMULTANEOUS_S)
        is_derived = self._texts("ImageType")[side].startswith("DERIVED")
        only_named = not _is_enhanced(self._series[1 - side].header, Name(""))
        return self._shares_exposure and self._within(SIMULTANEOUS_S) and (is_derived or only_named)

    @property
    def _shares_exposure(self) -> bool:
        """Monoenergetic images, bins and the images of two tubes come from one scan. Other kV may be sequential."""
        energies = [one.classification.energy for one in self._series]
        two_tubes = all(any(voltage.names_tube for voltage in name.voltages) for name in self._names)
        return two_tubes or any(energy and shares_exposure(energy) for energy in energies)

    @cached_property
    def _numbers_differ(self) -> bool:
        """Whether no acquisition number occurs in both. An axial scan has one for each rotation."""
        first, second = (
            {header.text("FrameAcquisitionNumber") or header.text("AcquisitionNumber") for header in one.headers} - {""}
            for one in self._series
        )
        return bool(first and second) and first.isdisjoint(second)

    def _texts(self, keyword: str) -> list[str]:
        return [one.header.text(keyword) for one in self._series]

    def _differs(self, keyword: str) -> bool:
        return len(set(map(comparable, self._texts(keyword))) - {""}) > 1


def comparable(text: str) -> str:
    """Return an attribute's value, less the case and padding in which two writers of it may differ."""
    return re.sub(r"(\^+|\.0*)$", "", text.upper())


def agent_given(header: Header) -> bool | None:
    """Return whether an enhanced CT frame records contrast as given (PS3.3 C.7.6.16.2.12), or None if it is silent."""
    usage = {item.get("ContrastBolusAgentAdministered") for item in header.get("ContrastBolusUsageSequence", [])}
    return "YES" in usage if usage & {"YES", "NO"} else None


def _is_enhanced(header: Header, name: Name) -> bool | None:
    """None where nothing is known of contrast."""
    if (given := agent_given(header)) is not None:
        return given
    # A protocol's agent may stand on its unenhanced scan too.
    if name.phases == {"unenhanced"}:
        return False
    recorded = any(not _NO_AGENT.fullmatch(header.text(keyword).upper()) for keyword in _BOLUS)
    if recorded or name.phases or header.get("ContrastBolusAgentSequence"):
        return True
    return False if header.text("ContrastBolusAgent") else None
