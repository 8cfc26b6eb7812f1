"""Takes what could identify the patient out of the readings' words."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..measuring.figures import Figures
from ..measuring.readout import Readout
from .reading import PhaseReading

HIDDEN = "***"

_HARMLESS = re.compile(
    r"(unenhanced|(early |late )?(arterial|(portal )?venous)|portal|nephrographic|delayed|excretory|equilibrium"
    r"|\d{1,3} (days?|months) (earlier|later)|other exam"
    r"|(scan|time point|series) \d{1,6}|\d{1,4}(\.\d+)? (% R-R|s|min|mm)"
    r"|(?-i:[A-Z][A-Za-z]?\d\d[a-z]?( \d)?|[A-Z]|STANDARD|SOFT|DETAIL|BONE|BONEPLUS|LUNG|EDGE)"
    r"|(Sn)?\d{2,3}k?e?V and (Sn)?\d{2,3}k?e?V)( \(\d{1,2}\))?",
    re.IGNORECASE,
)
"""The parts of a phase's label that are kept, kernels among them. Anything else may be a time, a date or a name."""
_SHORTEST_NAME, _SHORTEST_NUMBER = 2, 4
"""Anything shorter, such as an initial or the ID "1", would match parts of most ROIs' names."""
_NUMBERS = ("PatientID", "AccessionNumber", "PatientBirthDate", "StudyDate")


def without_identifiers(readings: Sequence[PhaseReading]) -> list[PhaseReading]:
    """Return the readings with harmless labels for their phases, and the patient's name and numbers hidden."""
    labels, secrets = anonymous_labels(readings), _secrets(readings)
    relabelled = {one.phase: label for one, label in zip(readings, labels, strict=True) if one.phase != label}

    def hidden(text: str) -> str:
        return secrets.sub(HIDDEN, text) if secrets else text

    def renamed(figures: Figures) -> Figures:
        return replace(figures, segment=hidden(figures.segment))

    def reworded(readout: Readout, label: str) -> Readout:
        reason = readout.not_placed
        for phase in sorted(filter(None, relabelled), key=len, reverse=True):
            reason = reason.replace(phase, relabelled[phase])
        reference = readout.reference and renamed(readout.reference)
        return replace(
            readout, figures=renamed(readout.figures), reference=reference, phase=label, not_placed=hidden(reason)
        )

    return [
        replace(reading, phase=label, readouts=[reworded(readout, label) for readout in reading.readouts])
        for reading, label in zip(readings, labels, strict=True)
    ]


def anonymous_labels(readings: Sequence[PhaseReading]) -> list[str]:
    """Return a label for each reading, no two alike. Only a lone reading's can be empty."""
    labels = [", ".join(filter(_HARMLESS.fullmatch, reading.phase.split(", "))) for reading in readings]
    counts = Counter(label.casefold() for label in labels)
    if len(labels) == 1 or (all(labels) and len(counts) == len(labels)):
        return labels
    taken = set(counts)
    for index, label in enumerate(labels):
        if not label or counts[label.casefold()] > 1:
            numbered = (f"{label}, scan {n}" if label else f"Scan {n}" for n in range(index + 1, 3 * len(labels)))
            labels[index] = next(one for one in numbered if one.casefold() not in taken)
            taken.add(labels[index].casefold())
    return labels


def _secrets(readings: Sequence[PhaseReading]) -> re.Pattern[str] | None:
    """Matches the words of the patient's name, and the numbers of the patient and the study, as whole words."""
    patterns = set()
    for header in (reading.source.header for reading in readings if reading.source):
        for word in re.findall(r"[^\W\d_]+", header.text("PatientName")):
            if len(word) >= _SHORTEST_NAME or not word.isascii():
                patterns.add(rf"(?<![a-z]){re.escape(word)}(?![a-z])")
        for number in map(header.text, _NUMBERS):
            if len(number) >= _SHORTEST_NUMBER:
                patterns.add(rf"(?<!\d){re.escape(number)}(?!\d)")
    return re.compile("|".join(sorted(patterns, key=len, reverse=True)), re.IGNORECASE) if patterns else None
