"""The `graphcov` command."""

import argparse
import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn, TextIO

from ...coverage.protocol import MeterError
from ...graph.errors import InputError
from ..campaign.interrupts import interrupt_on_signals
from ..configuration.plugins import describe_failure
from .machine import describe_machine_fault

__all__ = []  # internal

# Each is a module beside this one, with `main(arguments: list[str]) -> int`.
COMMANDS = {
    "run": "run a campaign; takes Hydra's KEY=VALUE overrides",
    "resume": "continue a run that was stopped, or raise its limit",
    "doctor": "show which compiler, meter and sandbox were found, and what is missing",
    "replay": "run cases, runs or suites again and compare their verdicts",
    "reduce": "shrink a failing case and write its reproducer",
    "export": "write a standalone script, or a pytest file, for each case",
    "bisect": "find the releases of a compiler that brought a failure and fixed it",
    "gaps": "show what a run did not reach, and what would reach it",
    "report": "compare runs on one page, with figures and statistics",
    "diff": "compare two builds of a compiler on the same cases, or two cuDNN logs",
}
BAD_INPUT, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    parser = argparse.ArgumentParser(
        prog="graphcov",
        description="Tests deep-learning compilers with generated computation graphs.",
        epilog="commands:\n" + "\n".join(f"  {name:8}{text}" for name, text in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    command = parser.parse_args(arguments[:1]).command
    interrupt_on_signals()
    # Without a home folder it warns, and then does well with a temporary one.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    try:
        module = importlib.import_module(f".{command}", __package__)
        try:
            sys.exit(module.main(arguments[1:]))
        finally:
            sys.stdout.flush()  # now, while a failure can still be reported
    except (InputError, MeterError) as error:
        _refuse(str(error))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        _discard(sys.stdout)
        sys.exit(128 + signal.SIGPIPE)
    except Exception as error:
        if message := describe_failure(error) or describe_machine_fault(error):
            _refuse(message)
        raise


def _refuse(message: str) -> NoReturn:
    for stream, text in ((sys.stdout, ""), (sys.stderr, f"error: {message}\n")):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:  # it goes to a full disk
            _discard(stream)
    sys.exit(BAD_INPUT)


def _discard(stream: TextIO) -> None:
    """Or Python would try to write it again at exit, and change the status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
