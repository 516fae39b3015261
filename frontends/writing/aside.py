"""What a frontend may use to find a model's right values, away from the compiler under test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...graph.model import Case
from ...graph.values import Evaluated
from .script import Script

__all__ = []  # internal


@dataclass(frozen=True)
class Aside:
    # Runs a script in a sandbox of graphcov's own Python that has loaded these modules, with no
    # meter. It returns the script's `NOTES`, or else as text why there are none.
    run: Callable[[Script, Sequence[str]], Any]
    # A graph's reference result, within the run's limits on time and memory.
    evaluate: Callable[[Case], Evaluated]
