"""What the runner and the campaign need from a coverage meter.

A meter has two halves. Its agent runs inside the fork server and leaves each case's coverage in a
folder. The `Meter` reads those folders on the host.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..compatibility.defaults import implied_tree
from .source_tree import SourceTree


class MeterError(Exception):
    """The meter cannot give a true number. The message names the cause and the fix."""


@dataclass(frozen=True)
class Subject:
    """The compiler to measure, as its own interpreter reports it."""

    python: Path
    package: Path
    libraries: tuple[Path, ...]  # its loaded shared libraries, the main one first
    root: Path | None = None  # the source tree, for a user's own build
    tree: SourceTree = field(default_factory=implied_tree)
    importers: tuple[str, ...] = ()  # the paths in `package` whose Python code reads the cases
    measured: tuple[str, ...] = ()  # those that count, if not all do


@dataclass(frozen=True)
class AgentSpec:
    """A Python 3.8 file that needs no graphcov and defines a class `Agent`.

    | Call | Process | When |
    |---|---|---|
    | `Agent(options)` | server | before the compiler is imported |
    | `imported()` | server | if it has this method, before the compiler's `preparation` |
    | `loaded(folder)` | server | after that; what it leaves in `folder` is the curve's floor |
    | `retire(units)` | server | between cases, with a list of units committed since last time |
    | `begin(folder)` | child | after the fork, before the case |
    | `stage(name)` | child | if it has this method, as the script enters a stage |
    | `end()` | child | after the case, unless a signal ended it; `os._exit` follows |

    `folder` is a new, empty, writable directory, given as a string. A child past its time limit
    gets SIGTERM, then SIGKILL after `grace_seconds`. If it `restarts`, one child may call `begin`
    and `end` again and again; a folder may then lack the units of the earlier ones.
    """

    path: Path
    options: Mapping[str, Any] = field(default_factory=dict)  # JSON data
    environment: Mapping[str, str] = field(default_factory=dict)  # of the server
    grace_seconds: float = 0.0
    restarts: bool = False


@dataclass(frozen=True)
class Trace:
    """What one folder held: sorted unit numbers. Units already committed may be missing."""

    units: np.ndarray
    folder: Path


@dataclass(frozen=True)
class Snapshot:
    covered: int
    total: int
    files: Mapping[str, tuple[int, int]]  # path in the source tree -> (covered, total)
    python_lines: "Snapshot | None" = None  # if they are counted beside these units


class UnitTally(Protocol):
    covered: np.ndarray  # a flag for each unit

    def within(self, sources: Any) -> np.ndarray:
        """For each unit, whether it lies in a file that this `SourceFilter` accepts."""
        ...


class Meter(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def unit(self) -> str:
        """What is counted, in the plural, as an axis label: "basic blocks"."""
        ...

    @property
    def tally(self) -> UnitTally | None:
        """`None`, or one of no units, if the meter cannot say which case covered what."""
        ...

    def agent(self) -> AgentSpec | None: ...

    def read(self, folder: Path) -> Trace:
        """Called from any thread, in any order, once the process that wrote there is gone."""
        ...

    def commit(self, trace: Trace) -> np.ndarray:
        """Adds a trace to the total and returns the units that are new.

        Called from one thread, in case order. The trace's folder is deleted afterwards.
        """
        ...

    def snapshot(self) -> Snapshot:
        """The coverage of exactly the committed traces."""
        ...

    def keep_in(self, run_folder: Path) -> None:
        """Keeps there, and takes up from there, whatever the committed units do not hold."""
        ...

    def finish(self, run_folder: Path) -> None:
        """Writes whatever reports the user asked this meter for."""
        ...
