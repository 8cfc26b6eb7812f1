"""Progress, on standard error."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..research.training.loop import History


def slice_progress(done: int, total: int) -> None:
    """Show the count of finished slices on one line, but only on a terminal."""
    if sys.stderr.isatty():
        print(f"\rslice {done} of {total}", end="\n" if done == total else "", file=sys.stderr, flush=True)


def alignment_progress(share: float) -> None:
    """Show the share of the alignment that is done on one line, but only on a terminal."""
    if sys.stderr.isatty():
        print(f"\raligning: {share:.0%}", end="\n" if share >= 1 else "", file=sys.stderr, flush=True)


def training_progress(steps: int) -> Callable[["History"], None]:
    """Return a function that prints the step, the loss and the time left, for a run of this many steps."""

    def report(history: "History") -> None:
        done = history.steps[-1]
        minutes_left = history.seconds / done * (steps - done) / 60
        print(
            f"step {done} of {steps}, loss {history.training_loss[-1]:.3f}, {minutes_left:.1f} min left",
            file=sys.stderr,
        )

    return report
