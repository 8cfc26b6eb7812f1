"""The errors that users are meant to read."""


class DecompositionError(ValueError):
    """The input or the request cannot give a right result. The message is one sentence that says why."""


class UnknownEnergiesError(DecompositionError):
    """The images do not state their energies, so the user has to."""
