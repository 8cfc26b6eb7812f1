"""The methods. The panel, the command line and the evaluation all take them from here."""

import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..core.errors import DecompositionError
from ..core.lazy import lazy

TORCH_VERSIONS = ">=2.2.2,<3"
"""The versions that the networks run on, as pip takes them. 2.2.2 is the last for Slicer on a Mac."""


@dataclass(frozen=True, kw_only=True)
class Method:
    """A method gives either the two channels, from which physics makes the maps, or the three densities themselves."""

    name: str
    label: str
    summary: str
    solve: Callable[..., Any]
    """From a `ScannedSlice` to `Channels` or `Densities`. With `networks`, from the weights to such a function."""
    networks: tuple[str, ...] = ()
    """The architectures whose weights it runs. The first is that of its shipped weights."""
    channels_of: Callable[..., Any] | None = None
    """For a method that gives densities: from those, and HA's equivalent, back to the channels."""
    keeps_noise: bool = False

    @property
    def needs_torch(self) -> bool:
        """Whether it runs a network."""
        return bool(self.networks)

    @property
    def only_measures(self) -> bool:
        """Whether its maps follow by physics from the channels and the bone mask, and so come with an uncertainty."""
        return self.channels_of is None


_DIRECT: dict[str, Any] = {"solve": lazy("methods.direct.solver"), "channels_of": lazy("methods.channels.of_tissues")}
_LINEAR: dict[str, Any] = {
    "channels_of": lazy("methods.channels.of_linear_model"),
}

METHODS = {
    method.name: method
    for method in (
        Method(
            name="context-net",
            label="context-net",
            summary="The most accurate; says where iodine may be calcium.",
            solve=lazy("methods.context.solver"),
            networks=("context-net", "density-net"),
        ),
        Method(
            name="incept-net",
            label="Incept-net",
            summary="The paper's network; reads trabecular bone as iodine.",
            networks=("incept-net", "incept-net-7x7"),
            **_DIRECT,
        ),
        Method(
            name="u-net",
            label="U-net",
            summary="The paper's comparator; reads trabecular bone as iodine.",
            networks=("u-net",),
            **_DIRECT,
        ),
        Method(
            name="tv-md",
            label="TV-MD",
            summary="The linear model, smoothed; reads too little iodine in dense tissue.",
            solve=lazy("methods.tv_md.solve"),
            **_LINEAR,
        ),
        Method(
            name="ls-md",
            label="LS-MD",
            summary="The linear model; noisy, and reads too little iodine in dense tissue.",
            solve=lazy("methods.ls_md.solve"),
            keeps_noise=True,
            **_LINEAR,
        ),
    )
}
DEFAULT_METHOD = next(iter(METHODS))
NETWORKS = [name for name, method in METHODS.items() if method.networks]


def method_named(name: str) -> Method:
    """The method's row, or an error that lists the choices."""
    if name not in METHODS:
        raise DecompositionError(f"There is no method {name!r}; choose from {', '.join(METHODS)}.")
    return METHODS[name]


def has_torch() -> bool:
    """Whether PyTorch is installed in one of `TORCH_VERSIONS`. It is not imported."""
    version = installed_torch()
    oldest, too_new = map(_release, TORCH_VERSIONS.split(","))
    return version is not None and oldest <= _release(version) < too_new


def installed_torch() -> str | None:
    """The version of PyTorch that is loaded or would be, or None if there is none. It is not imported."""
    if importlib.util.find_spec("torch") is None:
        return None
    if loaded := getattr(sys.modules.get("torch"), "__version__", None):
        return str(loaded)
    try:
        return importlib.metadata.version("torch")
    except importlib.metadata.PackageNotFoundError:
        # An installation that was cut short leaves a folder without its record.
        return None


def missing_torch(method: Method) -> str | None:
    """The sentence that says why this method cannot run on what is installed, or None if it can."""
    if not method.needs_torch or has_torch():
        return None
    version = installed_torch()
    problem = f"cannot run on PyTorch {version}" if version else "needs PyTorch"
    return f'{method.label} {problem}; install "torch{TORCH_VERSIONS}", or choose LS-MD or TV-MD.'


def _release(version: str) -> tuple[int, ...]:
    """Up to three leading numbers: (2, 13, 0) of "2.13.0+cpu"."""
    return tuple(int(number) for number in re.findall(r"\d+", version)[:3])
