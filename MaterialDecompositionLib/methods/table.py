"""The methods. The panel, the command line and the evaluation all take them from here."""

import importlib.util
from dataclasses import dataclass

from ..core.errors import DecompositionError


@dataclass(frozen=True)
class Method:
    name: str
    label: str
    summary: str
    module: str
    """The file beside this one that implements it."""
    is_network: bool = False
    has_uncertainty: bool = False


METHODS = {
    method.name: method
    for method in (
        Method(
            "context-net",
            "context-net",
            "The most accurate; keeps bone out of the iodine map.",
            "context",
            is_network=True,
            has_uncertainty=True,
        ),
        Method(
            "incept-net",
            "Incept-net",
            "The paper's network; reads trabecular bone as iodine.",
            "network",
            is_network=True,
        ),
        Method(
            "u-net", "U-net", "The paper's comparator; reads trabecular bone as iodine.", "network", is_network=True
        ),
        Method("tv-md", "TV-MD", "The linear model, smoothed; reads too little iodine in dense tissue.", "tv_md"),
        Method("ls-md", "LS-MD", "The linear model; noisy, and reads too little iodine in dense tissue.", "ls_md"),
    )
}
DEFAULT_METHOD = next(iter(METHODS))
NETWORKS = [name for name, method in METHODS.items() if method.is_network]


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise DecompositionError(f"There is no method {name!r}; choose from {', '.join(METHODS)}.")
    return METHODS[name]


def has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None
