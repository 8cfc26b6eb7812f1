"""What the command line advises where the user has a choice."""

from argparse import Namespace

from ..core import errors
from ..core.errors import Advice, Wording

_ENERGIES = "--energies {low},{high}"

# Each with the option that a command must have for the advice to be of use.
_ADVICE = (
    ("overwrite", errors.AlreadyExistsError, Advice("choose another place, or add --overwrite")),
    ("energies", errors.UnknownEnergiesError, Advice("give them with --energies, like 80kV,140kV", _ENERGIES)),
    ("energies", errors.WrongEnergiesError, Advice("check the two images, and give their true --energies", _ENERGIES)),
    ("same_object", errors.DifferentObjectsError, Advice("if they show one phantom, add --same-object")),
    ("series", errors.UnpairedError, Advice("name two with --series (`inspect` lists them)", "--series {low},{high}")),
    ("series", errors.UnknownPhaseError, Advice("name one with --phase", '--phase "{phase}"')),
    (
        "series",
        errors.SeveralExamsError,
        Advice("give one exam's folder, or name two series (`inspect` lists them)", "--series {low},{high}"),
    ),
    (
        "series",
        errors.UnlabelledSeriesError,
        Advice("name two with --series (`inspect` lists them), and give their --energies"),
    ),
)


def wording_for(options: Namespace) -> Wording:
    """Return the advice that the running command can follow."""
    return {kind: advice for option, kind, advice in _ADVICE if option in options}
