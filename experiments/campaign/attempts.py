"""Asks a generator for cases, and turns whatever goes wrong there into an invalid attempt."""

import contextlib
import json
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...coverage.room import NO_ROOM
from ...generators.hooks import Hooks
from ...generators.protocol import ExhaustedError, Generator
from ...graph.errors import InputError, InvalidGraphError, require
from ...graph.limits import check_case
from ...graph.model import Case, Route
from ...graph.passes import check_passes, sample_passes
from ...graph.values import with_unit_values
from ..configuration.plugins import describe_failure, format_from, is_plugin
from .console import notify

__all__ = []  # internal


class _OutOfTime(BaseException):
    """Not an `Exception`, which a generator that retries would swallow."""


@dataclass(frozen=True)
class Attempt:
    """`case` is what runs: the generator's `original` with the protocol's data and passes."""

    index: int
    seconds: float
    cpu_seconds: float
    case: Case | None = None
    original: Case | None = None
    reason: str = ""
    programs: tuple[Case, ...] = ()  # to screen
    lowered: int = 0  # the last so many of those are also lowered
    screening_seconds: float = 0.0  # that making those took, in CPU time


@dataclass(frozen=True, kw_only=True)
class CaseSource:
    generator: Generator
    seed: int
    time_limit: float
    unit_inputs: bool = False
    optional_passes: Sequence[str] = ()
    focus: Sequence[str] = ()  # passes, of which one joins those that are drawn here
    screens: bool = False
    route_of: Callable[[Case], Route] = lambda case: case.route
    _shown: set[str] = field(default_factory=set, init=False, compare=False)

    @property
    def hooks(self) -> Hooks:
        return replace(Hooks.of(self.generator), notes=self._notes)

    def attempt(self, index: int) -> Attempt:
        # A stream for each index, so that a case does not depend on how much others drew.
        random = np.random.default_rng([self.seed, index])
        attempt, started = self._attempt(index, random), time.thread_time()
        if not self.screens:
            return attempt
        hooks = Hooks.of(self.generator)
        screened, lowered = (self._programs(x, random) for x in (hooks.to_screen, hooks.to_lower))
        seconds = time.thread_time() - started
        return replace(
            attempt, programs=screened + lowered, lowered=len(lowered), screening_seconds=seconds
        )

    def _programs(
        self, hook: Callable[[np.random.Generator], Sequence[Case]], random: np.random.Generator
    ) -> tuple[Case, ...]:
        try:
            with _time_limit(self.time_limit):
                programs = tuple(hook(random))
            for each in programs:
                require(isinstance(each, Case), f"it gave a {type(each).__name__}, not a Case")
        except (InvalidGraphError, _OutOfTime) as error:
            self._show_first("programs", f"the generator gave no programs to screen: {error}")
            return ()
        except (ExhaustedError, InputError):
            raise
        except Exception as error:  # as for a case, one bad draw must not end a long run
            failure = describe_failure(error) or format_from(error, error.__traceback__)
            self._show_first("batch", f"a batch is left out, since the generator failed: {failure}")
            return ()
        return programs

    def _attempt(self, index: int, random: np.random.Generator) -> Attempt:
        started, cpu_started = time.monotonic(), time.thread_time()
        case, original, reason = None, None, ""
        try:
            with _time_limit(self.time_limit):
                original = self.generator.next_case(random)
            case = self._finish(original, random)
        except (ExhaustedError, InputError):
            raise
        except (InvalidGraphError, _OutOfTime) as error:
            reason = str(error)
            self._show_exception(index, error)
        except Exception as error:  # a generator's own bug counts against its validity too
            if isinstance(error, OSError) and error.errno in NO_ROOM:
                raise
            reason = f"{type(error).__name__}: {error}"
            self._show_exception(index, error)
        times = time.monotonic() - started, time.thread_time() - cpu_started
        return Attempt(index, *times, case, case and original, reason.strip())

    def _notes(self) -> dict[str, Any]:
        """run.json is written with them, so their failure must not keep it from being written."""
        try:
            notes = dict(Hooks.of(self.generator).notes())
            return json.loads(json.dumps(notes))
        except Exception as error:
            failure = describe_failure(error) or f"they are no mapping of JSON data: {error}"
            self._show_first("notes", f"the generator's notes are left out, since {failure}")
            return {}

    def _show_exception(self, index: int, error: BaseException) -> None:
        """A case that was discarded on purpose must not hide a later bug."""
        kind = "discard" if isinstance(error, InvalidGraphError) else "bug"
        if is_plugin(self.generator) and kind not in self._shown:
            failure = describe_failure(error) or format_from(error, error.__traceback__)
            self._show_first(kind, f"case {index} is invalid: {failure}")

    def _show_first(self, kind: str, message: str) -> None:
        if kind not in self._shown:
            self._shown.add(kind)
            notify(f"note: {message}")

    def _finish(self, case: object, random: np.random.Generator) -> Case:
        if not isinstance(case, Case):
            raise InvalidGraphError(f"next_case returned a {type(case).__name__}, not a Case")
        check_case(case)
        check_passes(case.passes)
        if self.optional_passes and not case.has_chosen_passes:
            passes = sample_passes(self.optional_passes, case.graph, random, self.focus)
            case = replace(case, passes=passes)
        if (route := self.route_of(case)) != case.route:
            case = replace(case, route=route)
        return with_unit_values(case) if self.unit_inputs and not case.model else case


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise _OutOfTime(f"generation ran for more than {seconds:g} s")

    if threading.current_thread() is not threading.main_thread():
        yield  # only the main thread gets signals
        return
    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
