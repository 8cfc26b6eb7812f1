"""What a series' name says: the kind of image, its energies and its contrast phase."""

import re
from dataclasses import dataclass

from ...core.arrays import Pair

# These match names in lower case, with spaces for underscores.
_MATERIAL = re.compile(
    r"\b(vnc|vnca|vue|vni|virtual (non|un)|z ?eff|eff(ective)?[ .-]*(z|atomic)|electron density|rho\b|uric acid"
    r"|calcium supp|pbv\b|mass conservation|soft-tissue map)"
    r"|(iodine|water|calcium|hap?|fat) ?[( ](iodine|water|calcium|hap|fat)\b(?! (phantom|insert))"
    r"|iodine (density|no water|map|overlay)|\[hu\*\]"
)
_UNIT = re.compile(r"(?P<amount>\d ?)?[mu]g ?/ ?(ml|cc|cm3)")
_IODINE = re.compile(r"\biodine\b(?! (phantom|insert))")
_BLEND = re.compile(r"\b[fm] 0[. ,]\d+\b|\b(mixed|blend(ed)?|composed|composite)\b|\b(ausn|snau) ?\d")
_NOT_SLICES = re.compile(r"\b(scout|topogram|localizer|surview|mip|minip|dose (report|info))\b")
_BIN = re.compile(r"(?<![\d.])(\d{2,3}) ?(?:kev)? ?[-\u2013] ?(\d{2,3}) ?kev|\[(\d{2,3})[-\u2013](\d{2,3})\]")
_KEV = re.compile(r"(?<![\d.])(\d{2,3}(?:\.\d+)?) ?kev")
_MONOENERGETIC = re.compile(r"\bmono(?:energetic|chromatic|e)?(?:\b|(?=\d))(?: ?(?:plus|\+))? ?(\d{2,3}\b(?! ?kv))?")
_KV = re.compile(
    r"(?:\b(?P<tube>[ab]) )?(?P<filter>(?:sn|au) ?)?(?<![\d.])(?P<kv>\d{2,3})"
    r"(?: ?kvp?|(?= ?/ ?(?:sn ?)?\d{2,3} ?kv))(?: ?(?P<after>sn)\b(?! ?\d{2,3} ?kv))?"
)
_PHASES = {
    "unenhanced": r"native?|plain|pre|unenhanced|non ?contrast|nc|wo",
    "arterial": r"art|arterial|arteriell|cortico\w*",
    "venous": r"ven|venous|venoes|portal\w*|pv|pvp",
    "nephrographic": r"nephro\w*",
    "delayed": r"delay\w*|late|equilibrium|excret\w*|urogra\w*",
}
# A doubtful word is enough to keep two series apart, but not to tell a reader which phase they show.
_NO_PHASE = re.compile(
    r"\bpre\b(?! ?(contrast|con\b|cm\b|iv\b|\d|[a-z]{1,2}\d|$))|\bnephro(?!gra|gen|\b)\w+|\burogra\w*"
    r"|\bcortico(?!med|\b)\w+|\b(pulm\w*|renal|coronary|carotid|metal) (art|arterial|ven|venous)\b"
    r"|\bart red\w*|\bnative (valve|vessel|kidney|liver)s?\b|\b(wo|nc) (oral|po|rectal|i?mar|omar)\b|\bno delay\b"
)
_SEVERAL_PHASES = re.compile(r"\b(w (and )?wo|wo (and )?w|pre (and )?post|(and|with) (contrast|without))\b")
_EARLY_OR_LATE = re.compile(r"\b(early|late) (?=art|ven|portal)")
_HEART = re.compile(r"\b(heart|cardi\w*|coronar\w*|c(or)? ?cta|(best ?)?(diast|syst)\w*|r ?r|ecg|tav[ir]|atri\w*)\b")
_OTHER_PERCENT = re.compile(r"\b(asir(.?v)?|ar|dose|blend) ?\d+ ?%")
_ENERGY_WORDS = re.compile(r"\[hu\]|\b(low|high|hu)\b")


@dataclass(frozen=True)
class Voltage:
    """A tube voltage as a name states it, with its filter."""

    kv: float
    filter: str
    """Either "sn", "au" or nothing."""
    names_tube: bool
    """Whether it is written as a dual-source scanner writes its A or B image."""


