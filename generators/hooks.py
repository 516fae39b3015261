"""The optional parts of a generator, each with what holds if it is left out."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..graph.errors import InputError
from ..graph.model import Case
from .protocol import Conditions, Feedback, Generator

__all__ = []  # internal


def _nothing(*_: Any) -> None:
    pass


def _no_cases(*_: Any) -> Sequence[Case]:
    return ()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Hooks:
    """A generator offers each as a method or an attribute of the same name."""

    prepare: Callable[[Conditions], None] = _nothing  # called once, before the first case
    observe: Callable[[Feedback], None] = _nothing
    # With `Conditions.screens`, these two are called after each `next_case`. The programs go
    # through their optional passes, and those of `to_lower` also through a pipeline. None runs.
    to_screen: Callable[[np.random.Generator], Sequence[Case]] = _no_cases
    to_lower: Callable[[np.random.Generator], Sequence[Case]] = _no_cases
    observe_screened: Callable[[Feedback], None] = _nothing  # before `observe` of that case
    has_suspect: Callable[[], bool] = bool  # whether its next case has failed in screening
    cases_to_keep: Callable[[], Sequence[Case]] = _no_cases  # the run saves them as its corpus
    save_state: Callable[[], dict[str, Any] | None] = _nothing
    restore_state: Callable[[Mapping[str, Any]], None] = _nothing
    notes: Callable[[], dict[str, Any]] = dict  # for the summary and run.json
    model: str | None = None  # the one in use
    screens: bool = True  # if false, it gives no programs although it has those hooks
    finite: bool = False  # no number of failed attempts stops the run
    uses_coverage: bool = False  # the user should hear when the meter can give it none

    @property
    def can_screen(self) -> bool:
        return self.screens and not (self.to_screen is self.to_lower is _no_cases)

    @classmethod
    def of(cls, generator: object) -> Self:
        """A generator need not derive from anything, so this is where its hooks are looked up."""
        defaults = vars(cls())
        return cls(**{name: getattr(generator, name, each) for name, each in defaults.items()})


def check_generator(generator: Any, name: str) -> Generator:
    if not callable(getattr(generator, "next_case", None)):
        raise InputError(f"{name} is no generator: it needs a method next_case(random)")
    hooks = Hooks.of(generator)
    if hooks.save_state is not _nothing and hooks.restore_state is _nothing:
        raise InputError(f"{name} has save_state, so it needs a method restore_state(state)")
    return generator
