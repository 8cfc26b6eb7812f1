"""The checks that a method has to pass on a phantom, with their tolerances."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from ..core.quantities import HA, IODINE, Quantity
from .inserts import Content, Insert
from .readings import Reading


class Verdict(StrEnum):
    """How a check came out. The members stand from the best to the worst."""

    PASS = "pass"
    UNKNOWN = "cannot be judged"
    FAIL = "fail"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the worst of the verdicts, so that one failure fails them all."""
    return max(verdicts, key=list(Verdict).index)


@dataclass(frozen=True)
class Tolerance:
    """How far one map may be from nominal: `least_mg_ml`, or `share` of nominal if that is more."""

    quantity: Quantity
    material: str
    least_mg_ml: float
    share: float
    digits: int
    reason: str

    def nominal(self, content: Content) -> float:
        """Return the mg/mL that this map should show in an insert, which is 0 in one of another material."""
        return content.mg_ml_of(self.material)

    def allowed(self, content: Content) -> float:
        """Return the largest error, in mg/mL, that passes in this insert."""
        return max(self.least_mg_ml, self.share * self.nominal(content))

    def error(self, content: Content, reading: Reading) -> float:
        """Return the reading less nominal, in mg/mL, rounded as printed so that the page and the verdict agree."""
        # Adding zero turns -0 into 0.
        return round(reading[self.quantity].mean - self.nominal(content), self.digits) + 0.0

    def is_met(self, content: Content, reading: Reading) -> bool:
        """Return whether the reading's error is within what is allowed."""
        return abs(self.error(content, reading)) <= self.allowed(content)


IODINE_TOLERANCE = Tolerance(
    IODINE,
    "iodine",
    least_mg_ml=0.5,
    share=0.1,
    digits=2,
    reason="0.5 mg/mL is 13 HU at 70 keV, about where a lesion starts to count as enhancing. Four scanner models of "
    "three makers, with their own software, were within 0.3 mg/mL at 2 and 5 mg/mL and within 8 % at 15 mg/mL "
    "(AAPM abstract WE-FG-207B-08, doi:10.1118/1.4957953).",
)
HA_TOLERANCE = Tolerance(
    HA,
    "HA",
    least_mg_ml=15.0,
    share=0.1,
    digits=0,
    reason="15 mg/mL of HA parts the two images about as much as 0.5 mg/mL of iodine does.",
)
TOLERANCES = (IODINE_TOLERANCE, HA_TOLERANCE)


@dataclass(frozen=True)
class Check:
    """One map in the inserts of some materials. A pass needs a fair reading of `fewest` different contents."""

    name: str
    tolerance: Tolerance
    materials: tuple[str, ...]
    fewest: int
    needs: str


# What a calcium rod equals in HA is not known, so it tests the iodine map alone.
CHECKS = (
    Check("Iodine accuracy", IODINE_TOLERANCE, ("iodine",), 3, "three iodine concentrations"),
    Check("Iodine in water", IODINE_TOLERANCE, ("water",), 1, "a water insert"),
    Check("Cross-talk: iodine in HA or calcium", IODINE_TOLERANCE, ("HA", "calcium"), 1, "an HA or calcium rod"),
    Check("HA accuracy", HA_TOLERANCE, ("HA",), 2, "two HA concentrations"),
    Check("Cross-talk: HA in iodine or water", HA_TOLERANCE, ("iodine", "water"), 3, "three iodine concentrations"),
)


@dataclass(frozen=True)
class Outcome:
    """A check's verdict, the inserts outside its tolerance, and the error that used most of it, with its insert."""

    check: Check
    verdict: Verdict
    failed: list[str]
    closest: tuple[float, str] | None


def judge(
    check: Check, inserts: Sequence[Insert], in_use: Mapping[int, Reading], fair: Mapping[int, Reading]
) -> Outcome:
    """Return how a check came out.

    Any reading can fail it. Only `fair` ones, whose calibration has not seen the insert, can pass it.
    """
    tolerance = check.tolerance
    tested = {place: insert for place, insert in enumerate(inserts) if insert.content.material in check.materials}
    readings = [(insert, one[place]) for place, insert in tested.items() for one in (in_use, fair) if place in one]
    failed = [insert.region.name for insert, reading in readings if not tolerance.is_met(insert.content, reading)]
    if failed:
        verdict = Verdict.FAIL
    elif len({insert.content for place, insert in tested.items() if place in fair}) < check.fewest:
        return Outcome(check, Verdict.UNKNOWN, [], None)
    else:
        verdict = Verdict.PASS
    errors = [(tolerance.error(insert.content, reading), insert) for insert, reading in readings]
    error, insert = max(errors, key=lambda one: abs(one[0]) / tolerance.allowed(one[1].content))
    return Outcome(check, verdict, list(dict.fromkeys(failed)), (error, insert.region.name))
