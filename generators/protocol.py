"""What a campaign needs from a generator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..graph.changes import Change, names_of
from ..graph.model import Case
from ..graph.values import Evaluated, evaluate_case


@dataclass(frozen=True)
class Feedback:
    """What became of a case. `case` is what `next_case` returned, or after a resume a copy.

    `symptom` is empty for a good case, and equal for cases that failed alike. `new_in_focus` is the
    part of `new_coverage` that lies within the run's `focus`, if it has one. `not_applied` are
    the case's passes that changed no kernel, which make an otherwise good case `unsupported`.
    `new_units` and `new_lines` number what `new_coverage` and `new_python_lines` count.
    """

    case: Case
    verdict: str
    new_coverage: int
    seconds: float
    symptom: str = ""
    new_in_focus: int | None = None
    not_applied: tuple[str, ...] = ()
    new_python_lines: int = 0  # if they are counted beside `new_coverage`
    new_units: Sequence[int] = ()
    new_lines: Sequence[int] = ()
    changes: Sequence[Change] = ()  # what its passes did
    is_lowered: bool = False  # of a screened program: whether it came from `to_lower`

    @property
    def changed_by(self) -> tuple[str, ...]:
        return names_of(self.changes)


@dataclass(frozen=True)
class Conditions:
    """`passes` names the optional passes that a case may have; none unless `protocol=passes`."""

    passes: tuple[str, ...] = ()
    supports: Callable[[Case], bool] = lambda _: True  # whether the compiler can take a case
    is_gpu: bool = False  # whether cases are compiled for one
    screens: bool = False  # whether the run asks for programs to screen
    focus: tuple[str, ...] = ()  # those of `passes` that the run is about
    # A graph's reference result. The run reuses the latest, if that case comes next.
    evaluate: Callable[[Case], Evaluated] = evaluate_case
    frontend: str = ""  # that writes the cases
    is_slow: bool = False  # whether even the smallest case takes the compiler seconds


class ExhaustedError(Exception):
    """A finite generator has no case left, which ends the campaign early."""


@runtime_checkable
class Generator(Protocol):
    """Subclass this to inherit the defaults of a generator with no feedback and no checkpoint.

    The constructor takes the generator's config keys as keyword arguments, and raises `InputError`
    for bad ones. If the user sets the top-level keys, it also gets `model` (a string) and `ops`
    (an `OperatorPool`), so give both a default or leave them out.

    Only `next_case` is required. `Hooks` declares all that a generator may have besides.
    """

    def next_case(self, random: np.random.Generator) -> Case:
        """Makes one attempt, with `random` as the only source of chance.

        Raises `InvalidGraphError` to discard the attempt, which counts against validity.
        """
        ...

    def observe(self, feedback: Feedback) -> None:
        """Called once for each case, in order, possibly after later cases were generated."""

    def save_state(self) -> dict[str, Any] | None:
        """JSON data from which `restore_state` makes a new generator continue like this one.

        With `None`, a resumed run generates all earlier cases again.
        """

    def restore_state(self, state: Mapping[str, Any]) -> None:
        """Continues from what `save_state` returned."""
