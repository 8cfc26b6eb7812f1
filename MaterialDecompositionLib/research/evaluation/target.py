"""A figure, and the range in which it should lie."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Target:
    """A figure that was measured in one or more cases, with the range in which all should lie."""

    name: str
    lowest: float
    highest: float
    values: list[float]
    style: str = ".2f"

    @property
    def goal(self) -> str:
        """Return the allowed range as text, which is empty if any value will do."""
        if self.lowest == -np.inf:
            return f"≤ {self.highest:{self.style}}" if self.highest < np.inf else ""
        return (
            f"≥ {self.lowest:{self.style}}"
            if self.highest == np.inf
            else f"{self.lowest:{self.style}} to {self.highest:{self.style}}"
        )

    @property
    def is_met(self) -> bool:
        """Return whether every value lies in the allowed range."""
        return self.lowest <= min(self.values) and max(self.values) <= self.highest

    @property
    def figure(self) -> str:
        """Return the worst value as text if only one end is limited, and otherwise the range of the values."""
        ends = [f"{end(self.values):{self.style}}" for end in (min, max)]
        if (self.lowest == -np.inf) != (self.highest == np.inf):
            return ends[self.lowest == -np.inf]
        return " to ".join(dict.fromkeys(ends))


def at_most(name: str, limit: float, values: Iterable[float], style: str = ".2f") -> Target:
    """A target for the largest of the values."""
    return Target(name, -np.inf, limit, list(values), style)


def at_least(name: str, limit: float, values: Iterable[float], style: str = ".2f") -> Target:
    """A target for the smallest of the values."""
    return Target(name, limit, np.inf, list(values), style)