class Name:
    """A series description or a comment, in any case and with any separators."""

    def __init__(self, text: str) -> None:
        self._written = " ".join(text.replace("_", " ").split())
        self._text = self._written.lower()
        self._without_bins = _BIN.sub(lambda match: " " * len(match[0]) if _is_bin(match) else match[0], self._text)

    @property
    def voltages(self) -> list[Voltage]:
        """The voltages that it names. If the tube's own is marked, any others are the protocol's and are left out."""
        found = [
            Voltage(float(match["kv"]), (match["filter"] or match["after"] or "").strip(), bool(match["tube"]))
            for match in _KV.finditer(self._text)
        ]
        return [voltage for voltage in found if voltage.names_tube] or found

    @property
    def bin_kev(self) -> Pair | None:
        """The limits of the photon-counting bin that it names, as "25-65keV" does, or None."""
        return next((_limits(match) for match in _BIN.finditer(self._text) if _is_bin(match)), None)

    @property
    def kevs(self) -> list[float]:
        """The monoenergetic energies that it names with their unit, or else after a word like "Monoenergetic"."""
        numbers = _KEV.findall(self._without_bins) or _MONOENERGETIC.findall(self._without_bins)
        return [float(number) for number in numbers if number]

    @property
    def says_monoenergetic(self) -> bool:
        """Whether it has a word like "Mono" or "Monoenergetic", and no tube voltage."""
        return bool(_MONOENERGETIC.search(self._text)) and not self.voltages

    @property
    def says_projection(self) -> bool:
        """Whether it names something other than slices, such as a scout, a MIP or a dose report."""
        return bool(_NOT_SLICES.search(self._text))

    @property
    def says_blend(self) -> bool:
        """Whether it names a mix of both energies, as "Mixed" and "M_0.6" do."""
        return bool(_BLEND.search(self._after_tube(is_original=False)))

    @property
    def says_iodine(self) -> bool:
        """Whether it has the bare word "iodine" and no energy, which marks an iodine map."""
        return bool(_IODINE.search(self._text)) and not (self.voltages or self.kevs)

    def says_material(self, *, is_original: bool) -> bool:
        """Return whether it names a material map or a map's unit.

        Scanners put the protocol's name first and the image's own last, so words before the tube do not count.
        """
        own = self._after_tube(is_original=is_original)
        # "Rods 5 mg/ml 80kV" is a concentration, where "Iodine [mg/ml]" and "Iodine 0.1 mg/cc" are units.
        is_unit = any(
            not (unit["amount"] and (_KV.search(own, unit.end()) or _KEV.search(own, unit.end())))
            for unit in _UNIT.finditer(own)
        )
        return is_unit or bool(_MATERIAL.search(own))

    @property
    def without_energy(self) -> str:
        """What the names of one reconstruction's energy images have in common."""
        return " ".join(re.findall(r"\w+", self._blanked))

    @property
    def title(self) -> str:
        """The name as it was written, less its energy."""
        # A few letters, such as the Turkish dotted I, grow when they are put in lower case.
        written = self._written if len(self._written) == len(self._text) else self._text
        kept = "".join(letter if left != " " else " " for letter, left in zip(written, self._blanked, strict=True))
        return " ".join(word for word in kept.split() if re.search(r"[\w%]", word)).strip(",")

    @property
    def phases(self) -> frozenset[str]:
        """The contrast phases and delays that it may name."""
        return frozenset({*self.delays, *_phases_in(self.without_energy)})

    @property
    def delays(self) -> list[str]:
        """The delays that it names, such as "35 s" and "5 min"."""
        found = re.findall(r"\b(\d+) ?(s|sec|min)\b", self.without_energy)
        return [f"{number} {unit.replace('sec', 's')}" for number, unit in found]

    @property
    def stated_phases(self) -> set[str]:
        """The contrast phases that it names beyond doubt. More than one means that it is the protocol's name."""
        words = self.without_energy
        if _SEVERAL_PHASES.search(words):
            return {"unenhanced", "enhanced"}
        if _HEART.search(words):
            words = re.sub(r"\bpv\b", "pulmonary veins", words)
        stage = _EARLY_OR_LATE.search(words)
        found = _phases_in(_NO_PHASE.sub("", _EARLY_OR_LATE.sub("", words)))
        return {stage[0] + phase for phase in found} if stage else found

    @property
    def stated_percent(self) -> int | None:
        """The cardiac phase, only if the name speaks of the heart: "ASiR 40%" is a reconstruction's strength."""
        return Name(_OTHER_PERCENT.sub("", self._text)).percent if _HEART.search(self.without_energy) else None

    @property
    def percent(self) -> int | None:
        """The cardiac phase, as in "BestDiast 75 %"."""
        match = re.search(r"(?<![\d.])(\d{1,3}) ?%", self._text)
        return int(match[1]) if match else None

    @property
    def _blanked(self) -> str:
        """With a space for each letter that tells the energy."""
        rest = self._without_bins
        for pattern in (_KEV, _KV, _MONOENERGETIC, _ENERGY_WORDS):
            rest = pattern.sub(lambda match: " " * len(match[0]), rest)
        return rest

    def _after_tube(self, *, is_original: bool) -> str:
        ends = [match.end() for match in _KV.finditer(self._text) if match["tube"] or is_original]
        return self._text[max(ends, default=0) :]


def _phases_in(words: str) -> set[str]:
    return {phase for phase, signs in _PHASES.items() if re.search(rf"\b({signs})\b", words)}


def _limits(match: re.Match[str]) -> Pair:
    start, end = (float(number) for number in match.groups() if number)
    return start, end


def _is_bin(match: re.Match[str]) -> bool:
    """Not a dash between a series' number or a kernel and its keV, as in "Qr40 - 70 keV"."""
    start, end = _limits(match)
    after_letter = match.string[: match.start()][-1:].isalpha() and not match[3]
    return start < end and not after_letter
