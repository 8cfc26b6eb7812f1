"""The `material-decomposition` command."""

import argparse
import io
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..core.errors import DecompositionError, explain
from ..core.version import VERSION
from . import adapt, batch, calibrate, decompose, demo, evaluate, inspect, train
from .wording import wording_for

_COMMANDS = (decompose, inspect, batch, calibrate, adapt, evaluate, train, demo)

_SIGNAL_STATUS = 128
"""As in a shell, a command that a signal ends exits with this plus the signal's number."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default the process's own, and return its exit status.

    That is 0 for success, 1 for a refusal, and 130 after Ctrl+C.
    """
    parser = argparse.ArgumentParser(
        prog="material-decomposition",
        description="HA, iodine and soft-tissue maps from two CT energies. Research software, not a medical device.",
    )
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        module.add_options(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        with warnings.catch_warnings(), _tidy_on_termination():
            # Real files bend the standard in many harmless ways.
            warnings.filterwarnings("ignore", module="pydicom")
            options.run(options)
    except (DecompositionError, OSError) as error:
        print(f"error: {explain(error, wording_for(options))}", file=sys.stderr)
        return 1
    except MemoryError:
        print("error: There is not enough memory for this volume; crop it.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _SIGNAL_STATUS + signal.SIGINT
    return 0


@contextmanager
def _tidy_on_termination() -> Iterator[None]:
    """Turn a scheduler's SIGTERM into an exit that unwinds, so that drafts are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(_SIGNAL_STATUS + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
