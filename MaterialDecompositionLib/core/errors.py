"""The errors that users are meant to read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


class DecompositionError(ValueError):
    """The input or the request cannot give a right result. The message is one sentence that says why."""


class SeriesError(DecompositionError):
    """A fault in one series. "{series}" in the sentence stands for its name, which a shared table must leave out."""

    def __init__(self, sentence: str, name: str) -> None:
        super().__init__(sentence, name)
        self._sentence, self._name = sentence, name

    def __str__(self) -> str:
        return self.worded(repr(self._name))

    def worded(self, series: str) -> str:
        """Return the sentence, with these words for the series."""
        return self._sentence.replace("{series}", series)


@dataclass(frozen=True)
class Choice:
    """A (low, high) pair that the user may choose: two series' numbers, or two energies."""

    low: int | str
    high: int | str
    description: str = ""
    phase: str = ""
    """The name by which it is chosen, if it is one of an exam's phases."""


@dataclass(frozen=True)
class Advice:
    """How one interface tells its user what to do."""

    text: str
    choice: str = "{low} with {high}"
    """The template for one choice."""


class ChoiceError(DecompositionError):
    """A refusal that the user can settle. `problem` and `choices` are data, which each interface words its own way.

    The message is worded for Python.
    """

    advice = Advice("")
    choices_are = "the choices are"

    def __init__(self, problem: str, choices: Sequence[Choice] = ()) -> None:
        super().__init__(problem)
        self.problem, self.choices = problem, tuple(choices)

    def __str__(self) -> str:
        return self.worded(self.advice)

    def worded(self, advice: Advice) -> str:
        """Return one sentence with the problem, the advice and the choices."""
        parts = [self.problem, advice.text]
        if self.choices:
            listed = (
                advice.choice.format(low=choice.low, high=choice.high, phase=choice.phase)
                + (f" ({choice.description})" if choice.description else "")
                for choice in self.choices
            )
            parts.append(f"{self.choices_are} {' or '.join(listed)}")
        return "; ".join(filter(None, parts)) + "."


class UnknownEnergiesError(ChoiceError):
    """The headers do not settle the energies, so the user has to. The choices are those that they leave open."""

    advice = Advice("give energies=('80kV', '140kV') or the like, or a calibration", "('{low}', '{high}')")
    choices_are = "the headers allow"


class WrongEnergiesError(ChoiceError):
    """The pixels contradict the energies. The choices are common pairs that would fit them."""

    advice = Advice("check the two images, and give their true energies or a calibration", "('{low}', '{high}')")
    choices_are = "the pixels would fit"


class UnpairedError(ChoiceError):
    """A study has no pair that is safe to use unasked, or several. The choices are series' numbers."""

    advice = Advice("name two of the series that Study.scan(folder).describe() lists", "study.pick({low}, {high})")


class SeveralExamsError(UnpairedError):
    """A folder holds the pairs of several patients, or of several exams of one."""

    advice = Advice("take one of Study.scan(folder).exams, or name two series", "study.pick({low}, {high})")


class UnknownPhaseError(UnpairedError):
    """An exam has several phases and none was named, or a name fits none or several of them."""

    advice = Advice("name one with decompose(*Study.scan(folder).phase(name))", '"{phase}"')


class UnknownRoiPhaseError(ChoiceError):
    """It is not known which of an exam's phases a segmentation was drawn on."""

    advice = Advice("say which phase it was drawn on", 'drawn_on="{phase}"')


class UnknownPatientError(ChoiceError):
    """The headers name nobody, so two exams cannot be shown to be one patient's."""

    advice = Advice("if they are, pass same_patient=True")


class UnlabelledSeriesError(UnknownEnergiesError):
    """A study's series state no energies, so the user has to name both the series and their energies."""

    advice = Advice("name two with Study.scan(folder).pick(low, high), and give their energies")


class DifferentObjectsError(ChoiceError):
    """The headers show two patients or two occasions, which is harmless only for a phantom."""

    advice = Advice("if they show one phantom, pass same_object=True")


class AlreadyExistsError(ChoiceError):
    """Something that could be overwritten is in the way."""

    advice = Advice("choose another place, or pass overwrite=True")


Wording = Mapping[type[ChoiceError], Advice]


def explain(error: BaseException, wording: Wording) -> str:
    """Return the error's sentence in an interface's own words.

    A kind that the interface has no advice for gets none.
    """
    if not isinstance(error, ChoiceError):
        return str(error) or type(error).__name__
    return error.worded(next((wording[kind] for kind in type(error).__mro__ if kind in wording), Advice("")))
