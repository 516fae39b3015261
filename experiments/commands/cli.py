"""The `graphcov` command."""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from ...coverage.protocol import MeterError
from ...graph.errors import InputError
from ..configuration.plugins import describe_failure

__all__ = []  # internal

# Each is a module beside this one, with `main(arguments: list[str]) -> int`.
COMMANDS = {
    "run": "run a campaign; takes Hydra's KEY=VALUE overrides",
    "resume": "continue a run that was stopped, or raise its limit",
    "doctor": "show which compiler, meter and sandbox were found, and what is missing",
    "replay": "run cases, runs or suites again and compare their verdicts",
    "reduce": "shrink a failing case and write its reproducer",
    "export": "write a standalone script for each case",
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
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        module = importlib.import_module(f".{command}", __package__)
        sys.exit(module.main(arguments[1:]))
    except (InputError, MeterError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except Exception as error:
        if not (failure := describe_failure(error)):
            raise
        print(f"error: {failure}", file=sys.stderr)
        sys.exit(BAD_INPUT)
