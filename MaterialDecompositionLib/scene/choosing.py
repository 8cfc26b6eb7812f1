"""Which scan is being read. It follows what the user loads, and keeps Low and High within one scan."""

from collections.abc import Hashable

from ..core.errors import DecompositionError
from ..reading.dicom.acquisition import require_one_acquisition
from .arrivals import arrivals, overlook
from .catalogue import Catalogue, Offer, volumes_state
from .identity import Identity
from .inputs import LoadedVolume, input_volumes, instance_uids, sequence_of
from .loading import Frame, Member, loading, settled, uids_of, uids_within
from .phase import Phase
from .result import results_of
from .settings import Settings
from .steps import Steps
from .volumes import Node

_PROPOSED_FIRST = "venous"
"""The phase in which most iodine maps are read."""


class Chooser:
    """Holds the scans on offer, and makes the choice among them in the settings."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._catalogue = settings, Catalogue()
        self._found: list[Offer] = []
        self._listed_for: Hashable = None
        self._arrived: list[str] = []

    def forget(self) -> None:
        """For another scene."""
        self._catalogue, self._found, self._listed_for, self._arrived = Catalogue(), [], None, []

    def look_again(self) -> None:
        """The DICOM database may have gained series."""
        self._listed_for = None

    def notice(self) -> Steps[None] | None:
        """Turn at once to a patient who has just been loaded. Returns the work of listing the scans anew, if any."""
        settings, volumes = self._settings, input_volumes()
        self._arrived += [node.GetID() for node in arrivals()]
        if (state := volumes_state()) == self._listed_for:
            return None
        self._listed_for = state
        self._found = [offer for offer in self._found if all(node in volumes for node in _held_by(offer))]
        if arrived := [node for node in volumes if node.GetID() in self._arrived]:
            theirs = Identity.of(LoadedVolume.of(arrived[-1]))
            # A file without headers may be anybody's. What another module has just computed has no file.
            is_from_file = arrived[-1].GetStorageNode() is not None and bool(arrived[-1].GetStorageNode().GetFileName())
            if theirs.exam != self.identity.exam if theirs.is_stated else is_from_file:
                settings.choose_volumes(None, None)
                settings.beside = arrived[-1]
        return self._listing()

    @property
    def identity(self) -> Identity:
        """The patient and the exam that are being read."""
        settings = self._settings
        if settings.phase:
            return settings.phase.identity
        return Identity.of(LoadedVolume.of(settings.beside)) if settings.beside else Identity()

    @property
    def offers(self) -> list[Offer]:
        """The pairs that were found, and those that the user has put together."""
        settings, offers = self._settings, list(self._found)
        pairs = [(one, one.low, one.high) for one in Phase.all() if results_of(one)]
        for phase, low, high in (*pairs, (settings.phase, settings.low, settings.high)):
            if phase and low and high and not any(offer.nodes == (low, high) for offer in offers):
                offers.append(Offer(LoadedVolume.of(low), LoadedVolume.of(high), phase.label, phase.identity, low))
        return offers

    @property
    def chosen(self) -> Offer | None:
        """The one that the settings hold."""
        settings = self._settings
        if settings.unloaded_scan:
            return next((one for one in self._found if one.key == settings.unloaded_scan), None)
        return next((one for one in self.offers if settings.low and one.nodes == (settings.low, settings.high)), None)

    def choosing(self, offer: Offer) -> Steps[None]:
        """Make it the scan that is read, and load what it lacks."""
        settings = self._settings
        typed = settings.low_energy, settings.high_energy, settings.calibration
        was_chosen = offer.key == settings.unloaded_scan
        phase = yield from self.loading(offer)
        settings.choose_volumes(phase.low, phase.high)
        if was_chosen:
            settings.low_energy, settings.high_energy, settings.calibration = typed

    def loading(self, offer: Offer) -> Steps[Phase]:
        """Its phase, without turning to it."""
        low, high = yield from loading(offer.low, offer.high, offer.beside)
        overlook(low, high)
        phase = Phase.of(low, high)
        phase.label, phase.high = offer.label, high
        return phase

    def pick(self, node: Node | None, side: int) -> None:
        """Take this volume as the low (0) or the high (1) one. A partner from another scan gives way to its own."""
        settings = self._settings
        if node and (within := self._within(node)) and not sequence_of(node):
            self._propose(within)
            return
        pair = [settings.low, settings.high]
        pair[side] = node = settled(node)
        overlook(node)
        own = [offer for offer in self._found if node and offer.nodes[side] is node]
        if own and not self._may_pair(pair, side):
            self._propose(own[0])
        else:
            settings.choose_volumes(*pair)
            self._take_labels()

    def _listing(self) -> Steps[None]:
        self._found = yield from self._catalogue.listing()
        settings, arrived, self._arrived = self._settings, self._arrived, []
        loaded = [one for one in self._found if any(node.GetID() in arrived for node in _held_by(one))]
        identity = self.identity
        of_exam = [one for one in self._found if one.identity.exam == identity.exam and identity.is_stated]
        if loaded:
            self._propose(_likeliest([one for one in loaded if one.identity.exam == loaded[-1].identity.exam]))
        elif (
            settings.phase is None
            and self.chosen is None
            and (candidates := of_exam if settings.beside else self._found)
        ):
            self._propose(_likeliest(candidates))
        self._take_labels()

    def _propose(self, offer: Offer) -> None:
        """Without loading anything."""
        settings = self._settings
        if all(offer.nodes):
            settings.choose_volumes(*offer.nodes)
            self._take_labels()
        else:
            settings.choose_volumes(None, None)
            settings.unloaded_scan, settings.beside = offer.key, offer.beside

    def _take_labels(self) -> None:
        """A label depends on the exam's other scans."""
        for phase in Phase.all():
            phase.label = next(
                (one.label for one in self._found if phase.low and one.nodes[0] is phase.low), phase.label
            )

    def _within(self, node: Node) -> Offer | None:
        """A scan that this volume holds both images of."""
        if not LoadedVolume.of(node).holds_several:
            return None
        uids = set(uids_within(node))
        return next((one for one in self._found if _is_within(one.low, node, uids)), None)

    def _may_pair(self, pair: list[Node | None], side: int) -> bool:
        partner = pair[1 - side]
        if partner is None or any(
            one.nodes[1 - side] is partner and one.nodes[side] is not pair[side] for one in self._found
        ):
            return False
        try:
            require_one_acquisition(*map(LoadedVolume.of, pair), same_object=self._settings.same_object)
        except DecompositionError:
            return False
        return True


