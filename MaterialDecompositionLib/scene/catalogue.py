"""The scans that can be decomposed: pairs among the loaded volumes, and among the other series of their studies."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

import slicer

from ..core.errors import DecompositionError
from ..reading.dicom.pairing import find_pairs
from ..reading.dicom.phases import in_time_order, phase_labels
from ..reading.dicom.series import Series, find_series
from .identity import Identity
from .inputs import LoadedVolume, a_few, input_volumes, instance_uids
from .loading import Frame, Member, frames_of, loaded_as, uids_of
from .phase import Phase
from .result import Result
from .steps import Steps, in_background
from .volumes import Node


@dataclass(frozen=True)
class Offer:
    """A scan that the user can choose."""

    low: Member
    high: Member
    label: str
    """Its phase."""
    identity: Identity
    beside: Node
    """A loaded volume of its exam."""

    @property
    def key(self) -> str:
        """Names it, and stays the same when a series of it is loaded."""
        return " ".join(map(_key, (self.low, self.high)))

    @property
    def nodes(self) -> tuple[Node | None, Node | None]:
        """Its low and its high volume, as far as they are loaded."""
        low, high = (one.node if isinstance(one, LoadedVolume) else None for one in (self.low, self.high))
        return low, high


class Catalogue:
    """Remembers the headers that it has read."""

    def __init__(self) -> None:
        self._read: dict[tuple[str, ...], list[Series]] = {}

    def listing(self) -> Steps[list[Offer]]:
        """Exam by exam in the order of loading, and each exam's scans in the order of time."""
        exams: dict[str, list[LoadedVolume]] = defaultdict(list)
        for volume in map(LoadedVolume.of, input_volumes()):
            exams[Identity.of(volume).exam].append(volume)
        unloaded = {exam: _unloaded_files(volumes) for exam, volumes in exams.items()}
        wanted = [files for listed in unloaded.values() for files in listed]
        if unread := [files for files in wanted if files not in self._read]:
            self._read |= yield from in_background(lambda: {files: _usable_series(files) for files in unread})
        self._read = {files: self._read[files] for files in wanted}
        return [
            offer
            for exam, volumes in exams.items()
            for offer in _offers(volumes, [one for files in unloaded[exam] for one in self._read[files]])
        ]


def volumes_state() -> Hashable:
    """Differs from its earlier value once the listing may have changed."""
    volumes = input_volumes()
    return tuple(
        (node.GetID(), node.GetName(), len(instance_uids(node)), bool(node.GetImageData())) for node in volumes
    )


def _offers(volumes: list[LoadedVolume], in_database: list[Series]) -> list[Offer]:
    in_use = {node for phase in Phase.all() for node in (phase.low, phase.high)}
    # Of a series that was loaded twice, the volume that is in use counts, or else the first.
    by_key: dict[str, LoadedVolume] = {}
    for volume in sorted(volumes, key=lambda volume: volume.node not in in_use):
        if volume.classification.usable:
            by_key.setdefault(f"{_key(volume)} {volume.slice_count}", volume)
    usable = [volume for volume in volumes if any(volume is one for one in by_key.values())]
    members: list[LoadedVolume | Series] = [*usable, *(one for one in in_database if not loaded_as(one, usable))]
    pairs = in_time_order(find_pairs(members))
    decomposed = {node for result in Result.all() for node in (result.low, result.high)}
    unpaired = [
        one
        for one in usable
        if one.node not in decomposed and not any(one is other for pair in pairs for other in pair)
    ]
    if len(unpaired) == 2 and not any(volume.classification.energy for volume in unpaired):
        low, high = sorted(unpaired, key=lambda volume: "high" in volume.name.lower())
        pairs.append((low, high))
    identity, beside = Identity.of(volumes[0]), volumes[0].node
    offers = [Offer(*pair, label, identity, beside) for pair, label in zip(pairs, phase_labels(pairs), strict=True)]
    for volume in volumes:
        if len(frames := frames_of(volume.node)) == 2 and not (volume.sampled and pairs):
            offers.append(Offer(frames[0], frames[1], volume.name, identity, volume.node))
    return offers


def _unloaded_files(volumes: list[LoadedVolume]) -> list[tuple[str, ...]]:
    """The files of each series of these volumes' study that they do not hold as plain volumes."""
    database, study = slicer.dicomDatabase, volumes[0].header.text("StudyInstanceUID")
    if not study:
        return []
    loaded = {uid for volume in volumes if not volume.holds_several for uid in instance_uids(volume.node)}
    return [
        tuple(database.filesForSeries(series))
        for series in database.seriesForStudy(study)
        if not loaded.issuperset(database.instancesForSeries(series))
    ]


def _usable_series(files: tuple[str, ...]) -> list[Series]:
    """A few files show whether the rest are worth reading."""
    paths = [Path(file) for file in files]
    try:
        if not any(one.classification.usable for one in find_series(a_few(paths))):
            return []
        return [one for one in find_series(paths) if one.classification.usable]
    except (DecompositionError, OSError):
        return []


def _key(member: Member) -> str:
    if isinstance(member, Frame):
        return f"{member.holder.GetID()}:{member.index}"
    if isinstance(member, Series):
        return f"{min(uids_of(member))}:{member.classification.energy}"
    return (
        f"{min(instance_uids(member.node))}:{member.classification.energy}" if member.sampled else member.node.GetID()
    )
