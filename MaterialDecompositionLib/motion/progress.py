"""Tells a caller how far a registration has come, and lets the caller stop it."""

from collections.abc import Callable
from contextlib import closing

from ..core.parallel import Result, in_parallel

OnShare = Callable[[float], None]
"""Gets the share of the work that is done. An exception that it raises stops the work."""


def unheard(share: float) -> None:
    """Ignore the share, for work that nobody follows."""


def part_of(report: OnShare, start: float, end: float) -> OnShare:
    """Reports a step's own share as that stretch of the whole."""
    return lambda share: report(start + share * (end - start))


def each(work: Callable[[int], Result], count: int, report: OnShare) -> list[Result]:
    """The work for every index, done on all cores and reported from the calling thread."""
    results: list[Result] = []
    with closing(in_parallel(work, range(count))) as coming:
        for result in coming:
            report(len(results) / count)
            results.append(result)
    return results
