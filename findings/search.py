"""The search for a smaller case that fails in the same way, whatever kind of case it is."""

import contextlib
import hashlib
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ..frontends.writing.source import UnsupportedError
from ..graph.case_json import case_to_json
from ..graph.model import Case
from ..graph.passes import name_of
from ..runner.cases import Runner
from ..runner.outcome import Outcome
from .signature import Signature, needs_culprit, parts_of, symptom_of

__all__ = []  # internal

MOST_SUSPECTS = 3


class Search(ABC):
    """`case` and `outcome` are always the smallest failure seen so far."""

    def __init__(self, runner: Runner, case: Case, outcome: Outcome, seconds: float) -> None:
        self._runner, self._deadline = runner, time.monotonic() + seconds
        self._accept(case)
        self.outcome = outcome
        # The time limit is for all pipelines together.
        self._pipeline = "" if outcome.verdict == "timeout" else outcome.pipeline
        self._tried = {fingerprint(self.case)}
        self._is_enabled, self._screened_passes = seconds > 0, case.passes
        self.runs = 0
        self.is_minimal = False
        self.obstacle = "time ran out"  # why it is not minimal
        self.culprit_pass = ""

    @property
    @abstractmethod
    def case(self) -> Case: ...

    @abstractmethod
    def identify(self) -> Signature:
        """Reduces as far as the signature needs: for a mismatch, to the culprit."""

    @abstractmethod
    def minimise(self) -> None: ...

    @abstractmethod
    def _accept(self, case: Case) -> None: ...

    def _is_sound(self, candidate: Case) -> bool:
        """A last check of a candidate that failed alike."""
        return True

    def recognise(self, known: Iterable[Signature]) -> Signature | None:
        """One of these whose culprit fails alike when all else is cut from the case."""
        if not (self._is_enabled and needs_culprit(self.outcome)):
            return None
        groups = self._runner.compiler_for(self.case).target_groups(self.outcome.stage)
        own, symptom = (
            {*self.case.operators, *map(name_of, self.case.passes)},
            symptom_of(self.outcome),
        )
        suspects = [
            (each, parts)
            for each in known
            if replace(each, culprit="", target="") == symptom
            and each.target in (name for name, _ in groups)
            and (parts := parts_of(each.culprit)) <= own
        ]
        for signature, parts in suspects[:MOST_SUSPECTS]:
            if parts == own or self._fails_with_only(parts):
                return signature
        return None

    def _fails_with_only(self, names: Collection[str]) -> bool:
        """With only the operators and passes of these names."""
        return False

    def target_group(self, *, may_reduce: bool = True) -> str:
        """Names the targets that the failure concerns. It leaves one that plays no part."""
        *wider, (own, _) = self._runner.compiler_for(self.case).target_groups(self.outcome.stage)
        for name, target in wider if self._is_enabled else ():
            try:
                runner = self._runner.along(replace(self.case.route, target=target))
            except UnsupportedError:
                continue
            moved, outcome = self._run_on(runner, target)
            if outcome.failed and not self._is_alike(outcome) and may_reduce:
                self.minimise()  # another bug may be in the way
                moved, outcome = self._run_on(runner, target)
            if self._is_alike(outcome):
                if not name and self._runner.compiler.route_of(moved) == moved.route:
                    self._accept(moved)
                    self.outcome = outcome
                return name
        return own

    def _run_on(self, runner: Runner, target: str) -> tuple[Case, Outcome]:
        offered = runner.compiler.passes()
        passes = tuple(each for each in self.case.passes if name_of(each) in offered)
        moved = replace(self.case, passes=passes, route=replace(self.case.route, target=target))
        return moved, self._run_if_promising(runner, moved)

    def _run_if_promising(self, runner: Runner, case: Case) -> Outcome:
        """Most candidates do not fail alike, which screening shows in a fraction of the time."""
        if self._lowered is not None:
            # Without an optional pass, the pipeline may meet the same fault.
            has_own_passes = case.passes == self._screened_passes
            outcome = self._screen(runner, case, self._lowered if has_own_passes else 1)
            was_screened = bool(outcome.seconds)
            if was_screened and not self._is_alike(outcome):
                return outcome
        return runner.run(case, pipeline=self._pipeline)

    @cached_property
    def _lowered(self) -> int | None:
        """0 if the failure shows in screening, 1 if it does in lowering."""
        is_early = self.outcome.stage in ("build", "compile")
        if not (is_early and self.outcome.verdict in ("error", "crash")):
            return None
        self._screened_passes = self.case.passes
        depths = (0, 1) if self._runner.compiler_for(self.case).screens else ()
        outcomes = ((each, self._screen(self._runner, self.case, each)) for each in depths)
        return next((depth for depth, outcome in outcomes if self._is_alike(outcome)), None)

    def _screen(self, runner: Runner, case: Case, lowered: int) -> Outcome:
        return runner.screen([case], lowered=lowered, pipeline=self._pipeline)[0]

    def _is_alike(self, outcome: Outcome) -> bool:
        return outcome.failed and symptom_of(outcome) == symptom_of(self.outcome)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Time spent in here does not count against the budget."""
        started = time.monotonic()
        yield
        self._deadline += time.monotonic() - started

    @property
    def _is_late(self) -> bool:
        return time.monotonic() >= self._deadline

    def _exhaust(self, steps: Sequence[Callable[[], Iterable[Case | None]]]) -> bool:
        """Returns whether it reached a case that no step can shrink.

        A step yields `None` for a candidate that took time and proved useless.
        """
        position = unchanged = 0
        while unchanged < len(steps):
            for candidate in steps[position]():
                if candidate and fingerprint(candidate) in self._tried:
                    continue
                if self._is_late:
                    return False
                if candidate and self._try(candidate):
                    unchanged = 0
                    break
            else:
                position, unchanged = (position + 1) % len(steps), unchanged + 1
        return True

    def _try(self, candidate: Case, *, any_difference: bool = False) -> bool:
        self._tried.add(fingerprint(candidate))
        self.runs += 1
        outcome = self._run_if_promising(self._runner, candidate)
        if not (self._is_alike(outcome) or (any_difference and outcome.verdict == "mismatch")):
            return False
        if not self._is_sound(candidate):
            return False
        self._accept(candidate)
        self.outcome = outcome
        return True

    def _run(self, candidate: Case) -> Outcome:
        self.runs += 1
        return self._runner.run(candidate, pipeline=self._pipeline)


def fingerprint(case: Case) -> bytes:
    return hashlib.sha256(json.dumps(case_to_json(case), sort_keys=True).encode()).digest()