def titles(offers: list[Offer]) -> list[str]:
    """What each is called in a list: its phase and energies, and its patient or date if there are several exams."""
    patients, exams = ({getattr(one.identity, field) for one in offers} for field in ("patient", "exam"))
    whose = [
        one.identity.heading if len(patients) > 1 else one.identity.date if len(exams) > 1 else "" for one in offers
    ]
    return numbered(
        [
            " · ".join(filter(None, (f"{one.label} {_energies(one)}".strip(), owner)))
            for one, owner in zip(offers, whose, strict=True)
        ]
    )


def numbered(names: list[str]) -> list[str]:
    """With a number after each repeat."""
    counts = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [name if count == 1 else f"{name} ({count})" for name, count in zip(names, counts, strict=True)]


def _energies(offer: Offer) -> str:
    """As in "90/Sn150 kV"."""
    low, high = (
        "" if isinstance(one, Frame) else str(one.classification.energy or "") for one in (offer.low, offer.high)
    )
    for unit in ("kV", "keV"):
        if low.endswith(unit) and high.endswith(unit):
            return f"{low.removesuffix(unit)}/{high.removesuffix(unit)} {unit}"
    return f"{low}/{high}" if low and high else ""


def _likeliest(offers: list[Offer]) -> Offer:
    return next((one for one in reversed(offers) if one.label.lower().startswith(_PROPOSED_FIRST)), offers[-1])


def _held_by(offer: Offer) -> list[Node]:
    """The volumes that are, or hold, its images."""
    return [*filter(None, offer.nodes), *(one.holder for one in (offer.low, offer.high) if isinstance(one, Frame))]


def _is_within(member: Member, node: Node, uids: set[str]) -> bool:
    if isinstance(member, Frame):
        return member.holder is node
    return not uids.isdisjoint(instance_uids(member.node) if isinstance(member, LoadedVolume) else uids_of(member))
