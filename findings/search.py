"""The search for a smaller case that fails in the same way, whatever kind of case it is."""

import contextlib
import hashlib
import itertools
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
from .signature import (
    THROUGH,
    Signature,
    fault_of,
    needs_culprit,
    parts_of,
    signature_of,
    symptom_of,
)

__all__ = []  # internal

MOST_SUSPECTS = 3
MOST_VARIANTS = 4


class Search(ABC):
    """`case` and `outcome` are always the smallest failure seen so far."""

    def __init__(self, runner: Runner, case: Case, outcome: Outcome, seconds: float) -> None:
        self._runner, self._deadline = runner, time.monotonic() + seconds
        self._accept(case)
        self.outcome, self.seconds = outcome, seconds
        # The time limit is for all pipelines together.
        self._pipeline = "" if outcome.verdict == "timeout" else outcome.pipeline
        self._tried = {fingerprint(self.case)}
        self._is_enabled = seconds > 0
        self.runs = 0
        self.is_minimal = False
        self.obstacle = "time ran out"  # why it is not minimal
        self.culprit_pass = ""
        # The signature by the rules of the first release, which go down to the line.
        self.former = symptom_of(outcome)
        self._keeps_former = False  # that release would not have traced the failure back
        self._ordinary: Case | None = None  # the last that had ordinary data, before `case`

    @property
    @abstractmethod
    def case(self) -> Case: ...

    def identify(self) -> Signature:
        """Reduces as far as the signature needs: for a mismatch, to the culprit."""
        found = self._identify()
        if not self._keeps_former:
            culprit = found.culprit and found.culprit + self._through
            self.former = replace(found, culprit=culprit if needs_culprit(self.outcome) else "")
        while not found.is_rough and self._fails_sooner():
            found = self._identify()
        lasting = self._signature(self.outcome)
        is_blamed = self.culprit_pass or self.outcome.verdict == "mismatch"
        blamed = found.compiler_pass if is_blamed else lasting.compiler_pass
        culprit = found.culprit and found.culprit + self._through
        return replace(lasting, compiler_pass=blamed, culprit=culprit)

    @property
    def _through(self) -> str:
        """An operator that an importer gets wrong may also be wrong without it, for another reason.

        The operators of a model have names of their own.
        """
        build = self._runner.compiler_for(self.case).build
        return f"{THROUGH}{build.frontend}" if build.importers and not self.case.model else ""

    @abstractmethod
    def _identify(self) -> Signature:
        """The symptom, with the culprit or the pass that it needs."""

    @abstractmethod
    def minimise(self) -> None: ...

    @abstractmethod
    def _accept(self, case: Case) -> None: ...

    def _fails_sooner(self) -> bool:
        """Cuts the case if it is wrong before its last operator, though in another way."""
        return False

    def _is_sound(self, candidate: Case) -> bool:
        """A last check of a candidate that failed alike."""
        return True

    def _is_ordinary(self) -> bool:
        return False

    def _ordinary_variants(self) -> Iterable[Case]:
        """The case with float32 and ordinary sizes, in the ways in which it can be written so."""
        return ()

    @property
    def _last_ordinary(self) -> Case | None:
        return self.case if self._is_ordinary() else self._ordinary

    def find_ordinary(self) -> Case | bool | None:
        """A case with ordinary data that fails alike. `None` if none could be tried."""
        if (found := self._last_ordinary) or not self._is_enabled:
            return found
        verdicts = set()
        for variant in itertools.islice(self._ordinary_variants(), MOST_VARIANTS):
            outcome = self._runner.run(variant, pipeline=self._pipeline)
            if self._is_same_bug(outcome) and self._is_sound(variant):
                return variant
            verdicts.add(outcome.verdict)
        return False if "ok" in verdicts else None

    def _is_same_bug(self, outcome: Outcome) -> bool:
        return self._signature(outcome) == self._signature(self.outcome)

    def _signature(self, outcome: Outcome) -> Signature:
        return signature_of(outcome, self._runner.compiler.errors)

    @property
    def _needs_culprit(self) -> bool:
        fault = fault_of(self.outcome, self._runner.compiler.errors)
        is_vague = fault.is_vague if fault else self.outcome.verdict == "oom"
        return needs_culprit(self.outcome) or is_vague

    def recognise(self, known: Iterable[Signature]) -> Signature | None:
        """One of these whose culprit fails alike when all else is cut from the case."""
        if not (self._is_enabled and self._needs_culprit):
            return None
        own, symptom = (
            {*self.case.operators, *map(name_of, self.case.passes)},
            self._signature(self.outcome),
        )
        suspects = [
            (each, parts)
            for each in dict.fromkeys(known)
            if replace(each, culprit="", target="") == symptom
            and (THROUGH in each.culprit) == bool(self._through)
            and (parts := parts_of(each.culprit)) <= own
        ]
        # One operator may be wrong on the CPU, and for another reason on a GPU.
        target = self.target_group(may_reduce=False) if suspects else ""
        for signature, parts in [x for x in suspects if x[0].target == target][:MOST_SUSPECTS]:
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
            # Only a case that moves to the CPU is kept, and so has to fail there as a whole.
            moved, outcome = self._run_on(runner, target, must_run=not name)
            if outcome.failed and not self._is_alike(outcome) and may_reduce:
                self.minimise()  # another bug may be in the way
                moved, outcome = self._run_on(runner, target, must_run=not name)
            if self._is_alike(outcome):
                if not name and self._runner.compiler.route_of(moved) == moved.route:
                    self._accept(moved)
                    self.outcome = outcome
                return name
        return own

    def _run_on(self, runner: Runner, target: str, *, must_run: bool) -> tuple[Case, Outcome]:
        offered = runner.compiler.passes()
        passes = tuple(each for each in self.case.passes if name_of(each) in offered)
        moved = replace(self.case, passes=passes, route=replace(self.case.route, target=target))
        if self._is_early and (outcome := self._screen(runner, moved, 1)).seconds:
            is_settled = not must_run if self._is_alike(outcome) else self._shows_when_lowered
            if is_settled:
                return moved, outcome
        return moved, runner.run(moved, pipeline=self._pipeline)

    def _run_if_promising(self, case: Case) -> Outcome:
        """Most candidates do not fail alike, which screening shows in a fraction of the time."""
        # Without an optional pass, the pipeline may meet the same fault.
        is_quick = case.passes == self._passes_that_show_it
        if is_quick or self._shows_when_lowered:
            outcome = self._screen(self._runner, case, int(not is_quick))
            was_screened = bool(outcome.seconds)
            if was_screened and not self._is_alike(outcome):
                return outcome
        return self._runner.run(case, pipeline=self._pipeline)

    @property
    def _is_early(self) -> bool:
        """Whether screening may show the failure."""
        outcome, screens = self.outcome, self._runner.compiler_for(self.case).screens
        is_loud = outcome.verdict in ("error", "crash")
        return screens and is_loud and outcome.stage in ("build", "compile")

    @cached_property
    def _shows_when_lowered(self) -> bool:
        return self._is_early and self._is_alike(self._screen(self._runner, self.case, 1))

    @cached_property
    def _passes_that_show_it(self) -> Sequence[str] | None:
        """The case's, if the failure needs no pipeline."""
        shows = self._is_early and self._is_alike(self._screen(self._runner, self.case, 0))
        return self.case.passes if shows else None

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
        outcome = self._run_if_promising(candidate)
        # Two converters can fail in one line, and reduction must not slip from one to the other.
        is_same = self._is_alike(outcome) and self._is_same_bug(outcome)
        if not (is_same or (any_difference and outcome.verdict == "mismatch")):
            return False
        if not self._is_sound(candidate):
            return False
        # A larger graph may have made odd data from ordinary inputs, or have had another bug.
        is_detail = is_same and candidate.operators == self.case.operators
        self._ordinary = self._last_ordinary if is_detail else None
        self._accept(candidate)
        self.outcome = outcome
        return True

    def _run(self, candidate: Case) -> Outcome:
        self.runs += 1
        return self._runner.run(candidate, pipeline=self._pipeline)


def fingerprint(case: Case) -> bytes:
    return hashlib.sha256(json.dumps(case_to_json(case), sort_keys=True).encode()).digest()
